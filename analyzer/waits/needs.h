/* needs.h - turns needs into waits. A need that is met after its call has begun makes the call wait; the kind of need
 * and of call says under which metric. */
#ifndef ANALYZER_WAITS_NEEDS_H
#define ANALYZER_WAITS_NEEDS_H
#include "analyzer/waits/collector.h"
#include "pearl/graph.h"

/* The wait state that the need is behind, or METRIC_none. */
enum metric_id ana_metric_behind(const struct pearl_trace *trace, const struct pearl_need *need);

/* The candidates that one need makes: one in the failed polls before its call, and one in the call. */
struct ana_need_waits {
    struct ana_wait items[2];
    size_t count;
};
void ana_waits_of_need(const struct ana_collector *collector, const struct pearl_need *need,
                       struct ana_need_waits *waits);

/* A call's wait lasts until its latest need. Adds to a location's winners what their metrics leave of that. */
void ana_add_further_waits(const struct ana_collector *collector, const struct pearl_graph *graph, uint32_t location,
                           ana_candidate_array *winners);

/* Whether the participants of an operation synchronise as a group, not in pairs. */
static inline bool ana_synchronises_group(const struct pearl_instance *instance)
{
    return !instance->nonblocking && instance->second_group == instance->count && instance->shape != PEARL_PREFIX &&
           instance->shape != PEARL_IRREGULAR;
}

static inline enum metric_id ana_idle_metric(enum region_kind call)
{
    return call == REGION_OMP_TASKWAIT      ? METRIC_omp_taskwait_wait
           : call == REGION_PTHREAD_BARRIER ? METRIC_pthread_barrier_wait
           : call == REGION_OMP_BARRIER     ? METRIC_omp_ebarrier_wait
                                            : METRIC_omp_ibarrier_wait;
}
#endif
