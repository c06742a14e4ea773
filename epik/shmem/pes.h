/* pes.h - the start and end of OpenSHMEM, and its active sets.
 *
 * Open MPI's OpenSHMEM starts MPI unless the program has, and always ends it. A PE's number is its rank in
 * MPI_COMM_WORLD. */
#ifndef EPIK_SHMEM_PES_H
#define EPIK_SHMEM_PES_H
#include "epik/mpi/scopes.h"
#include "journal/shmem.h"

struct active_set {
    struct scope scope;
    int rank, size; /* the caller's place in it, and its members */
};

extern const struct active_set *all_pes; /* NULL unless OpenSHMEM has started and not ended */

void pes_prepare(void);
void pes_started(const int *thread_level); /* accepts NULL */
/* False for the call that the library itself makes at exit, if the program has made its own. */
bool pes_ending(void);
void pes_ended(void);
void pes_note_sync_point(const struct call *call); /* all PEs have left a barrier at about the call's end */

/* NULL unless it is a set of PEs that has the caller. */
const struct active_set *active_set_find(int start, int log_stride, int size);
#endif
