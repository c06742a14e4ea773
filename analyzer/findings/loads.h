/* loads.h - how long a location works in each step, on the call paths that a remedy would even out. Not collective. */
#ifndef ANALYZER_FINDINGS_LOADS_H
#define ANALYZER_FINDINGS_LOADS_H
#include "analyzer/findings/survey.h"
#include "pearl/replay/replay.h"

enum { ANA_MOST_GROUPS = 8 };

/* A set of call paths whose work is evened out in sum. */
struct ana_work_group {
    struct pearl_change *change; /* a local one, with a weight on each of the call paths */
    bool in_each_step;           /* else ranks above the mean total shed a fixed share of each visit */
};

/* How much of the time of each call path and mix is work of each group. `factors` are by call path, or NULL. The caller
 * frees the result. */
struct ana_group_parts *ana_find_group_parts(const struct ana_survey *survey, const struct ana_work_group *groups,
                                             size_t count, const float *factors);

/* Adds to loads[group][step]. `shares` are factors by the process's call paths, or NULL. */
void ana_add_loads(const struct ana_survey *survey, uint32_t number, const struct ana_group_parts *parts,
                   const float *shares, const uint64_t *step_ends, float *const *loads);
#endif
