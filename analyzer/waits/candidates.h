/* candidates.h - possible waits. One call, such as MPI_Waitall, may wait for several things at once. Each becomes a
 * candidate; those of a call compete, and the longest is its wait. Nothing here is collective. */
#ifndef ANALYZER_WAITS_CANDIDATES_H
#define ANALYZER_WAITS_CANDIDATES_H
#include "analyzer/waits/waits.h"
#include "cube_writer/metrics.h"

struct ana_candidate {
    struct ana_wait wait;
    uint32_t tie_break; /* of two equally long competitors, the lower wins */
    uint32_t receive;   /* of a late sender, the receive's index in the process; else PEARL_NONE */
};
typedef ARRAY(struct ana_candidate) ana_candidate_array;

static inline bool ana_is_polling(uint32_t pattern)
{
    return pattern == METRIC_mpi_polling || pattern == METRIC_mpi_rma_polling;
}

/* For a wait that has no competitors. */
static inline struct ana_candidate ana_sole_candidate(struct ana_wait wait)
{
    return (struct ana_candidate){.wait = wait, .receive = PEARL_NONE};
}

/* These take the candidates of one location. Adding may already drop some that have lost. */
void ana_add_candidate(ana_candidate_array *candidates, const struct ana_candidate *candidate);
void ana_sort_candidates(ana_candidate_array *candidates);
void ana_drop_losers(ana_candidate_array *candidates); /* sorts them too */
#endif
