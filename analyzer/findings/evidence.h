/* evidence.h - what the waits say about a finding: who causes them, whether they recur, and in which order ranks wait
 * for each other. All functions are collective, and give all ranks the same. `paths` says for each call path whether it
 * is meant. */
#ifndef ANALYZER_FINDINGS_EVIDENCE_H
#define ANALYZER_FINDINGS_EVIDENCE_H
#include "analyzer/findings/plan.h"

/* The work behind the waiting, by its delay costs. The caller frees the result. */
ana_cause_array ana_causes_of_waiting(const struct ana_survey *survey, const uint8_t *paths);

/* The ticks of a call path's calls on this rank: their own, and then their waiting. */
struct ana_recurrence {
    uint64_t all[2];
    uint64_t ordinary[2]; /* of the visits that do not stand out */
};

/* By call path. Not collective; the caller frees the result. */
struct ana_recurrence *ana_measure_recurrence(const struct ana_survey *survey);

/* Whether most of the waiting, or of the calls' own time, is spread over their visits, not heaped in a few. NULL
 * stands for all call paths. */
bool ana_recurs(const struct ana_survey *survey, const struct ana_recurrence *of_paths, const uint8_t *paths,
                bool of_waiting);

/* The ranks of which each waits for the one before it, up to the one that waits most. The caller frees the result. */
index_array ana_find_turns(const struct ana_survey *survey, const uint8_t *paths);
#endif
