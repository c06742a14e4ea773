/* conversion.h - the state of a conversion on one rank of scout. convert_experiment owns it and all that it holds. */
#ifndef CONVERT_CONVERSION_H
#define CONVERT_CONVERSION_H
#include "convert/gather.h"
#include "convert/process_list.h"
#include "convert/symbols.h"

typedef ARRAY(uint32_t) id_array;

struct conversion {
    const struct communicator *world;
    const char *experiment;
    struct process_list processes;
    struct symbols symbols;
    struct intern definitions[OTF2_MAPPING_MAX]; /* of all this rank's processes; see definitions.h */
    id_array (*shared_ids)[OTF2_MAPPING_MAX];    /* for each of processes.own: from its local ids into `definitions` */
    struct common_stretches *stretches;          /* while the archive of a thinned run is written; else NULL */
    struct gather gather;
    bool has_failed; /* on this rank, which need not read on */
    bool has_archive;
    bool is_in_place; /* the result replaces the journals, and so must reach the disk first */
    json_t *run;      /* on rank 0: becomes run.json */
    json_t *totals;   /* the same for the summary of a thinned run that has an archive too; else NULL */
};

/* Collective; once, when all processes are converted. Adds which filter rules have matched, and does the gather. */
static inline void conversion_gather(struct conversion *conversion)
{
    const byte_array *matched = &conversion->symbols.matched_rules;
    gather_add(&conversion->gather, GATHER_FILTER_USE, 0, matched->items, matched->count);
    gather_to_root(&conversion->gather, conversion->world);
}
#endif
