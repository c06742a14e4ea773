/* Proposes to even out, among POSIX threads, the functions that make them wait at barriers, joins, conditions and the
 * like. */
#include "analyzer/findings/evidence.h"
#include "analyzer/findings/steps.h"
#include "analyzer/helper_threads.h"

static uint64_t waiting_of(const struct ana_survey *survey, uint32_t location, enum metric_id metric)
{
    const struct ana_location_values *values = ana_values_at(survey->evidence->values, location);
    const double *column = ana_find_column(values, metric);
    double sum = 0;
    for (size_t path = 0; column && path < pearl_path_count(values->trace); path++)
        sum += column[path];
    return (uint64_t)sum;
}

/* Those who do the work share it, and those who meet them at a barrier. If one works alone, all who wait share it,
 * unless they are a library's. */
static void even_out(struct ana_plan *plan, const struct pearl_process *process, const struct ana_thread_use *uses,
                     struct pearl_change *change)
{
    const struct ana_survey *survey = plan->survey;
    uint32_t count = process->location_count, working = 0, sharing = 0;
    double *loads = xcalloc(count, sizeof *loads), sum = 0;
    bool *shares = xcalloc(count, sizeof *shares);
    for (uint32_t thread = 0; thread < count; thread++) {
        for (uint32_t path = 0; path < process->tree.paths.count; path++)
            if (change->weights[process->global_path[path]])
                loads[thread] += (double)ana_ticks_in(survey, process->first_location + thread, path);
        sum += loads[thread];
        working += shares[thread] =
            loads[thread] > 0 || waiting_of(survey, process->first_location + thread, METRIC_pthread_barrier_wait);
    }
    for (uint32_t thread = 0, number = process->first_location; thread < count; thread++, number++)
        sharing += shares[thread] |= working == 1 &&
                                     (waiting_of(survey, number, METRIC_pthread_join_wait) ||
                                      waiting_of(survey, number, METRIC_pthread_lock_contention_conditional)) &&
                                     !uses[thread].is_librarys;
    float *factors = ana_allocate(plan, count, sizeof *factors);
    for (uint32_t thread = 0, number = process->first_location; thread < count; thread++, number++) {
        if (!shares[thread])
            continue;
        factors[thread] = ana_place_work(plan, change, number, &(size_t){0}, (uint64_t[]){0, UINT64_MAX}, loads[thread],
                                         sum / sharing - loads[thread], true);
        change->locations[number - survey->trace->first_location].factors = &factors[thread];
        change->locations[number - survey->trace->first_location].step_count = 1;
    }
    free(shares);
    free(loads);
}

/* By location of this rank. */
static const struct ana_thread_use *find_uses(struct ana_plan *plan)
{
    const struct pearl_trace *trace = plan->survey->trace;
    struct ana_thread_use *all = ana_allocate(plan, trace->locations.count, sizeof *all);
    ARRAY_EACH (process, &trace->processes) {
        struct ana_thread_use *own = ana_find_thread_uses(trace, plan->survey->evidence->values, process);
        memcpy(all + (process->first_location - trace->first_location), own, process->location_count * sizeof *own);
        free(own);
    }
    return all;
}

/* Collective. Unmarks the call paths on which only helpers have time. */
static void leave_out_helpers(const struct ana_survey *survey, const struct ana_thread_use *uses, uint8_t *waits_at)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t *is_visited = xcalloc(survey->path_count, sizeof *is_visited);
    ARRAY_EACH (thread, &survey->evidence->values->locations) {
        const struct pearl_process *process = thread->trace->process;
        bool is_helper = uses[thread->number - trace->first_location].is_helper;
        for (uint32_t path = 0; !is_helper && path < process->tree.paths.count; path++)
            is_visited[process->global_path[path]] |= ana_ticks_in(survey, thread->number, path) > 0;
    }
    communicator_reduce_u64(trace->world, REDUCE_MAX, is_visited, survey->path_count);
    for (uint32_t path = 0; path < survey->path_count; path++)
        waits_at[path] = waits_at[path] && is_visited[path];
    free(is_visited);
}

static bool is_worth_a_replay(const struct ana_survey *survey, const uint8_t *waits_at)
{
    uint64_t waiting = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        waiting += waits_at[path] ? survey->sums[path].waiting : 0;
    return waiting >= survey->least_ticks;
}

void ana_propose_for_posix_threads(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_path *paths = survey->trace->tree.paths.items;
    uint8_t *waits_at = ana_allocate(plan, survey->path_count, sizeof *waits_at);
    for (uint32_t path = 0; path < survey->path_count; path++) {
        enum region_kind kind = ana_region_at(survey, path)->properties.kind;
        waits_at[path] = kind == REGION_PTHREAD_BARRIER || kind == REGION_PTHREAD_JOIN ||
                         kind == REGION_PTHREAD_CONDITION || kind == REGION_PTHREAD_WAKEUP;
    }
    if (!is_worth_a_replay(survey, waits_at))
        return;
    const struct ana_thread_use *uses = find_uses(plan);
    leave_out_helpers(survey, uses, waits_at);
    if (!is_worth_a_replay(survey, waits_at))
        return;
    ana_cause_array causes = ana_causes_of_waiting(survey, waits_at);
    /* The first thread reaches a function by another call path than those that it creates. */
    bool *is_cause = xcalloc(survey->trace->defs->regions.count, sizeof *is_cause);
    ARRAY_EACH (cause, &causes)
        is_cause[paths[cause->path].region] =
            survey->scopes[cause->path] == PEARL_NONE && !plan->is_pool_task[cause->path] &&
            survey->metrics[cause->path] != METRIC_gpu_kernel && cause->share >= causes.items->share / 10;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
    uint64_t work = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        change->weights[path] = is_cause[paths[path].region] ? PEARL_FULL_WEIGHT : 0;
        work += change->weights[path] ? survey->sums[path].own : 0;
    }
    free(is_cause);
    if (ana_is_serialised_by_gil(survey, work)) {
        array_free(&causes);
        return;
    }
    ARRAY_EACH (process, &survey->trace->processes)
        if (process->location_count > 1)
            even_out(plan, process, uses + (process->first_location - survey->trace->first_location), change);
    /* Threads with other loads would come to their mutexes in another order. */
    struct pearl_change *any_order = ana_drop_everywhere(plan, PEARL_DROP_UNWAITED, 1U << PEARL_NEED_LOCK);
    struct ana_proposal *proposal = ana_propose(plan, REMEDY_BALANCE_THREADS, FINDING_THREADS, change);
    array_push(&proposal->scenario.changes, any_order);
    proposal->causes = causes;
    proposal->waits_at = waits_at;
}
