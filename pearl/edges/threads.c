/* The needs among the threads of a process: teams, barriers, locks, tasks, POSIX threads and their wakeups. */
#include "common/sort.h"
#include "pearl/edges/builder.h"
#include "pearl/match/barriers.h"

struct thread_needs {
    struct pearl_builder *builder;
    const struct pearl_process *process;
    pearl_source_array sources;
    struct map signals, tasks;     /* from a key to the index */
    index_array by_end, by_parent; /* of the tasks that ended; the second by their ends too */
    struct map awaited;            /* from a task to how many of its children it has waited for */
    index_array starts;            /* the arrivals at which POSIX threads began, by location and event */
    index_array notifications;     /* by key, then by time */
};

static struct pearl_source source_at(const struct thread_needs *needs, struct pearl_event_id id)
{
    return (struct pearl_source){id, pearl_time_of(needs->builder->trace, id)};
}

static struct pearl_endpoint stretch(const struct thread_needs *needs, uint32_t location, uint32_t since, uint32_t at)
{
    return pearl_stretch_as_call(needs->builder->trace, (struct pearl_event_id){location, since}, at);
}

static struct pearl_need need_of_event(const struct thread_needs *needs, enum pearl_need_kind kind,
                                       const struct pearl_endpoint *waiter, struct pearl_event_id event,
                                       struct pearl_endpoint *cause)
{
    *cause = stretch(needs, event.location, event.event, event.event);
    return pearl_need_between(kind, waiter, cause);
}

static void state_fork_and_join(struct thread_needs *needs, const struct pearl_team *team)
{
    const struct pearl_member *members = needs->process->members.items, *forker = &members[team->forker];
    struct pearl_endpoint join = stretch(needs, forker->location, forker->end, forker->join), cause;
    for (uint32_t i = team->first_member; i != PEARL_NONE; i = members[i].next_member) {
        const struct pearl_member *worker = &members[i];
        if (worker == forker)
            continue;
        struct pearl_endpoint start =
            stretch(needs, worker->location, worker->fork, worker->enter == PEARL_NONE ? worker->begin : worker->enter);
        struct pearl_need need = need_of_event(needs, PEARL_NEED_FORK, &start,
                                               (struct pearl_event_id){forker->location, forker->fork}, &cause);
        need.at = worker->begin;
        need.is_covered = worker->enter == PEARL_NONE || worker->leave == PEARL_NONE;
        pearl_state_need(needs->builder, &need);
        /* No runtime tells a worker when the closing barrier ends, so its end says no more than that barrier. */
        if (worker->first_barrier != PEARL_NONE && !needs->builder->is_for_clocks)
            continue;
        need = need_of_event(needs, PEARL_NEED_JOIN, &join, (struct pearl_event_id){worker->location, worker->end},
                             &cause);
        pearl_state_need(needs->builder, &need);
    }
}

/* The sources are the arrivals of all, or their hub. */
static void need_all(struct thread_needs *needs, const struct pearl_endpoint *waiter, struct pearl_endpoint last)
{
    last.leave = waiter->leave; /* each goes on at its own time */
    struct pearl_need need = pearl_need_between(PEARL_NEED_BARRIER, waiter, &last);
    need.is_covered = waiter->location == last.location;
    pearl_state_needs(needs->builder, need, needs->sources.items, needs->sources.count);
}

static struct pearl_endpoint stay_of(const struct thread_needs *needs, const struct pearl_attendee *attendee)
{
    return stretch(needs, attendee->member->location, attendee->barrier->idle, attendee->barrier->leave);
}

static void on_barrier(void *context, const struct pearl_team_barrier *barrier)
{
    struct thread_needs *needs = context;
    needs->sources.count = 0;
    ARRAY_EACH (each, &barrier->attendees)
        array_push(&needs->sources,
                   source_at(needs, (struct pearl_event_id){each->member->location, each->barrier->idle}));
    pearl_bundle(needs->builder, &needs->sources, barrier->attendees.count);
    struct pearl_endpoint last = stay_of(needs, barrier->last);
    ARRAY_EACH (each, &barrier->attendees) {
        struct pearl_endpoint stay = stay_of(needs, each);
        need_all(needs, &stay, last);
    }
}

static uint64_t arrival_key(const void *index, const void *process)
{
    return ((const struct pearl_process *)process)->arrivals.items[*(const uint32_t *)index].key;
}

static struct pearl_endpoint stretch_of(const struct thread_needs *needs, const struct pearl_arrival *arrival)
{
    return stretch(needs, arrival->at.location, arrival->since, arrival->at.event);
}

/* Takes the indices of the arrivals at POSIX barriers. */
static void state_posix_barriers(struct thread_needs *needs, index_array *passed)
{
    const struct pearl_arrival *arrivals = needs->process->arrivals.items;
    stable_sort_array(passed, arrival_key, needs->process);
    for (size_t first = 0, end = 0; first < passed->count; first = end) {
        struct pearl_endpoint last = stretch_of(needs, &arrivals[passed->items[first]]);
        needs->sources.count = 0;
        for (; end < passed->count && arrivals[passed->items[end]].key == arrivals[passed->items[first]].key; end++) {
            struct pearl_endpoint stay = stretch_of(needs, &arrivals[passed->items[end]]);
            array_push(&needs->sources, (struct pearl_source){{stay.location, stay.enter_event}, stay.enter});
            last = stay.enter > last.enter ? stay : last;
        }
        pearl_bundle(needs->builder, &needs->sources, end - first);
        for (size_t i = first; i < end; i++) {
            struct pearl_endpoint stay = stretch_of(needs, &arrivals[passed->items[i]]);
            need_all(needs, &stay, last);
        }
    }
    array_free(passed);
}

static uint64_t end_key(const void *index, const void *context)
{
    const struct thread_needs *needs = context;
    return pearl_time_of(needs->builder->trace, needs->process->tasks.items[*(const uint32_t *)index].end);
}

static uint64_t parent_key(const void *index, const void *process)
{
    return ((const struct pearl_process *)process)->tasks.items[*(const uint32_t *)index].parent;
}

static void add_predecessors(struct thread_needs *needs, uint64_t task)
{
    const struct pearl_process *process = needs->process;
    const struct pearl_dependence *all = process->dependences.items;
    for (size_t i = FIRST_WHERE(k, 0, process->dependences.count, all[k].later >= task);
         i < process->dependences.count && all[i].later == task; i++) {
        const uint64_t *earlier = map_find(&needs->tasks, all[i].earlier);
        if (earlier)
            array_push(&needs->sources, source_at(needs, process->tasks.items[*earlier].end));
    }
}

static void add_children(struct thread_needs *needs, uint64_t task, uint64_t until)
{
    const struct pearl_process *process = needs->process;
    const index_array *order = &needs->by_parent;
    size_t first = FIRST_WHERE(k, 0, order->count, parent_key(&order->items[k], process) >= task);
    uint64_t *awaited = map_at(&needs->awaited, task);
    for (; first + *awaited < order->count; ++*awaited) {
        const uint32_t *child = &order->items[first + *awaited];
        if (parent_key(child, process) != task || end_key(child, needs) > until)
            break;
        array_push(&needs->sources, source_at(needs, process->tasks.items[*child].end));
    }
}

/* Where the trace does not say what an idle thread waited for, it was the last task that another thread finished.
 * One that ends just as the thread turns to its next task does so by chance. */
static void add_last_task(struct thread_needs *needs, const struct pearl_endpoint *waiter)
{
    const index_array *order = &needs->by_end;
    size_t ended = FIRST_WHERE(i, 0, order->count, end_key(&order->items[i], needs) > waiter->leave);
    if (!ended)
        return;
    struct pearl_source last = source_at(needs, needs->process->tasks.items[order->items[ended - 1]].end);
    if (last.id.location != waiter->location && last.time > waiter->enter + needs->builder->doubts.least_ticks)
        array_push(&needs->sources, last);
}

static const struct pearl_source *latest_of(const pearl_source_array *sources)
{
    const struct pearl_source *latest = NULL;
    ARRAY_EACH (source, sources)
        latest = !latest || source->time > latest->time ? source : latest;
    return latest;
}

static void state_task(struct thread_needs *needs, const struct pearl_arrival *arrival, const uint64_t *signal)
{
    struct pearl_endpoint waiter = stretch_of(needs, arrival), cause;
    bool starts = arrival->kind == PEARL_TASK_STARTED;
    pearl_source_array *sources = &needs->sources;
    sources->count = 0;
    if (starts && signal)
        array_push(sources, source_at(needs, needs->process->signals.items[*signal].at));
    if (starts)
        add_predecessors(needs, arrival->key);
    else if (arrival->key)
        add_children(needs, arrival->key, waiter.leave);
    if (!sources->count || latest_of(sources)->time <= waiter.enter)
        add_last_task(needs, &waiter);
    const struct pearl_source *latest = latest_of(sources);
    if (latest && latest->time <= waiter.enter)
        latest = NULL;
    ARRAY_EACH (source, sources) {
        bool is_creation = starts && signal && source == sources->items;
        struct pearl_need need =
            need_of_event(needs, is_creation ? PEARL_NEED_CREATION : PEARL_NEED_TASK, &waiter, source->id, &cause);
        need.is_covered = source != latest;
        /* All the time before a task starts is waiting. */
        if (starts)
            need.ready = cause.leave = waiter.leave;
        pearl_state_need(needs->builder, &need);
    }
    if (starts && !latest) {
        struct pearl_need need = need_of_event(needs, PEARL_NEED_CREATION, &waiter, arrival->at, &cause);
        need.cause = NULL;
        pearl_state_need(needs->builder, &need);
    }
}

static void index_tasks(struct thread_needs *needs)
{
    const struct pearl_process *process = needs->process;
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        if (process->tasks.items[i].end.location == PEARL_NONE)
            continue;
        array_push(&needs->by_end, i);
        if (process->dependences.count)
            *map_at(&needs->tasks, process->tasks.items[i].key) = i;
    }
    stable_sort_array(&needs->by_end, end_key, needs);
    array_append(&needs->by_parent, needs->by_end.items, needs->by_end.count);
    stable_sort_array(&needs->by_parent, parent_key, process);
}

static uint64_t arrival_place(const void *index, const void *process)
{
    struct pearl_event_id at = ((const struct pearl_process *)process)->arrivals.items[*(const uint32_t *)index].at;
    return pearl_pair(at.location, at.event);
}

/* Where the POSIX thread of an event began, or NULL. */
static const struct pearl_arrival *start_of(const struct thread_needs *needs, const struct pearl_endpoint *event)
{
    const uint32_t *order = needs->starts.items;
    size_t later = FIRST_WHERE(i, 0, needs->starts.count,
                               arrival_place(&order[i], needs->process) > pearl_pair(event->location, event->event));
    const struct pearl_arrival *start = later ? &needs->process->arrivals.items[order[later - 1]] : NULL;
    return start && start->at.location == event->location ? start : NULL;
}

static bool ends_just_after(const struct thread_needs *needs, const struct pearl_endpoint *join,
                            const struct pearl_endpoint *end)
{
    enum { LIFE_PER_WAIT = 20 };
    const struct pearl_arrival *start = start_of(needs, end);
    return start && end->time > join->enter &&
           LIFE_PER_WAIT * (end->time - join->enter) <= end->time - source_at(needs, start->at).time;
}

/* A logger or a progress thread runs until it sees a flag, which no trace shows. So it ends just after its join has
 * begun, and was not the reason why the joiner's own parallel work went on for so long. */
static bool ends_when_told(const struct thread_needs *needs, const struct pearl_endpoint *join,
                           const struct pearl_endpoint *end)
{
    const struct pearl_trace *trace = needs->builder->trace;
    const struct pearl_location *joiner = pearl_location(trace, join->location);
    if (!ends_just_after(needs, join, end))
        return false;
    uint64_t started = source_at(needs, start_of(needs, end)->at).time;
    for (uint32_t event = join->enter_event; event-- && pearl_time(&joiner->timeline, event) > started;) {
        enum region_kind kind = pearl_kind_at(trace, joiner, event);
        if (kind == REGION_OMP_PARALLEL || region_communicates(kind))
            return true;
    }
    return false;
}

static void state_arrivals(struct thread_needs *needs)
{
    static const enum pearl_need_kind kinds[] = {[PEARL_LOCK_ACQUIRED] = PEARL_NEED_LOCK,
                                                 [PEARL_THREAD_STARTED] = PEARL_NEED_THREAD_START,
                                                 [PEARL_THREAD_JOINED] = PEARL_NEED_THREAD_END};
    const struct pearl_process *process = needs->process;
    index_array passed = {0};
    /* Of a nested lock's releases, which share a number, the last one counts. */
    ARRAY_EACH (signal, &process->signals)
        *map_at(&needs->signals, signal->key) = (uint64_t)(signal - process->signals.items);
    ARRAY_EACH (arrival, &process->arrivals)
        if (arrival->kind == PEARL_THREAD_STARTED)
            array_push(&needs->starts, (uint32_t)(arrival - process->arrivals.items));
    stable_sort_array(&needs->starts, arrival_place, process);
    ARRAY_EACH (arrival, &process->arrivals) {
        const uint64_t *signal = arrival->key ? map_find(&needs->signals, arrival->key) : NULL;
        if (arrival->kind == PEARL_BARRIER_PASSED) {
            array_push(&passed, (uint32_t)(arrival - process->arrivals.items));
        } else if (arrival->kind == PEARL_TASK_STARTED || arrival->kind == PEARL_TASKS_AWAITED) {
            state_task(needs, arrival, signal);
        } else if (signal) {
            struct pearl_endpoint waiter = stretch_of(needs, arrival), cause;
            struct pearl_need need =
                need_of_event(needs, kinds[arrival->kind], &waiter, process->signals.items[*signal].at, &cause);
            if (arrival->kind == PEARL_THREAD_JOINED && ends_when_told(needs, &waiter, &cause))
                need.source.location = PEARL_NONE;
            pearl_state_need(needs->builder, &need);
        }
    }
    state_posix_barriers(needs, &passed);
}

static uint64_t notification_key(const void *index, const void *context)
{
    return ((const struct thread_needs *)context)->process->notifications.items[*(const uint32_t *)index].key;
}

static uint64_t notification_time(const void *index, const void *context)
{
    const struct thread_needs *needs = context;
    return pearl_time_of(needs->builder->trace, needs->process->notifications.items[*(const uint32_t *)index].at);
}

/* The latest with the key before that time, or NULL. */
static const struct pearl_notification *find_notification(const struct thread_needs *needs, uint64_t key, uint64_t time)
{
    const uint32_t *order = needs->notifications.items;
    size_t later = FIRST_WHERE(i, 0, needs->notifications.count,
                               notification_key(&order[i], needs) != key ? notification_key(&order[i], needs) > key
                                                                         : notification_time(&order[i], needs) >= time);
    return later && notification_key(&order[later - 1], needs) == key
               ? &needs->process->notifications.items[order[later - 1]]
               : NULL;
}

/* The time between a wait that has timed out and the next one, if that only tries again; else UINT64_MAX. */
static uint64_t gap_of_retry(const struct thread_needs *needs, const struct pearl_wakeup *wakeup)
{
    enum { WAIT_PER_GAP = 16 };
    const struct pearl_wakeup *next = wakeup + 1;
    const struct pearl_timeline *timeline = &pearl_location(needs->builder->trace, wakeup->location)->timeline;
    if (wakeup->key || wakeup == array_last(&needs->process->wakeups) || next->location != wakeup->location ||
        pearl_path_at(timeline, next->enter) != pearl_path_at(timeline, wakeup->enter))
        return UINT64_MAX;
    uint64_t left = pearl_time(timeline, wakeup->leave), gap = pearl_time(timeline, next->enter) - left;
    return WAIT_PER_GAP * gap <= left - pearl_time(timeline, wakeup->enter) ? gap : UINT64_MAX;
}

/* A thread may be created just to notify, as a queue's feeder is. If most of the wait was over by then, its creator is
 * the cause. */
static void blame_creator(const struct thread_needs *needs, uint64_t begin, struct pearl_endpoint *cause)
{
    const struct pearl_arrival *start = start_of(needs, cause);
    const uint64_t *signal = start ? map_find(&needs->signals, start->key) : NULL;
    if (!signal)
        return;
    struct pearl_source creation = source_at(needs, needs->process->signals.items[*signal].at);
    if (excess_u64(creation.time, begin) > excess_u64(cause->time, creation.time))
        *cause = stretch(needs, creation.id.location, creation.id.event, creation.id.event);
}

/* A run of waits that time out is one wait, as a run of polls is. Returns the last of them. */
static const struct pearl_wakeup *state_wakeup(struct thread_needs *needs, const struct pearl_wakeup *first)
{
    const struct pearl_wakeup *wakeup = first;
    uint64_t awake = 0;
    for (uint64_t gap; (gap = gap_of_retry(needs, wakeup)) != UINT64_MAX; wakeup++)
        awake += gap;
    struct pearl_endpoint waiter = stretch(needs, wakeup->location, first->enter, wakeup->leave), cause;
    const struct pearl_notification *by = find_notification(needs, wakeup->key, waiter.leave);
    struct pearl_need need =
        need_of_event(needs, by && by->kind == PEARL_UNLOCKS ? PEARL_NEED_LOCK : PEARL_NEED_WAKEUP, &waiter,
                      by ? by->at : (struct pearl_event_id){wakeup->location, wakeup->leave}, &cause);
    need.begin += awake;
    if (!by) /* it is waiting all the same, for what the trace does not show */
        need.cause = NULL;
    if (by && by->kind == PEARL_ENDS && ends_just_after(needs, &waiter, &cause))
        need.source.location = PEARL_NONE;
    if (by)
        blame_creator(needs, need.begin, &cause);
    if (by || waiter.leave - waiter.enter > needs->builder->doubts.least_ticks)
        pearl_state_need(needs->builder, &need);
    return wakeup;
}

static void state_wakeups(struct thread_needs *needs)
{
    for (uint32_t i = 0; i < needs->process->notifications.count; i++)
        array_push(&needs->notifications, i);
    stable_sort_array(&needs->notifications, notification_time, needs);
    stable_sort_array(&needs->notifications, notification_key, needs);
    for (size_t next = 0; next < needs->process->wakeups.count;)
        next = (size_t)(state_wakeup(needs, &needs->process->wakeups.items[next]) + 1 - needs->process->wakeups.items);
    array_free(&needs->notifications);
}

void pearl_state_threads(struct pearl_builder *builder)
{
    ARRAY_EACH (process, &builder->trace->processes) {
        struct thread_needs needs = {.builder = builder, .process = process};
        ARRAY_EACH (team, &process->teams)
            if (team->forker != PEARL_NONE)
                state_fork_and_join(&needs, team);
        pearl_match_barriers(builder->trace, process, on_barrier, &needs);
        index_tasks(&needs);
        state_arrivals(&needs);
        state_wakeups(&needs);
        array_free(&needs.sources);
        array_free(&needs.by_end);
        array_free(&needs.by_parent);
        map_free(&needs.signals);
        map_free(&needs.tasks);
        map_free(&needs.awaited);
        array_free(&needs.starts);
    }
}
