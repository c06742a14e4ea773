/* Proposes remedies for the tasks of a pool within a rank, such as multiprocessing's or a ThreadPoolExecutor.
 *
 * The trace marks each task. Those of one call path are one pool's, and a *batch* lasts while any runs or is queued. It
 * is scheduled anew for each remedy. In the replay its last tasks end that much earlier, and who waits for them
 * follows.
 */
#include "analyzer/findings/plan.h"
#include "analyzer/findings/schedule.h"
#include "common/sort.h"

enum { SMALLER, LONGEST_FIRST, POOL_REMEDIES };
enum { HANDOVER_PART = 4 }; /* of a task: a worker that takes longer to get the next may have waited unseen */

struct timed_task {
    uint64_t begin, end;
    uint32_t location;
    uint32_t pool; /* the call path, of its process, that takes the tasks */
};

struct worker_search {
    struct ana_plan *plan;
    struct pearl_change *changes[POOL_REMEDIES];
    uint64_t *in_tasks, *in_late_tasks; /* by call path; the latter end after an even batch would */
    struct ana_pieces worst;
    uint64_t worst_key;
};

static uint64_t begin_key(const void *task, const void *unused)
{
    (void)unused;
    return ((const struct timed_task *)task)->begin;
}

static uint64_t pool_key(const void *task, const void *unused)
{
    (void)unused;
    return ((const struct timed_task *)task)->pool;
}

/* Those who are in the pool's loop at that time, with a task or without. */
static uint32_t count_workers(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t pool,
                              uint64_t time)
{
    uint32_t workers = 0;
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        const struct pearl_timeline *timeline = &pearl_location(trace, process->first_location + thread)->timeline;
        if (!timeline->events.count || pearl_time(timeline, 0) > time)
            continue;
        uint32_t path = pearl_path_at(timeline, pearl_event_at(timeline, time));
        while (path != PEARL_NO_PATH && path != pool)
            path = process->tree.paths.items[path].parent;
        workers += path == pool;
    }
    return workers;
}

/* A task may have been submitted late, so none starts earlier than it did. */
static uint64_t even_end(const struct timed_task *tasks, size_t count, uint32_t workers)
{
    uint64_t rest = 0, end = 0;
    for (const struct timed_task *task = tasks + count; task-- > tasks;) {
        rest += task->end - task->begin;
        end = max_u64(end, task->begin + rest / workers);
    }
    return end;
}

/* The time is taken out where the task would end, and so before it delivers its result. */
static void end_by(const struct worker_search *search, struct pearl_change *change, const struct timed_task *task,
                   uint64_t time)
{
    const struct pearl_timeline *timeline = &pearl_location(search->plan->survey->trace, task->location)->timeline;
    if (time < task->end)
        ana_adjust(search->plan, change, task->location, pearl_event_at(timeline, time) + 1,
                   -(double)(task->end - time));
}

static void judge_batch(struct worker_search *search, const struct pearl_process *process,
                        const struct timed_task *tasks, size_t count, uint64_t end)
{
    const struct pearl_trace *trace = search->plan->survey->trace;
    uint32_t workers = (uint32_t)max_u64(1, max_u64(count_workers(trace, process, tasks->pool, tasks[count - 1].begin),
                                                    count_workers(trace, process, tasks->pool, end)));
    tick_array lengths = {0};
    for (size_t i = 0; i < count; i++)
        array_push(&lengths, tasks[i].end - tasks[i].begin);
    uint64_t ends[POOL_REMEDIES] = {min_u64(end, even_end(tasks, count, workers))};
    ends[LONGEST_FIRST] = max_u64(ends[SMALLER], excess_u64(end, ana_gain_longest_first(&lengths, workers, 0)));
    for (const struct timed_task *task = tasks; task < tasks + count; task++) {
        const struct pearl_location *location = pearl_location(trace, task->location);
        for (size_t i = 0; i < POOL_REMEDIES; i++)
            end_by(search, search->changes[i], task, max_u64(ends[i], task->begin));
        ana_add_global_profile(trace, location, task->begin, task->end, search->in_tasks);
        if (task->end > ends[SMALLER])
            ana_add_global_profile(trace, location, task->begin, task->end, search->in_late_tasks);
    }
    if (end - ends[SMALLER] > search->worst_key) {
        search->worst_key = end - ends[SMALLER];
        search->worst = (struct ana_pieces){count, lengths.items[0], workers, process->rank, .are_pooled = true};
    }
    array_free(&lengths);
}

/* The latest of them on a location, or NULL. */
static const struct timed_task *latest_on(const struct timed_task *first, const struct timed_task *end,
                                          uint32_t location)
{
    while (end > first)
        if ((--end)->location == location)
            return end;
    return NULL;
}

/* All workers may be between two tasks at once. The next was there, if its worker has soon got it, and has waited only
 * for others that had just worked too. What is shorter than getting it, such as the word to stop, would only pin the
 * batch's end. */
static bool was_queued(const struct pearl_graph *graph, const struct timed_task *first, const struct timed_task *task)
{
    const struct timed_task *before = latest_on(first, task, task->location);
    uint64_t soon = before ? (before->end - before->begin) / HANDOVER_PART : 0;
    if (!before || task->begin - before->end > min_u64(soon, task->end - task->begin))
        return false;
    const struct pearl_timeline *timeline = &pearl_location(graph->trace, task->location)->timeline;
    const pearl_edge_array *edges = &pearl_graph_at(graph, task->location)->edges;
    for (size_t i = FIRST_WHERE(k, 0, edges->count, pearl_time(timeline, edges->items[k].since) >= before->end);
         i < edges->count && pearl_time(timeline, edges->items[i].since) < task->begin; i++) {
        const struct timed_task *other = latest_on(first, task, edges->items[i].source.location);
        if (edges->items[i].time > pearl_time(timeline, edges->items[i].since) &&
            (!other || task->begin - other->end > soon))
            return false;
    }
    return true;
}

static void judge_process(struct worker_search *search, const struct pearl_process *process)
{
    ARRAY(struct timed_task) tasks = {0};
    ARRAY_EACH (task, &process->pool_tasks) {
        const struct pearl_timeline *timeline = &pearl_location(search->plan->survey->trace, task->location)->timeline;
        if (pearl_path_at(timeline, task->begin) != PEARL_NO_PATH)
            array_push(&tasks, (struct timed_task){pearl_time(timeline, task->begin), pearl_time(timeline, task->end),
                                                   task->location, pearl_path_at(timeline, task->begin)});
    }
    stable_sort_array(&tasks, begin_key, NULL);
    stable_sort_array(&tasks, pool_key, NULL);
    for (size_t first = 0, next = 0; first < tasks.count; first = next) {
        uint64_t end = tasks.items[first].end;
        for (; next < tasks.count && tasks.items[next].pool == tasks.items[first].pool &&
               (tasks.items[next].begin <= end ||
                was_queued(search->plan->survey->evidence->graph, &tasks.items[first], &tasks.items[next]));
             next++)
            end = max_u64(end, tasks.items[next].end);
        judge_batch(search, process, tasks.items + first, next - first, end);
    }
    array_free(&tasks);
}

static void propose(struct worker_search *search)
{
    static const enum remedy names[] = {REMEDY_SMALLER_TASKS, REMEDY_LONGEST_TASK_FIRST};
    struct ana_plan *plan = search->plan;
    const struct ana_survey *survey = plan->survey;
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, search->in_tasks, survey->path_count);
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, search->in_late_tasks, survey->path_count);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts);
    uint64_t work = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        work += search->in_tasks[path];
        plan->is_pool_task[path] = search->in_tasks[path] > survey->sums[path].own / 2;
        amounts[path] = ana_is_work(survey, path) ? (double)search->in_late_tasks[path] : 0;
    }
    for (size_t i = 0; i < POOL_REMEDIES && !ana_is_serialised_by_gil(survey, work); i++) {
        ana_sort_adjustments(plan, search->changes[i]);
        struct ana_proposal *proposal = ana_propose(plan, names[i], FINDING_THREADS, search->changes[i]);
        proposal->family = ANA_POOLING;
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
        proposal->pieces = search->worst;
    }
    free(amounts);
}

void ana_propose_for_worker_pools(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    struct worker_search search = {.plan = plan,
                                   .in_tasks = xcalloc(survey->path_count, sizeof(uint64_t)),
                                   .in_late_tasks = xcalloc(survey->path_count, sizeof(uint64_t))};
    plan->is_pool_task = ana_allocate(plan, survey->path_count, sizeof *plan->is_pool_task);
    for (size_t i = 0; i < POOL_REMEDIES; i++)
        search.changes[i] = ana_new_change(plan, PEARL_SCALE, true);
    ARRAY_EACH (process, &survey->trace->processes)
        if (ana_is_surveyed(survey, process))
            judge_process(&search, process);
    if (ana_share_largest(survey->trace->world, search.worst_key, &search.worst, sizeof search.worst))
        propose(&search);
    free(search.in_tasks);
    free(search.in_late_tasks);
}
