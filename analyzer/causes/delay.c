#include "analyzer/causes/delay.h"

#include "analyzer/causes/gallop.h"
#include "analyzer/causes/intervals.h"
#include "analyzer/causes/profile.h"
#include "analyzer/causes/segment_tree.h"
#include "pearl/scale.h"

#include <math.h>

/* Each cost keeps its origin, so that it reaches the report by kind and by the waiting call path at the end of its
 * chain. An origin is the index of a followed waiting call path, or ANA_FOLLOWED_PATHS plus a delay kind. */
enum { ORIGINS = ANA_FOLLOWED_PATHS + DELAY_KIND_COUNT };

/* A cost below this part of a tick keeps only its kind as its origin, so that the origins stay few. */
#define NEGLIGIBLE_TICKS 1e-3

struct delay_location {
    struct ana_segment_tree tree; /* first, so that on_release finds the rest */
    const struct ana_location_waits *location;
    struct ana_location_values *values;
    const ana_sync_point_array *points;
    struct ana_intervals intervals;
    struct ana_blocks blocks;
    bool *requested;          /* per wait: it has been released, and sent to its cause if it has one */
    uint32_t unrequested_end; /* all waits from here on have been requested */
    uint32_t last_point;      /* where the last search ended */
};

struct delay_analysis {
    const struct pearl_trace *trace;
    const struct ana_patterns *patterns;
    struct ana_delay_costs result;
    struct exchange exchange;
    struct delay_location *locations;
    struct map waiting_paths; /* from (pattern, path) to the index in the ranking */
    struct map links;         /* to the index in the result */
    enum delay_kind kinds[ORIGINS];
    struct ana_profile work;
    int64_t *waiters_work, *waiters_regions; /* the first by the paths of the whole trace; zero between uses */
    struct ana_propagated_cost *passed;
    struct ana_cost_pool pool;
    uint32_t request_handler, reply_handler;
};

/* Asks the cause's location to explain a wait. It is followed by the waiter's work (struct ana_path_ticks), and then
 * by the costs that were propagated to the wait (struct origin_cost). */
struct delay_request {
    uint64_t ticks;
    uint32_t cause_location, cause_event, waiter, enter_event;
    uint32_t waiting_path, kind;
    uint32_t work_count;
    uint16_t cost_count;
    bool is_among_posix_threads;
};

struct origin_cost {
    double ticks;
    uint32_t origin;
};

struct delay_reply {
    double indirect, unattributed;
    uint32_t waiter, enter_event, kind;
};

static struct delay_location *location_of(const struct delay_analysis *delays, uint32_t location)
{
    return &delays->locations[location - delays->trace->first_location];
}

static struct ana_interval interval_before(const struct delay_location *at, uint32_t since, uint32_t enter_event,
                                           uint32_t end_wait)
{
    if (since == PEARL_NONE)
        return (struct ana_interval){0, enter_event, 0, end_wait};
    const struct ana_sync_point *start = &at->points->items[since];
    uint32_t first_wait = at->intervals.of_point[since].waits_before;
    while (first_wait < end_wait && at->location->waits.items[first_wait].event == start->event)
        first_wait++;
    return (struct ana_interval){start->enter_event, enter_event, first_wait, end_wait};
}

/* Leaves the work in delays->work and returns the waiting. The synchronisation that opens the interval is no work. */
static uint64_t measure(struct delay_analysis *delays, struct delay_location *at, uint32_t since,
                        struct ana_interval interval)
{
    uint64_t waiting = ana_comparable_work_in(at->location, &at->blocks, interval, &delays->work);
    for (size_t i = 0; at->location->trace->scales && i < delays->work.count; i++)
        if (pearl_is_set_apart(at->location->trace, delays->work.paths[i]))
            delays->work.ticks[delays->work.paths[i]] = 0;
    if (since == PEARL_NONE)
        return waiting;
    const struct ana_sync_point *start = &at->points->items[since];
    const struct pearl_timeline *timeline = &at->location->trace->timeline;
    uint32_t path = pearl_path_at(timeline, start->enter_event);
    if (path != PEARL_NO_PATH) {
        ana_profile_add(&delays->work, path, (int64_t)(pearl_time(timeline, start->enter_event) - start->resume));
        if (delays->work.ticks[path] < 0)
            delays->work.ticks[path] = 0;
    }
    return waiting;
}

static void add_unattributed(struct delay_analysis *delays, struct ana_location_values *location, uint32_t enter_event,
                             double ticks)
{
    ana_add(location, METRIC_delay_unattributed, enter_event, ticks);
    delays->result.unattributed += ticks;
}

static double total_rate(const struct ana_propagated_cost *propagated)
{
    double total = 0;
    for (uint32_t i = 0; propagated && i < propagated->count; i++)
        total += propagated->rates[i].rate;
    return total;
}

static uint32_t propagated_ticks(const struct delay_analysis *delays, const struct ana_wait *wait,
                                 const struct ana_propagated_cost *propagated, struct origin_cost *costs)
{
    double by_kind[DELAY_KIND_COUNT] = {0};
    uint32_t count = 0;
    for (const struct ana_cost_rate *each = propagated->rates; each < propagated->rates + propagated->count; each++) {
        double cost = each->rate * (double)wait->ticks;
        /* Scalasca drops the costs that are propagated to MPI_Finalize, so its kinds must not get them. */
        if (wait->pattern == METRIC_mpi_finalize_wait)
            by_kind[DELAY_OTHER] += cost;
        else if (each->origin >= ANA_FOLLOWED_PATHS || cost < NEGLIGIBLE_TICKS)
            by_kind[delays->kinds[each->origin]] += cost;
        else
            costs[count++] = (struct origin_cost){cost, each->origin};
    }
    for (uint32_t kind = 0; kind < DELAY_KIND_COUNT; kind++)
        if (by_kind[kind] > 0)
            costs[count++] = (struct origin_cost){by_kind[kind], ANA_FOLLOWED_PATHS + kind};
    return count;
}

static struct ana_delay_link *link_of(struct delay_analysis *delays, const struct pearl_process *process,
                                      uint32_t waiting_path, uint32_t path)
{
    uint64_t key = pearl_pair(process->rank, waiting_path << PEARL_PATH_BITS | path);
    const uint64_t *number = map_find(&delays->links, key);
    if (number)
        return &delays->result.links.items[*number];
    *map_at(&delays->links, key) = delays->result.links.count;
    array_push(&delays->result.links, (struct ana_delay_link){.waiting_path = waiting_path,
                                                              .path = process->global_path[path],
                                                              .process = process->rank});
    return array_last(&delays->result.links);
}

enum cost_term { SHORT_TERM, LONG_TERM };

static void charge_work(struct delay_analysis *delays, struct ana_location_values *location, enum cost_term term,
                        enum delay_kind kind, uint32_t waiting_path, double rate)
{
    const struct ana_profile *work = &delays->work;
    double *values =
        ana_column(location, term == LONG_TERM ? delay_metrics[kind].long_term : delay_metrics[kind].short_term);
    for (size_t i = 0; i < work->count; i++) {
        uint32_t path = work->paths[i];
        if (!work->ticks[path])
            continue;
        double cost = rate * (double)work->ticks[path];
        values[path] += cost;
        if (waiting_path == PEARL_NONE)
            continue;
        struct ana_delay_link *link = link_of(delays, location->trace->process, waiting_path, path);
        link->ticks += cost;
        link->direct += term == SHORT_TERM ? cost : 0;
    }
}

/* Its index in the ranking, or PEARL_NONE. */
static uint32_t waiting_path_of(const struct delay_analysis *delays, const struct ana_location_waits *location,
                                const struct ana_wait *wait)
{
    uint32_t path = location->trace->process->global_path[pearl_path_at(&location->trace->timeline, wait->enter_event)];
    const uint64_t *index = map_find(&delays->waiting_paths, pearl_pair(wait->pattern, path));
    return index ? (uint32_t)*index : PEARL_NONE;
}

/* Whoever waited for this thread meanwhile has taken the operations as its work, so no cost is passed on. */
static void charge_operations(struct delay_analysis *delays, struct delay_location *at, uint32_t index)
{
    const struct ana_location_waits *location = at->location;
    ana_profile_clear(&delays->work);
    for (size_t i = location->first_awaited[index]; i < location->first_awaited[index + 1]; i++)
        ana_profile_add(&delays->work, location->awaited.items[i].path, location->awaited.items[i].ticks);
    charge_work(delays, at->values, SHORT_TERM, DELAY_DEVICE,
                waiting_path_of(delays, location, &location->waits.items[index]), 1);
}

static void send_request(struct delay_analysis *delays, struct delay_location *at, uint32_t index,
                         const struct ana_propagated_cost *propagated)
{
    const struct ana_location_waits *location = at->location;
    const struct ana_wait *wait = &location->waits.items[index];
    const uint32_t *global_path = location->trace->process->global_path;
    uint32_t earlier = index;
    while (earlier && location->waits.items[earlier - 1].event == wait->event)
        earlier--;
    uint32_t since = at->intervals.wait_since[index];
    measure(delays, at, since, interval_before(at, since, wait->enter_event, earlier));
    struct origin_cost costs[ORIGINS];
    uint32_t cost_count = propagated ? propagated_ticks(delays, wait, propagated, costs) : 0;
    const struct ana_profile *work = &delays->work;
    /* Requests need no order, so those on a long timeline are delivered part by part, the latest first. */
    uint32_t topic = wait->cause_location - wait->cause_event / 1024;
    struct delay_request *request = exchange_reserve_on(
        &delays->exchange, pearl_location_owner(delays->trace, wait->cause_location), delays->request_handler, topic,
        sizeof *request + work->count * sizeof(struct ana_path_ticks) + cost_count * sizeof *costs);
    *request = (struct delay_request){wait->ticks,
                                      wait->cause_location,
                                      wait->cause_event,
                                      location->number,
                                      wait->enter_event,
                                      waiting_path_of(delays, location, wait),
                                      delays->patterns->all[wait->pattern].delay,
                                      (uint32_t)work->count,
                                      (uint16_t)cost_count,
                                      region_model(pearl_kind_at(delays->trace, location->trace, wait->enter_event)) ==
                                          MODEL_PTHREAD};
    struct ana_path_ticks *work_done = (struct ana_path_ticks *)(request + 1);
    for (size_t i = 0; i < work->count; i++)
        work_done[i] = (struct ana_path_ticks){work->ticks[work->paths[i]], global_path[work->paths[i]]};
    memcpy(work_done + work->count, costs, cost_count * sizeof *costs);
}

static void on_release(void *context, struct ana_segment_tree *tree, uint32_t index,
                       const struct ana_propagated_cost *propagated)
{
    struct delay_analysis *delays = context;
    struct delay_location *at = (struct delay_location *)tree;
    const struct ana_wait *wait = &at->location->waits.items[index];
    bool requested = at->requested[index];
    at->requested[index] = true;
    if (wait->pattern == METRIC_gpu_wait && !requested)
        charge_operations(delays, at, index);
    if (!wait->ticks || wait->pattern == METRIC_gpu_wait)
        return;
    double ticks = (double)wait->ticks;
    if (propagated && (wait->pattern == METRIC_mpi_latesender || wait->pattern == METRIC_mpi_latereceiver))
        ana_add(at->values,
                wait->pattern == METRIC_mpi_latesender ? METRIC_mpi_wait_propagating_ls
                                                       : METRIC_mpi_wait_propagating_lr,
                wait->enter_event, propagated->propagating * ticks);
    if (requested || wait->cause_location == PEARL_NONE)
        add_unattributed(delays, at->values, wait->enter_event, ticks * (total_rate(propagated) + !requested));
    else
        send_request(delays, at, index, propagated);
}

/* The index of the cause's synchronisation point. */
static uint32_t find_cause(struct delay_location *at, const struct delay_request *request)
{
    const struct ana_sync_point *points = at->points->items;
    uint64_t wanted = pearl_pair(request->cause_event, request->waiter);
    uint32_t found =
        FIRST_WHERE_NEAR(i, at->last_point, at->points->count, pearl_pair(points[i].event, points[i].peer) >= wanted);
    while (!(points[found].flags & ANA_POINT_CAUSE))
        found++;
    return at->last_point = found;
}

/* Takes the same time off the work and off `of_waiter`, which is by call path of the whole trace or by region. */
static void cancel(struct ana_profile *work, const struct pearl_process *process, int64_t *of_waiter, bool by_region)
{
    for (const uint32_t *path = work->paths; path < work->paths + work->count; path++) {
        int64_t *left = &of_waiter[by_region ? process->tree.paths.items[*path].region : process->global_path[*path]];
        int64_t common = *left < work->ticks[*path] ? *left : work->ticks[*path];
        work->ticks[*path] -= common;
        *left -= common;
    }
}

/* Reduces delays->work to what exceeds the waiter's, and returns its sum. POSIX threads reach one function by different
 * call paths, as the first thread and those that it creates do. */
static int64_t subtract_waiter(struct delay_analysis *delays, const struct pearl_process *process,
                               const struct delay_request *request)
{
    const struct ana_path_ticks *first = (const struct ana_path_ticks *)(request + 1),
                                *end = first + request->work_count;
    const struct pearl_path *paths = delays->trace->tree.paths.items;
    struct ana_profile *work = &delays->work;
    for (const struct ana_path_ticks *done = first; done < end; done++)
        delays->waiters_work[done->path] += done->ticks;
    cancel(work, process, delays->waiters_work, false);
    if (request->is_among_posix_threads) {
        for (const struct ana_path_ticks *done = first; done < end; done++)
            delays->waiters_regions[paths[done->path].region] += delays->waiters_work[done->path];
        cancel(work, process, delays->waiters_regions, true);
        for (const struct ana_path_ticks *done = first; done < end; done++)
            delays->waiters_regions[paths[done->path].region] = 0;
    }
    for (const struct ana_path_ticks *done = first; done < end; done++)
        delays->waiters_work[done->path] = 0;
    int64_t sum = 0;
    for (size_t i = 0; i < work->count; i++)
        sum += work->ticks[work->paths[i]];
    return sum;
}

static void add_rate(struct ana_propagated_cost *propagated, struct ana_cost_rate added)
{
    uint32_t position = 0;
    while (position < propagated->count && propagated->rates[position].origin < added.origin)
        position++;
    if (position < propagated->count && propagated->rates[position].origin == added.origin) {
        propagated->rates[position].rate += added.rate;
        return;
    }
    memmove(propagated->rates + position + 1, propagated->rates + position,
            (propagated->count++ - position) * sizeof added);
    propagated->rates[position] = added;
}

static void on_request(void *context, const void *payload)
{
    struct delay_analysis *delays = context;
    const struct delay_request *request = payload;
    const struct origin_cost *costs =
        (const struct origin_cost *)((const struct ana_path_ticks *)(request + 1) + request->work_count);
    struct delay_location *at = location_of(delays, request->cause_location);
    uint32_t point = find_cause(at, request);
    const struct ana_point_interval *cause = &at->intervals.of_point[point];
    struct ana_interval interval =
        interval_before(at, cause->since, at->points->items[point].enter_event, cause->waits_before);
    double waiting = (double)measure(delays, at, cause->since, interval);
    double whole = waiting + (double)subtract_waiter(delays, at->location->trace->process, request);

    bool of_message = request->kind == DELAY_LATE_SENDER || request->kind == DELAY_LATE_RECEIVER;
    double ticks = (double)request->ticks;
    double explained = whole > 0 && !of_message ? ticks : fmin(ticks, whole);
    double fraction = whole > 0 ? explained / whole : 0;
    struct delay_reply reply = {of_message ? fraction * waiting : 0, ticks - explained, request->waiter,
                                request->enter_event, request->kind};
    struct ana_propagated_cost *passed = delays->passed;
    passed->propagating = of_message ? fraction : 0;
    passed->count = 0;
    for (const struct origin_cost *cost = costs; cost < costs + request->cost_count; cost++) {
        if (whole == 0) {
            reply.unattributed += cost->ticks;
            continue;
        }
        charge_work(delays, at->values, LONG_TERM, delays->kinds[cost->origin],
                    cost->origin < ANA_FOLLOWED_PATHS ? cost->origin : PEARL_NONE, cost->ticks / whole);
        passed->rates[passed->count++] = (struct ana_cost_rate){cost->ticks / whole, cost->origin};
    }
    charge_work(delays, at->values, SHORT_TERM, request->kind, request->waiting_path, fraction);
    if (reply.indirect > 0 || reply.unattributed > 0)
        PEARL_SEND_TO_LOCATION(&delays->exchange, delays->trace, request->waiter, delays->reply_handler,
                               struct delay_reply) = reply;
    add_rate(passed, (struct ana_cost_rate){fraction, request->waiting_path < ANA_FOLLOWED_PATHS
                                                          ? request->waiting_path
                                                          : ANA_FOLLOWED_PATHS + request->kind});
    ana_segment_tree_update(&at->tree, interval.first_wait, interval.end_wait, waiting > 0 ? passed : NULL);
}

static void on_reply(void *context, const void *payload)
{
    struct delay_analysis *delays = context;
    const struct delay_reply *reply = payload;
    struct ana_location_values *location = location_of(delays, reply->waiter)->values;
    ana_add(location,
            reply->kind == DELAY_LATE_SENDER ? METRIC_mpi_wait_indirect_latesender
                                             : METRIC_mpi_wait_indirect_latereceiver,
            reply->enter_event, reply->indirect);
    add_unattributed(delays, location, reply->enter_event, reply->unattributed);
}

/* Nothing is known of a pause, so it does not count as idle time. */
static void exclude_pauses(const struct pearl_trace *trace, const struct pearl_process *process,
                           struct ana_profile *work)
{
    for (size_t i = 0; i < work->count; i++)
        if (pearl_region_of(trace, process, work->paths[i])->properties.kind == REGION_PAUSE)
            work->ticks[work->paths[i]] = 0;
}

/* The master's serial phases keep all its workers idle. Called once to expect the updates, and once to make them. */
static void charge_idle_threads(struct delay_analysis *delays, const struct pearl_process *process, bool charging)
{
    struct delay_location *at = location_of(delays, process->first_location);
    uint32_t workers = pearl_count_workers(delays->trace, process).all;
    uint32_t last_event = (uint32_t)excess_u64(pearl_event_count(&at->location->trace->timeline), 1);
    uint32_t first = 0;
    for (size_t i = 0; workers && i <= process->members.count; i++) {
        const struct pearl_member *member = i < process->members.count ? &process->members.items[i] : NULL;
        if (member && (member->location != process->first_location || !member->outermost))
            continue;
        struct ana_interval serial = {first, member ? member->fork : last_event, ana_waits_before(at->location, first),
                                      ana_waits_before(at->location, member ? member->fork : last_event + 1)};
        first = member ? member->join : 0;
        if (!charging) {
            ana_segment_tree_expect(&at->tree, serial.first_wait, serial.end_wait);
            continue;
        }
        ana_comparable_work_in(at->location, &at->blocks, serial, &delays->work);
        exclude_pauses(delays->trace, process, &delays->work);
        charge_work(delays, at->values, SHORT_TERM, DELAY_OMP_IDLE, PEARL_NONE, workers);
        *delays->passed = (struct ana_propagated_cost){.count = 1};
        delays->passed->rates[0] = (struct ana_cost_rate){workers, ANA_FOLLOWED_PATHS + DELAY_OMP_IDLE};
        ana_segment_tree_update(&at->tree, serial.first_wait, serial.end_wait, delays->passed);
    }
}

/* Skewed clocks can make waits each other's causes. The latest then goes ahead without its propagated costs. */
static bool break_cycle(struct delay_analysis *delays)
{
    const struct pearl_trace *trace = delays->trace;
    uint64_t latest = 0;
    struct delay_location *chosen = NULL;
    for (struct delay_location *at = delays->locations; at < delays->locations + trace->locations.count; at++) {
        while (at->unrequested_end && at->requested[at->unrequested_end - 1])
            at->unrequested_end--;
        if (!at->unrequested_end)
            continue;
        uint64_t time =
            1 + pearl_time(&at->location->trace->timeline, at->location->waits.items[at->unrequested_end - 1].event);
        if (time > latest) {
            latest = time;
            chosen = at;
        }
    }
    uint64_t latest_of_all = latest;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &latest_of_all, 1);
    uint64_t location = chosen && latest == latest_of_all ? chosen->location->number : UINT64_MAX;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &location, 1);
    if (chosen && chosen->location->number == location)
        on_release(delays, &chosen->tree, chosen->unrequested_end - 1, NULL);
    return latest_of_all;
}

static void prepare(struct delay_analysis *delays, const struct ana_location_waits *location,
                    struct ana_sync_points *points, struct ana_values *values)
{
    struct delay_location *at = location_of(delays, location->number);
    uint32_t count = (uint32_t)location->waits.count;
    *at = (struct delay_location){
        .tree = {.pool = &delays->pool, .count = count, .release = on_release, .context = delays},
        .location = location,
        .values = ana_values_at(values, location->number),
        .points = ana_sync_points_at(points, location->number),
        .intervals = ana_find_intervals(delays->trace->defs, points, location),
        .requested = xcalloc(count, sizeof(bool)),
        .unrequested_end = count};
    ARRAY_EACH (point, at->points)
        if (point->flags & ANA_POINT_CAUSE) {
            const struct ana_point_interval *cause = &at->intervals.of_point[point - at->points->items];
            struct ana_interval interval = interval_before(at, cause->since, point->enter_event, cause->waits_before);
            ana_segment_tree_expect(&at->tree, interval.first_wait, interval.end_wait);
        }
    if (location->number == location->trace->process->first_location)
        charge_idle_threads(delays, location->trace->process, false);
    ana_segment_tree_seal(&at->tree);
}

static void start_wait(void *delays, const struct ana_location_waits *location, uint32_t wait)
{
    ana_segment_tree_start(&location_of(delays, location->number)->tree, wait);
}

static void number_origins(struct delay_analysis *delays, const struct ana_ranking *ranking)
{
    for (uint32_t i = 0; i < ranking->longest.count; i++) {
        const struct ana_path_statistics *waiting = &ranking->longest.items[i];
        *map_at(&delays->waiting_paths, pearl_pair(waiting->pattern, waiting->path)) = i;
        if (i < ANA_FOLLOWED_PATHS)
            delays->kinds[i] = delays->patterns->all[waiting->pattern].delay;
    }
    for (uint32_t kind = 0; kind < DELAY_KIND_COUNT; kind++)
        delays->kinds[ANA_FOLLOWED_PATHS + kind] = kind;
}

struct ana_delay_costs ana_compute_delay_costs(const struct pearl_trace *trace, const struct ana_patterns *patterns,
                                               const struct ana_waits *waits, struct ana_sync_points *points,
                                               const struct ana_ranking *ranking, struct ana_values *values)
{
    struct delay_analysis delays = {.trace = trace,
                                    .patterns = patterns,
                                    .locations = xcalloc(trace->locations.count, sizeof *delays.locations),
                                    .waiters_work = xcalloc(trace->tree.paths.count, sizeof(int64_t)),
                                    .waiters_regions = xcalloc(trace->defs->regions.count, sizeof(int64_t)),
                                    .passed = xmalloc(sizeof *delays.passed + ORIGINS * sizeof(struct ana_cost_rate))};
    ana_profile_open(&delays.work, pearl_most_paths(trace));
    exchange_open(&delays.exchange, trace->world);
    delays.request_handler = exchange_add_handler(&delays.exchange, on_request, &delays);
    delays.reply_handler = exchange_add_handler(&delays.exchange, on_reply, &delays);
    number_origins(&delays, ranking);

    ARRAY_EACH (location, &waits->locations)
        prepare(&delays, location, points, values);
    ARRAY_EACH (process, &trace->processes)
        charge_idle_threads(&delays, process, true);
    ana_visit_waits(waits, &delays.exchange, ANA_BACKWARDS, start_wait, &delays);
    do
        exchange_finish(&delays.exchange);
    while (break_cycle(&delays));
    communicator_reduce_double(trace->world, REDUCE_SUM, &delays.result.unattributed, 1);

    for (size_t i = 0; i < trace->locations.count; i++) {
        ana_segment_tree_free(&delays.locations[i].tree);
        ana_intervals_free(&delays.locations[i].intervals);
        ana_blocks_free(&delays.locations[i].blocks);
        free(delays.locations[i].requested);
    }
    exchange_close(&delays.exchange);
    ana_profile_close(&delays.work);
    map_free(&delays.waiting_paths);
    map_free(&delays.links);
    ana_cost_pool_free(&delays.pool);
    free(delays.passed);
    free(delays.waiters_work);
    free(delays.waiters_regions);
    free(delays.locations);
    return delays.result;
}

void ana_delay_costs_free(struct ana_delay_costs *costs)
{
    array_free(&costs->links);
}
