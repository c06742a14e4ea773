/* spreads.h - how the work of each call path is spread over the ranks.
 *
 * A function with few samples is uneven by chance. So it is judged with its caller, up to a call path whose excess
 * chance cannot explain: their *unit*. */
#ifndef ANALYZER_FINDINGS_SPREADS_H
#define ANALYZER_FINDINGS_SPREADS_H
#include "analyzer/findings/plan.h"

enum ana_work_class { ANA_NOT_MOVABLE, ANA_COMPUTATION, ANA_FILE_IO, ANA_OUTSIDE_MPI };

/* By call path. A unit has the work of all its call paths. */
struct ana_spreads {
    uint64_t *sum, *most;
    double *squares;
    float **loads;         /* by process of this rank, then its own call path */
    const uint32_t *units; /* lasts as long as the plan */
};

enum ana_work_class ana_work_class_of(const struct ana_plan *plan, uint32_t path);

/* Collective. Beside a unit that is surely uneven, those that may be so by chance count as even. */
struct ana_spreads ana_measure_spreads(struct ana_plan *plan);
void ana_free_spreads(const struct ana_survey *survey, struct ana_spreads *spreads);

/* Of the busiest rank over the mean. */
uint64_t ana_excess_of(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t path);

/* Collective. Of each call path with the leader. The caller frees the result. */
double *ana_correlate(const struct ana_survey *survey, const struct ana_spreads *spreads, uint32_t leader);
#endif
