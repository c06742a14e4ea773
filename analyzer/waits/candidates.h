/* candidates.h - possible waits. One call, such as MPI_Waitall, may wait for several things at once. Each becomes a
 * candidate; those of a call compete, and the longest is its wait. Nothing here is collective. */
#ifndef ANALYZER_WAITS_CANDIDATES_H
#define ANALYZER_WAITS_CANDIDATES_H
#include "analyzer/waits/waits.h"
#include "cube_writer/metrics.h"

typedef ARRAY(struct ana_wait) ana_candidate_array;

static inline bool ana_is_polling(uint32_t pattern)
{
    return pattern < METRIC_COUNT && metric_table[pattern].is_by_polling;
}

/* These take the candidates of one location. Adding may already drop some that have lost. */
void ana_add_candidate(ana_candidate_array *candidates, const struct ana_wait *candidate);
void ana_sort_candidates(ana_candidate_array *candidates);
void ana_drop_losers(ana_candidate_array *candidates); /* sorts them too */
#endif
