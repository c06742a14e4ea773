/* location.h - what the OpenSHMEM module keeps while it converts a process and its threads. Collectives, polls and
 * the definitions of active sets are left to the MPI module (journal/shmem.h). */
#ifndef CONVERT_SHMEM_LOCATION_H
#define CONVERT_SHMEM_LOCATION_H
#include "convert/module.h"
#include "journal/shmem.h"

struct shmem_process {
    OTF2_RmaWinRef window; /* over all PEs */
    OTF2_AttributeRef address, extent;
};

/* The non-blocking transfers of one context to one PE that are not complete yet. They share an id. */
struct shmem_pending {
    uint64_t context, id;
    uint32_t pe;
    bool has_puts;
};

struct shmem_location {
    const struct shmem_process *process;
    OTF2_AttributeList *attributes;
    uint64_t last_id;
    uint64_t blocking_id; /* of the open call's transfer, or 0 */
    ARRAY(struct shmem_pending) pending;
    struct map pending_numbers; /* context and PE to the index in `pending`, plus 1 */
    bool has_requested_lock;
};

void shmem_convert_event(struct convert_location *location, const struct journal_record *record);
/* A blocking transfer is complete when its call returns, and so needs no record for that. */
void shmem_complete_blocking(struct convert_location *location, uint64_t time);
#endif
