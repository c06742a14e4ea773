/* steps.h - divides the run into steps, and evens out work within them. A step ends at each call that synchronises and
 * that all ranks make equally often: a collective operation of all, or the exchange of the main loop. */
#ifndef ANALYZER_FINDINGS_STEPS_H
#define ANALYZER_FINDINGS_STEPS_H
#include "analyzer/findings/loads.h"
#include "analyzer/findings/plan.h"

struct ana_steps {
    uint32_t count;
    uint64_t **ends; /* by process of this rank: when each step ends */
};

/* Collective. Completes the changes of at most ANA_MOST_GROUPS. `factors` are those that the scenario has for the work
 * of each call path, or NULL. */
void ana_even_out(struct ana_plan *plan, const struct ana_work_group *groups, size_t count, const float *factors);

/* By call path of a process: the part of a thread's time there that makes the process take longer, which is one over
 * the threads that share it. The caller frees the result. */
float *ana_thread_shares(const struct ana_survey *survey, const struct pearl_process *process);

/* Not collective. Gives a location more or less of the work of which it has `load` between two times, and returns the
 * factor for its visits. `gate` is its first edge from `begin` on, or one before it. */
float ana_place_work(const struct ana_plan *plan, struct pearl_change *change, uint32_t location, size_t *gate,
                     const uint64_t period[2], double load, double more, bool among_threads);
#endif
