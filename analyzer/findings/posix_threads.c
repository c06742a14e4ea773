/* Proposes to even out, among POSIX threads, the functions that make them wait at barriers, joins, conditions and the
 * like. */
#include "analyzer/findings/evidence.h"
#include "analyzer/findings/steps.h"
#include "analyzer/helper_threads.h"
#include "common/sort.h"

static uint64_t waiting_of(const struct ana_survey *survey, uint32_t location, enum metric_id metric)
{
    const struct ana_location_values *values = ana_values_at(survey->evidence->values, location);
    const double *column = ana_find_column(values, metric);
    double sum = 0;
    for (size_t path = 0; column && path < pearl_path_count(values->trace); path++)
        sum += column[path];
    return (uint64_t)sum;
}

/* A *round* begins where a thread is created while none lives but the first, and those of libraries. Returns when each
 * ends, and sets their number. */
static const uint64_t *find_rounds(struct ana_plan *plan, const struct pearl_process *process,
                                   const struct ana_thread_use *uses, uint32_t *count)
{
    tick_array changes = {0}; /* twice the time, plus 1 at a creation */
    for (uint32_t thread = 1; thread < process->location_count; thread++) {
        const struct pearl_timeline *timeline =
            &pearl_location(plan->survey->trace, process->first_location + thread)->timeline;
        size_t before = changes.count;
        ARRAY_EACH (edge, &pearl_graph_at(plan->survey->evidence->graph, process->first_location + thread)->edges) {
            if (edge->kind != PEARL_NEED_THREAD_START || uses[thread].is_librarys)
                continue;
            if (changes.count > before && edge->since) /* the one that had the location before has ended */
                array_push(&changes, 2 * pearl_time(timeline, edge->since - 1));
            array_push(&changes, 2 * edge->time + 1);
        }
        if (changes.count > before)
            array_push(&changes, 2 * pearl_time(timeline, pearl_event_count(timeline) - 1));
    }
    stable_sort_array(&changes, sort_key_of_u64, NULL);
    uint64_t *ends = ana_allocate(plan, changes.count + 1, sizeof *ends);
    int64_t living = 0;
    *count = 0;
    ARRAY_EACH (change, &changes) {
        if (*change % 2 && living == 0 && change != changes.items)
            ends[(*count)++] = *change / 2;
        living += *change % 2 ? 1 : -1;
    }
    ends[(*count)++] = UINT64_MAX;
    array_free(&changes);
    return ends;
}

struct thread_load {
    float *loads; /* by round; they become the factors */
    size_t gate;
    bool meets_at_barrier, can_help;
};

/* Those who do the work share it, and those who meet them at a barrier. If one works alone, all who wait share it,
 * unless they are a library's. */
static void even_out_round(struct ana_plan *plan, const struct pearl_process *process, struct thread_load *threads,
                           struct pearl_change *change, uint32_t round, const uint64_t period[2])
{
    uint32_t count = process->location_count, working = 0, helping = 0;
    double sum = 0;
    for (const struct thread_load *each = threads; each < threads + count; each++) {
        bool works = each->loads[round] > 0 || each->meets_at_barrier;
        sum += each->loads[round];
        working += works;
        helping += !works && each->can_help;
    }
    uint32_t sharing = working + (working == 1 ? helping : 0);
    for (struct thread_load *each = threads; each < threads + count; each++) {
        double load = each->loads[round];
        bool shares = load > 0 || each->meets_at_barrier || (working == 1 && each->can_help);
        each->loads[round] = shares ? ana_place_work(plan, change, process->first_location + (uint32_t)(each - threads),
                                                     &each->gate, period, load, sum / sharing - load, true)
                                    : 1;
    }
}

/* Each round on its own, as a new thread takes any location that is free. */
static void even_out(struct ana_plan *plan, const struct pearl_process *process, const struct ana_thread_use *uses,
                     const struct ana_group_parts *parts, struct pearl_change *change)
{
    const struct ana_survey *survey = plan->survey;
    uint32_t rounds;
    const uint64_t *ends = find_rounds(plan, process, uses, &rounds);
    struct thread_load *threads = xcalloc(process->location_count, sizeof *threads);
    for (uint32_t thread = 0, number = process->first_location; thread < process->location_count; thread++, number++) {
        bool waits = waiting_of(survey, number, METRIC_pthread_join_wait) ||
                     waiting_of(survey, number, METRIC_pthread_lock_contention_conditional);
        threads[thread] = (struct thread_load){ana_allocate(plan, rounds, sizeof(float)), 0,
                                               waiting_of(survey, number, METRIC_pthread_barrier_wait) > 0,
                                               waits && !uses[thread].is_librarys};
        ana_add_loads(survey, number, parts, NULL, ends, &threads[thread].loads);
        change->locations[number - survey->trace->first_location] =
            (struct pearl_local_change){.step_ends = ends, .factors = threads[thread].loads, .step_count = rounds};
    }
    for (uint32_t round = 0; round < rounds; round++)
        even_out_round(plan, process, threads, change, round, (uint64_t[]){round ? ends[round - 1] : 0, ends[round]});
    free(threads);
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
        is_cause[paths[cause->path].region] |=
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
    struct ana_group_parts *parts = ana_find_group_parts(survey, &(struct ana_work_group){change, true}, 1, NULL);
    ARRAY_EACH (process, &survey->trace->processes)
        if (process->location_count > 1)
            even_out(plan, process, uses + (process->first_location - survey->trace->first_location), parts, change);
    free(parts);
    /* Threads with other loads would come to their mutexes in another order. */
    struct pearl_change *any_order = ana_drop_everywhere(plan, PEARL_DROP_UNWAITED, 1U << PEARL_NEED_LOCK);
    struct ana_proposal *proposal = ana_propose(plan, REMEDY_BALANCE_THREADS, FINDING_THREADS, change);
    array_push(&proposal->scenario.changes, any_order);
    proposal->causes = causes;
    proposal->waits_at = waits_at;
}
