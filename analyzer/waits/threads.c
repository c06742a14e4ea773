#include "analyzer/waits/threads.h"

#include "common/sort.h"

static uint64_t time_at(const struct ana_collector *collector, uint32_t location, uint32_t event)
{
    return pearl_time_of(collector->trace, (struct pearl_event_id){location, event});
}

static enum region_kind kind_at(const struct ana_collector *collector, uint32_t location, uint32_t event)
{
    const struct pearl_location *where = pearl_location(collector->trace, location);
    uint32_t path = pearl_path_at(&where->timeline, event);
    return path == PEARL_NO_PATH ? REGION_USER_CODE
                                 : pearl_region_of(collector->trace, where->process, path)->properties.kind;
}

static uint32_t idle_pattern(enum region_kind kind)
{
    if (kind == REGION_OMP_TASKWAIT)
        return METRIC_omp_taskwait_wait;
    return kind == REGION_OMP_BARRIER ? METRIC_omp_ebarrier_wait : METRIC_omp_ibarrier_wait;
}

static void add_wait(struct ana_collector *collector, uint32_t location, struct ana_wait wait)
{
    struct ana_candidate candidate = ana_sole_candidate(wait);
    ana_send_candidate(collector, location, &candidate);
}

static void add_team_point(struct ana_collector *collector, uint32_t location, uint32_t group, uint32_t event,
                           uint32_t enter_event, uint64_t resume)
{
    *array_add(ana_sync_points_at(collector->points, location)) =
        (struct ana_sync_point){.resume = resume,
                                .event = event,
                                .enter_event = enter_event,
                                .peer = group,
                                .flags = ANA_POINT_AMONG_THREADS | ANA_POINT_OF_GROUP};
}

/* A member of a team, and the barrier that it is at in its list of them. */
struct barrier_cursor {
    const struct pearl_member *member;
    uint32_t barrier;
};
typedef ARRAY(struct barrier_cursor) barrier_cursor_array;

static void find_in_fork(struct ana_collector *collector, const struct pearl_process *process,
                         const struct pearl_team *team, const barrier_cursor_array *members)
{
    if (team->forker == PEARL_NONE)
        return;
    const struct pearl_member *forker = &process->members.items[team->forker];
    uint64_t earliest = UINT64_MAX;
    ARRAY_EACH (each, members)
        if (each->member->enter != PEARL_NONE)
            earliest = min_u64(earliest, time_at(collector, each->member->location, each->member->enter));
    ARRAY_EACH (each, members) {
        const struct pearl_member *member = each->member;
        if (member->enter == PEARL_NONE || member->leave == PEARL_NONE)
            continue;
        struct ana_location_values *location = ana_values_at(collector->values, member->location);
        const struct pearl_timeline *timeline = &location->trace->timeline;
        uint64_t starting = pearl_time(timeline, member->enter) - pearl_time(timeline, member->fork);
        uint64_t ending = pearl_time(timeline, member->join) - pearl_time(timeline, member->leave);
        ana_add(location, METRIC_omp_fork, member->enter, (double)starting);
        ana_add(location, METRIC_omp_management, member->enter, (double)(starting + ending));
        add_team_point(collector, member->location, team->group, member->enter, member->fork, earliest);
        if (member != forker)
            add_wait(collector, member->location,
                     (struct ana_wait){.event = member->enter,
                                       .enter_event = member->fork,
                                       .cause_location = forker->location,
                                       .cause_event = forker->fork,
                                       .cause_enter_event = forker->fork,
                                       .flags = ANA_WAIT_AMONG_THREADS | ANA_WAIT_IN_GROUP});
    }
}

/* A thread is ready when it has run its last task in the barrier, and the barrier opens when all are. */
static void find_in_barrier(struct ana_collector *collector, const struct pearl_process *process, uint32_t group,
                            const barrier_cursor_array *present)
{
    const struct pearl_barrier *barriers = process->barriers.items;
    const struct barrier_cursor *last = NULL;
    uint64_t ready = 0;
    struct ana_instance whole = {.enter = UINT64_MAX, .cause_location = PEARL_NONE};
    ARRAY_EACH (each, present) {
        uint32_t location = each->member->location;
        uint64_t time = time_at(collector, location, barriers[each->barrier].idle);
        if (!last || time > ready || (time == ready && location < last->member->location)) {
            last = each;
            ready = time;
        }
        whole.enter = min_u64(whole.enter, time_at(collector, location, barriers[each->barrier].enter));
        whole.leave = max_u64(whole.leave, time_at(collector, location, barriers[each->barrier].leave));
    }
    if (!last)
        return;
    uint32_t pattern = 0;
    uint32_t path = 0;
    ARRAY_EACH (each, present) {
        const struct pearl_barrier *barrier = &barriers[each->barrier];
        uint32_t location = each->member->location;
        uint64_t leave = time_at(collector, location, barrier->leave);
        add_team_point(collector, location, group, barrier->leave, barrier->idle, leave);
        if (each == last)
            continue;
        struct ana_wait wait = {.ticks = min_u64(ready, leave) - time_at(collector, location, barrier->idle),
                                .resume = leave,
                                .exit = leave,
                                .event = barrier->leave,
                                .enter_event = barrier->idle,
                                .cause_location = last->member->location,
                                .cause_event = barriers[last->barrier].leave,
                                .cause_enter_event = barriers[last->barrier].idle,
                                .pattern = (uint16_t)idle_pattern(kind_at(collector, location, barrier->enter)),
                                .flags = ANA_WAIT_AMONG_THREADS | ANA_WAIT_IN_GROUP};
        add_wait(collector, location, wait);
        whole.value += wait.ticks;
        whole.location = location;
        pattern = wait.pattern;
        path = pearl_path_at(&pearl_location(collector->trace, location)->timeline, barrier->enter);
    }
    if (whole.value)
        ana_keep_worse(&ana_statistics_of(collector->statistics, pattern, process->global_path[path])->severe, whole);
}

/* Barriers pair up by count. After a cancellation the counts differ, but each member's last one closes the region. */
static void find_in_barriers(struct ana_collector *collector, const struct pearl_process *process, uint32_t group,
                             barrier_cursor_array *members, barrier_cursor_array *present)
{
    for (bool closing = false; !closing;) {
        present->count = 0;
        ARRAY_EACH (each, members)
            if (each->barrier != each->member->last_barrier && each->barrier != PEARL_NONE) {
                array_push(present, *each);
                each->barrier = process->barriers.items[each->barrier].next;
            }
        closing = !present->count;
        ARRAY_EACH (each, members)
            if (closing && each->barrier != PEARL_NONE)
                array_push(present, *each);
        find_in_barrier(collector, process, group, present);
    }
}

static void find_in_teams(struct ana_collector *collector, const struct pearl_process *process)
{
    barrier_cursor_array members = {0};
    barrier_cursor_array present = {0};
    ARRAY_EACH (team, &process->teams) {
        members.count = 0;
        for (uint32_t i = team->first_member; i != PEARL_NONE; i = process->members.items[i].next_member)
            array_push(&members,
                       (struct barrier_cursor){&process->members.items[i], process->members.items[i].first_barrier});
        find_in_fork(collector, process, team, &members);
        find_in_barriers(collector, process, team->group, &members, &present);
    }
    array_free(&members);
    array_free(&present);
}

typedef ARRAY(struct pearl_event_id) event_id_array;

static uint64_t event_time(const void *event, const void *trace)
{
    return pearl_time_of(trace, *(const struct pearl_event_id *)event);
}

/* The last task that another thread finished while this one was idle. */
static const struct pearl_event_id *last_task_end(const struct ana_collector *collector,
                                                  const event_id_array *task_ends, uint32_t location, uint64_t begin,
                                                  uint64_t end)
{
    const struct pearl_event_id *ends = task_ends->items;
    size_t low = FIRST_WHERE(i, 0, task_ends->count, pearl_time_of(collector->trace, ends[i]) > end);
    bool found = low && ends[low - 1].location != location && pearl_time_of(collector->trace, ends[low - 1]) > begin;
    return found ? &ends[low - 1] : NULL;
}

static bool waits_for_tasks(const struct pearl_arrival *arrival)
{
    return arrival->kind == PEARL_TASK_STARTED || arrival->kind == PEARL_TASKS_AWAITED;
}

/* PEARL_NONE for a spin lock and the like. */
static uint32_t pattern_of(const struct pearl_arrival *arrival, enum region_kind call)
{
    if (waits_for_tasks(arrival))
        return idle_pattern(call);
    if (arrival->kind != PEARL_LOCK_ACQUIRED)
        return arrival->kind == PEARL_BARRIER_PASSED ? METRIC_pthread_barrier_wait : METRIC_pthread_join_wait;
    if (call == REGION_OMP_ORDERED)
        return METRIC_omp_ordered_wait;
    if (call == REGION_OMP_CRITICAL || call == REGION_OMP_LOCK || call == REGION_OMP_OTHER)
        return call == REGION_OMP_CRITICAL ? METRIC_omp_lock_contention_critical : METRIC_omp_lock_contention_api;
    if (call == REGION_PTHREAD_MUTEX || call == REGION_PTHREAD_CONDITION)
        return call == REGION_PTHREAD_MUTEX ? METRIC_pthread_lock_contention_mutex_lock
                                            : METRIC_pthread_lock_contention_conditional;
    return PEARL_NONE;
}

static void find_in_arrival(struct ana_collector *collector, const event_id_array *task_ends,
                            const struct pearl_arrival *arrival, const struct pearl_event_id *signal)
{
    uint32_t location = arrival->at.location;
    uint32_t pattern = pattern_of(arrival, kind_at(collector, location, arrival->since));
    uint64_t begin = time_at(collector, location, arrival->since);
    uint64_t end = pearl_time_of(collector->trace, arrival->at);
    bool starts = arrival->kind == PEARL_THREAD_STARTED;
    if (signal && !starts && pearl_time_of(collector->trace, *signal) <= begin)
        signal = NULL;
    /* A task that was created earlier is taken to have needed the last to end. */
    if (!signal && waits_for_tasks(arrival))
        signal = last_task_end(collector, task_ends, location, begin, end);
    /* All the time before a task starts is waiting, even if its cause is unknown. */
    if (arrival->kind == PEARL_TASK_STARTED && !signal)
        signal = &arrival->at;
    if (!signal || pattern == PEARL_NONE)
        return;
    uint64_t until = arrival->kind == PEARL_TASK_STARTED ? end : min_u64(end, pearl_time_of(collector->trace, *signal));
    struct ana_wait wait = {.ticks = starts ? 0 : until - begin,
                            .exit = end,
                            .event = arrival->at.event,
                            .enter_event = arrival->since,
                            .cause_location = signal->location == location ? PEARL_NONE : signal->location,
                            .cause_event = signal->event,
                            .cause_enter_event = signal->event,
                            .pattern = (uint16_t)pattern,
                            .flags = ANA_WAIT_AMONG_THREADS};
    wait.resume = begin + wait.ticks;
    if (starts) {
        /* A thread's first event is in no call path; it still hands the critical path to its creator. */
        *array_add(ana_candidates_at(collector, location)) = ana_sole_candidate(wait);
        *array_add(ana_sync_points_at(collector->points, signal->location)) =
            (struct ana_sync_point){.resume = pearl_time_of(collector->trace, *signal),
                                    .event = signal->event,
                                    .enter_event = signal->event,
                                    .peer = location,
                                    .flags = ANA_POINT_AMONG_THREADS};
    } else if (wait.ticks) {
        add_wait(collector, location, wait);
    }
}

static void find_in_signals(struct ana_collector *collector, const struct pearl_process *process)
{
    struct map signals = {0}; /* to a location and an event */
    event_id_array task_ends = {0};
    /* Of a nested lock's releases, which share a number, the last one counts. */
    ARRAY_EACH (signal, &process->signals)
        *map_at(&signals, signal->key) = pearl_pair(signal->at.location, signal->at.event);
    /* The last thread to enter a POSIX barrier lets the others go on. */
    ARRAY_EACH (arrival, &process->arrivals) {
        const uint64_t *last = arrival->kind == PEARL_BARRIER_PASSED ? map_find(&signals, arrival->key) : NULL;
        if (arrival->kind == PEARL_BARRIER_PASSED &&
            (!last || time_at(collector, arrival->at.location, arrival->since) >
                          time_at(collector, (uint32_t)(*last >> 32), (uint32_t)*last)))
            *map_at(&signals, arrival->key) = pearl_pair(arrival->at.location, arrival->since);
    }
    ARRAY_EACH (task, &process->tasks)
        if (task->end.location != PEARL_NONE)
            array_push(&task_ends, task->end);
    stable_sort_array(&task_ends, event_time, collector->trace);
    ARRAY_EACH (arrival, &process->arrivals) {
        const uint64_t *at = arrival->kind == PEARL_TASKS_AWAITED ? NULL : map_find(&signals, arrival->key);
        find_in_arrival(collector, &task_ends, arrival,
                        at ? &(struct pearl_event_id){(uint32_t)(*at >> 32), (uint32_t)*at} : NULL);
    }
    array_free(&task_ends);
    map_free(&signals);
}

void ana_find_in_threads(struct ana_collector *collector)
{
    ARRAY_EACH (process, &collector->trace->processes) {
        find_in_teams(collector, process);
        find_in_signals(collector, process);
    }
}
