/* calls.h - which calls are barriers that a program could do without. */
#ifndef ANALYZER_FINDINGS_CALLS_H
#define ANALYZER_FINDINGS_CALLS_H
#include "analyzer/findings/plan.h"

bool ana_is_barrier(const struct ana_survey *survey, uint32_t path);

/* Collective. By call path: whether it is a barrier that ends a parallel region or runs tasks, and so cannot go. The
 * caller frees the result. */
uint64_t *ana_find_fixed_barriers(const struct ana_survey *survey);
#endif
