#include "analyzer/causes/critical_path.h"
#include "common/sort.h"

#include "analyzer/causes/gallop.h"
#include "analyzer/causes/profile.h"

/* Where the walk stands: on a location at `enter_event`, with the wait before that, whose edge rank `slice` has. */
struct path_position {
    uint32_t location, enter_event;
    uint32_t wait; /* or PEARL_NONE */
    int slice;
};

/* The waits of one location within this rank's slice, each as the position that it leads to. */
struct slice_waits {
    uint32_t first_wait;
    ARRAY(struct path_position) onward;
};

struct path_location {
    int *slices;    /* per wait */
    uint32_t guess; /* the answer to the last query */
};

struct path_walk {
    const struct pearl_trace *trace;
    const struct ana_waits *waits;
    struct ana_values *values;
    struct exchange exchange;
    struct path_location *locations;
    ARRAY(struct slice_waits) in_slice;
    struct map slice_indices; /* from a location to its index in `in_slice` */
    struct ana_profile work;
    struct ana_critical_path parts;
    struct path_position next; /* if this rank must go on from there */
    uint32_t range_handler, query_handler, edge_handler, step_handler, segment_handler;
    uint64_t *avoided; /* a bit per process */
};

/* Tells a slice's rank which waits of a location lie in the slice. */
struct wait_range {
    uint32_t location, first, end;
};

/* Asks the cause's rank for the position that a wait leads to. */
struct cause_query {
    struct pearl_event_id cause;
    uint32_t cause_enter_event;
    struct path_position from; /* of the wait; its location is PEARL_NONE for the start of the walk */
};

struct path_edge {
    struct path_position from, to;
};

static struct path_location *state_of(const struct path_walk *walk, uint32_t location)
{
    return &walk->locations[location - walk->trace->first_location];
}

static int slice_of(const struct pearl_trace *trace, const struct ana_location_waits *location, uint32_t wait)
{
    uint64_t time = pearl_time(&location->trace->timeline, location->waits.items[wait].event);
    int ranks = trace->world->size;
    return (int)min_u64((uint64_t)((double)time / (double)(trace->length + 1) * ranks), (uint64_t)ranks - 1);
}

static void on_range(void *context, const void *payload)
{
    struct path_walk *walk = context;
    const struct wait_range *range = payload;
    struct slice_waits waits = {.first_wait = range->first};
    array_reserve(&waits.onward, range->end - range->first);
    waits.onward.count = range->end - range->first;
    for (size_t i = 0; i < waits.onward.count; i++)
        waits.onward.items[i].location = PEARL_NONE;
    *map_at(&walk->slice_indices, range->location) = walk->in_slice.count;
    array_push(&walk->in_slice, waits);
}

/* Where a wait of this rank's slice leads to. */
static struct path_position *onward_from(const struct path_walk *walk, struct path_position from)
{
    const struct slice_waits *waits = &walk->in_slice.items[*map_find(&walk->slice_indices, from.location)];
    return &waits->onward.items[from.wait - waits->first_wait];
}

static void on_query(void *context, const void *payload)
{
    struct path_walk *walk = context;
    const struct cause_query *query = payload;
    const struct ana_location_waits *location = ana_waits_at(walk->waits, query->cause.location);
    struct path_location *state = state_of(walk, location->number);
    state->guess =
        FIRST_WHERE_NEAR(i, state->guess, location->waits.count, location->waits.items[i].event >= query->cause.event);
    struct path_position to = {location->number, query->cause_enter_event, state->guess - 1, 0};
    if (to.wait != PEARL_NONE)
        to.slice = state->slices[to.wait];
    if (query->from.location == PEARL_NONE)
        walk->next = to;
    else
        EXCHANGE_MESSAGE_ON(&walk->exchange, query->from.slice, walk->edge_handler, query->from.location,
                            struct path_edge) = (struct path_edge){query->from, to};
}

static void on_edge(void *walk, const void *payload)
{
    const struct path_edge *edge = payload;
    *onward_from(walk, edge->from) = edge->to;
}

static void on_step(void *context, const void *payload)
{
    ((struct path_walk *)context)->next = *(const struct path_position *)payload;
}

/* Adds the segment of the path that ends at a position, back to the wait before it. */
static void on_segment(void *context, const void *payload)
{
    struct path_walk *walk = context;
    const struct path_position *end = payload;
    const struct ana_location_waits *location = ana_waits_at(walk->waits, end->location);
    struct ana_interval interval = {.end_event = end->enter_event};
    if (end->wait != PEARL_NONE)
        interval = (struct ana_interval){location->waits.items[end->wait].enter_event, end->enter_event,
                                         ana_first_in_call(location, end->wait), end->wait + 1};
    struct ana_blocks unused = {0}; /* the segments do not overlap, so scanning them is linear */
    ana_work_in(location, &unused, interval, &walk->work);
    double *values = ana_column(ana_values_at(walk->values, end->location), METRIC_critical_path);
    for (size_t i = 0; i < walk->work.count; i++)
        values[walk->work.paths[i]] += (double)walk->work.ticks[walk->work.paths[i]];

    const struct pearl_timeline *timeline = &location->trace->timeline;
    const struct ana_wait *wait = end->wait == PEARL_NONE ? NULL : &location->waits.items[end->wait];
    struct ana_critical_part part = {wait ? ana_wait_begin(location, wait) + wait->ticks : pearl_time(timeline, 0),
                                     pearl_time(timeline, end->enter_event), end->location};
    if (part.begin < part.end)
        array_push(&walk->parts, part);
}

static void assign_slices(struct path_walk *walk, const struct ana_location_waits *location)
{
    int *slices = state_of(walk, location->number)->slices = xcalloc(location->waits.count, sizeof *slices);
    for (uint32_t first = 0, end = 0; first < location->waits.count; first = end) {
        int slice = slice_of(walk->trace, location, first);
        end = FIRST_WHERE(i, end, location->waits.count, slice_of(walk->trace, location, i) > slice);
        for (uint32_t wait = first; wait < end; wait++)
            slices[wait] = slice;
        EXCHANGE_MESSAGE(&walk->exchange, slice, walk->range_handler, struct wait_range) =
            (struct wait_range){location->number, first, end};
    }
}

/* No verdict counts a process that lacks events, so a path through it would hide part of the others' work. */
static uint64_t *find_avoided(const struct pearl_trace *trace)
{
    size_t count = trace->defs->processes.count, words = count / 64 + 1;
    uint64_t *bits = xcalloc(words + 1, sizeof *bits), *incomplete = &bits[words];
    ARRAY_EACH (process, &trace->processes) {
        bits[process->rank / 64] |= (uint64_t)process->is_incomplete << process->rank % 64;
        *incomplete += process->is_incomplete;
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, bits, words + 1);
    if (*incomplete == count)
        memset(bits, 0, words * sizeof *bits);
    return bits;
}

static bool may_visit(const struct path_walk *walk, uint32_t location)
{
    if (location == PEARL_NONE)
        return false;
    uint32_t process = walk->trace->defs->locations.items[location].process;
    return !(walk->avoided[process / 64] >> process % 64 & 1);
}

static void send_query(struct path_walk *walk, struct cause_query query)
{
    PEARL_SEND_TO_LOCATION(&walk->exchange, walk->trace, query.cause.location, walk->query_handler,
                           struct cause_query) = query;
}

static void query_cause(void *walk, const struct ana_location_waits *location, uint32_t index)
{
    const struct ana_wait *wait = &location->waits.items[index];
    struct path_position from = {location->number, 0, index, state_of(walk, location->number)->slices[index]};
    if (may_visit(walk, wait->cause_location))
        send_query(walk,
                   (struct cause_query){{wait->cause_location, wait->cause_event}, wait->cause_enter_event, from});
    else if (!(wait->flags & ANA_WAIT_STARTS_PATH))
        send_query(walk, (struct cause_query){{location->number, wait->event}, wait->enter_event, from});
}

/* Without a complete MPI_Finalize, the walk starts on the last master thread to end or hang. */
static void query_start(struct path_walk *walk, struct pearl_event_id start)
{
    const struct pearl_trace *trace = walk->trace;
    uint64_t latest = may_visit(walk, start.location) ? UINT64_MAX : 0;
    ARRAY_EACH (process, &trace->processes) {
        const struct pearl_location *master = pearl_location(trace, process->first_location);
        uint32_t count = pearl_event_count(&master->timeline);
        uint32_t last = master->unfinished.count ? master->unfinished.items->enter : count - 1;
        if (count && may_visit(walk, process->first_location) && pearl_time(&master->timeline, last) + 1 > latest) {
            latest = pearl_time(&master->timeline, last) + 1;
            start = (struct pearl_event_id){process->first_location, count - 1};
        }
    }
    uint64_t latest_of_all = latest;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &latest_of_all, 1);
    uint64_t first = latest == latest_of_all ? start.location : PEARL_NONE;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &first, 1);
    if (latest && latest == latest_of_all && first == start.location)
        send_query(walk, (struct cause_query){start, start.event, {.location = PEARL_NONE}});
}

/* Each wait is passed at most once, so that skewed clocks cannot send the walk in circles. */
static void walk_slice(struct path_walk *walk)
{
    struct path_position at = walk->next;
    walk->next.location = PEARL_NONE;
    while (at.location != PEARL_NONE) {
        if (at.wait != PEARL_NONE && at.slice != walk->trace->world->rank) {
            EXCHANGE_MESSAGE(&walk->exchange, at.slice, walk->step_handler, struct path_position) = at;
            return;
        }
        PEARL_SEND_TO_LOCATION(&walk->exchange, walk->trace, at.location, walk->segment_handler, struct path_position) =
            at;
        if (at.wait == PEARL_NONE)
            return;
        struct path_position *onward = onward_from(walk, at);
        at = *onward;
        onward->location = PEARL_NONE;
        exchange_progress(&walk->exchange);
    }
}

static uint64_t begin_key(const void *part, const void *unused)
{
    (void)unused;
    return ((const struct ana_critical_part *)part)->begin;
}

static uint64_t location_key(const void *part, const void *unused)
{
    (void)unused;
    return ((const struct ana_critical_part *)part)->location;
}

/* The walk has gone backwards, so in reverse they are nearly in order. */
static void sort_parts(struct ana_critical_path *parts)
{
    for (size_t i = 0, k = parts->count; i + 1 < k--; i++) {
        struct ana_critical_part held = parts->items[i];
        parts->items[i] = parts->items[k];
        parts->items[k] = held;
    }
    stable_sort_array(parts, begin_key, NULL);
    stable_sort_array(parts, location_key, NULL);
}

struct ana_critical_path ana_follow_critical_path(const struct pearl_trace *trace, const struct ana_waits *waits,
                                                  struct pearl_event_id last_finalize, struct ana_values *values)
{
    struct path_walk walk = {.trace = trace,
                             .waits = waits,
                             .values = values,
                             .locations = xcalloc(trace->locations.count, sizeof *walk.locations),
                             .next.location = PEARL_NONE,
                             .avoided = find_avoided(trace)};
    struct exchange *exchange = &walk.exchange;
    ana_profile_open(&walk.work, pearl_most_paths(trace));
    exchange_open(exchange, trace->world);
    walk.range_handler = exchange_add_handler(exchange, on_range, &walk);
    walk.query_handler = exchange_add_handler(exchange, on_query, &walk);
    walk.edge_handler = exchange_add_handler(exchange, on_edge, &walk);
    walk.step_handler = exchange_add_handler(exchange, on_step, &walk);
    walk.segment_handler = exchange_add_handler(exchange, on_segment, &walk);
    ARRAY_EACH (location, &waits->locations)
        assign_slices(&walk, location);
    exchange_finish(exchange);
    query_start(&walk, last_finalize);
    ana_visit_waits(waits, exchange, ANA_FORWARDS, query_cause, &walk);
    for (uint64_t walking = 1; walking;) {
        exchange_finish(exchange);
        walking = walk.next.location != PEARL_NONE;
        communicator_reduce_u64(trace->world, REDUCE_MAX, &walking, 1);
        walk_slice(&walk);
    }
    ARRAY_EACH (each, &walk.in_slice)
        array_free(&each->onward);
    for (size_t i = 0; i < trace->locations.count; i++)
        free(walk.locations[i].slices);
    array_free(&walk.in_slice);
    map_free(&walk.slice_indices);
    exchange_close(exchange);
    ana_profile_close(&walk.work);
    free(walk.avoided);
    free(walk.locations);
    sort_parts(&walk.parts);
    return walk.parts;
}
