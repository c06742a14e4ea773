#include "pearl/clocks.h"

#include "common/sort.h"
#include "pearl/amortisation.h"

#include <math.h>

#define CLOCK_RATE 0.99999 /* at which a location that was moved forward returns to its own clock */
#define SMALLEST_STEP_SECONDS 1e-9
#define MPI_LATENCY_SECONDS 1e-6
#define THREAD_LATENCY_SECONDS 1e-8
#define LAST_RESORT (UINT64_C(1) << 62) /* later than any time */

/* Each edge is kept at both ends. Location numbers past the last one stand for the analyzer's ranks, and their
 * events are that rank's hubs. */
struct clock_edge {
    uint32_t event; /* of the end at which the edge is kept */
    struct pearl_event_id other;
    uint32_t latency : 31;
    uint32_t is_inferred : 1; /* from timestamps, so wrong clocks may have suggested it */
};
typedef ARRAY(struct clock_edge) clock_edge_array;

/* How early an event may be, by the edges into it; `missing` of them have not been replayed yet. */
struct earliest_time {
    uint64_t time;
    uint32_t missing;
};

struct location_clock {
    clock_edge_array in, out;
    ARRAY(struct earliest_time) bounds; /* of the events with edges in, or of all hubs */
    pearl_limit_array limits;           /* of the events with edges out */
    pearl_jump_array jumps;
    uint32_t next_event, next_in, next_out;
    uint64_t previous; /* the recorded time of the last corrected event */
    double lead;       /* of the corrected clock at that event */
};

struct clock_correction {
    struct pearl_trace *trace;
    struct exchange exchange;
    struct location_clock *clocks; /* per location */
    struct location_clock hubs;
    uint32_t *hub_outs; /* per hub: its edges out that have not reported back */
    uint64_t *hub_limits;
    uint32_t hub_count, hub_location;
    uint32_t step, mpi_latency, thread_latency;
    uint32_t edge_handler, time_handler, limit_handler;
};

struct constraint_payload {
    struct clock_edge edge;
    uint32_t location;
    bool incoming;
};

struct time_payload {
    uint64_t time;
    struct pearl_event_id at;
};

static int owner_of(const struct clock_correction *correction, uint32_t location)
{
    size_t locations = correction->trace->defs->locations.count;
    return location < locations ? pearl_location_owner(correction->trace, location) : (int)(location - locations);
}

static struct location_clock *clock_of(struct clock_correction *correction, uint32_t location)
{
    return location == correction->hub_location ? &correction->hubs
                                                : &correction->clocks[location - correction->trace->first_location];
}

static void on_edge(void *context, const void *bytes)
{
    const struct constraint_payload *payload = bytes;
    struct location_clock *clock = clock_of(context, payload->location);
    clock_edge_array *edges = payload->incoming ? &clock->in : &clock->out;
    *array_add(edges) = payload->edge;
}

static void add_edge(struct clock_correction *correction, struct pearl_event_id from, struct pearl_event_id to,
                     uint32_t latency, bool is_inferred)
{
    EXCHANGE_MESSAGE(&correction->exchange, owner_of(correction, from.location), correction->edge_handler,
                     struct constraint_payload) =
        (struct constraint_payload){{from.event, to, latency, is_inferred}, from.location, false};
    EXCHANGE_MESSAGE(&correction->exchange, owner_of(correction, to.location), correction->edge_handler,
                     struct constraint_payload) =
        (struct constraint_payload){{to.event, from, latency, is_inferred}, to.location, true};
}

static struct pearl_event_id vertex_of(const struct clock_correction *correction, struct pearl_event_id id)
{
    const struct pearl_trace *trace = correction->trace;
    if (!(id.event & PEARL_HUB))
        return id;
    return (struct pearl_event_id){(uint32_t)trace->defs->locations.count +
                                       (uint32_t)pearl_location_owner(trace, id.location),
                                   id.event & ~PEARL_HUB};
}

/* Takes the graph's edges. */
static void connect(struct clock_correction *correction, struct pearl_graph *graph)
{
    for (uint32_t i = 0; i < graph->locations.count; i++) {
        ARRAY_EACH (edge, &graph->locations.items[i].edges) {
            add_edge(correction, vertex_of(correction, edge->source),
                     (struct pearl_event_id){correction->trace->first_location + i, edge->at},
                     pearl_need_is_among_threads(edge->kind) ? correction->thread_latency : correction->mpi_latency,
                     edge->kind == PEARL_NEED_WINDOW_LOCK || edge->kind == PEARL_NEED_POST);
            exchange_progress(&correction->exchange);
        }
        array_free(&graph->locations.items[i].edges);
    }
    ARRAY_EACH (edge, &graph->of_hubs.edges) {
        add_edge(correction, vertex_of(correction, edge->source),
                 (struct pearl_event_id){correction->hub_location, edge->at & ~PEARL_HUB}, 0, false);
        exchange_progress(&correction->exchange);
    }
    exchange_finish(&correction->exchange);
}

static size_t first_edge_at(const clock_edge_array *edges, uint32_t event)
{
    return FIRST_WHERE(i, 0, edges->count, edges->items[i].event >= event);
}

static uint64_t edge_key(const void *edge, const void *unused)
{
    (void)unused;
    return ((const struct clock_edge *)edge)->event;
}

/* Sorts the edges by event. An event's bound or limit has the index of its first edge. */
static void index_edges(struct location_clock *clock)
{
    stable_sort_array(&clock->in, edge_key, NULL);
    stable_sort_array(&clock->out, edge_key, NULL);
    array_extend(&clock->bounds, clock->in.count);
    for (size_t i = 0, first = 0; i < clock->in.count; i++) {
        first = clock->in.items[i].event == clock->in.items[first].event ? first : i;
        clock->bounds.items[first].missing++;
    }
    ARRAY_EACH (edge, &clock->out)
        array_push(&clock->limits, (struct pearl_limit){UINT64_MAX, edge->event});
}

static void send_time(struct clock_correction *correction, uint32_t handler, struct pearl_event_id at, uint64_t time)
{
    EXCHANGE_MESSAGE(&correction->exchange, owner_of(correction, at.location), handler, struct time_payload) =
        (struct time_payload){time, at};
}

static void advance(struct clock_correction *correction, uint32_t location)
{
    struct location_clock *clock = clock_of(correction, location);
    struct pearl_timeline *timeline = &pearl_location(correction->trace, location)->timeline;
    for (; clock->next_event < pearl_event_count(timeline); clock->next_event++) {
        uint32_t event = clock->next_event;
        uint64_t earliest = 0;
        for (; clock->next_in < clock->in.count && clock->in.items[clock->next_in].event == event; clock->next_in++) {
            if (clock->bounds.items[clock->next_in].missing)
                return;
            earliest = max_u64(earliest, clock->bounds.items[clock->next_in].time);
        }
        uint64_t recorded = pearl_time(timeline, event);
        clock->lead = fmax(0, clock->lead - (1 - CLOCK_RATE) * (double)(recorded - clock->previous));
        uint64_t time =
            max_u64(recorded + (uint64_t)clock->lead, event ? pearl_time(timeline, event - 1) + correction->step : 0);
        if (earliest > time)
            array_push(&clock->jumps, (struct pearl_jump){time, earliest - time, event});
        time = max_u64(time, earliest);
        clock->lead = fmax(clock->lead, (double)(time - recorded));
        clock->previous = recorded;
        pearl_set_time(timeline, event, time);
        for (; clock->next_out < clock->out.count && clock->out.items[clock->next_out].event == event;
             clock->next_out++)
            send_time(correction, correction->time_handler, clock->out.items[clock->next_out].other,
                      time + clock->out.items[clock->next_out].latency);
    }
}

static void forward_from_hub(struct clock_correction *correction, uint32_t hub, uint64_t time)
{
    const clock_edge_array *out = &correction->hubs.out;
    for (size_t i = first_edge_at(out, hub); i < out->count && out->items[i].event == hub; i++)
        send_time(correction, correction->time_handler, out->items[i].other, time + out->items[i].latency);
}

static void on_time(void *context, const void *bytes)
{
    struct clock_correction *correction = context;
    const struct time_payload *payload = bytes;
    struct location_clock *clock = clock_of(correction, payload->at.location);
    struct earliest_time *bound = &clock->bounds.items[first_edge_at(&clock->in, payload->at.event)];
    bound->time = max_u64(bound->time, payload->time);
    if (!bound->missing || --bound->missing)
        return;
    if (clock == &correction->hubs)
        forward_from_hub(correction, payload->at.event, bound->time);
    else
        advance(correction, payload->at.location);
}

static bool has_only_inferred_edges(const struct location_clock *clock)
{
    for (size_t i = clock->next_in; i < clock->in.count && clock->in.items[i].event == clock->next_event; i++)
        if (!clock->in.items[i].is_inferred)
            return false;
    return true;
}

/* Only wrongly matched records, or needs that wrong clocks have suggested, can make the edges form a cycle. The
 * earliest blocked event then goes ahead, if possible one that breaks no certain need by that. */
static bool break_cycle(struct clock_correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    uint64_t earliest = UINT64_MAX;
    uint32_t blocked = PEARL_NONE;
    for (uint32_t i = 0; i < trace->locations.count; i++) {
        const struct pearl_timeline *timeline = &trace->locations.items[i].timeline;
        uint32_t event = correction->clocks[i].next_event;
        if (event == pearl_event_count(timeline))
            continue;
        uint64_t turn =
            pearl_time(timeline, event) + (has_only_inferred_edges(&correction->clocks[i]) ? 0 : LAST_RESORT);
        if (turn < earliest) {
            earliest = turn;
            blocked = trace->first_location + i;
        }
    }
    uint64_t earliest_of_all = earliest;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &earliest_of_all, 1);
    uint64_t chosen = earliest == earliest_of_all ? blocked : PEARL_NONE;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &chosen, 1);
    if (chosen != PEARL_NONE && chosen == blocked) {
        struct location_clock *clock = clock_of(correction, blocked);
        clock->bounds.items[clock->next_in].missing = 0;
        advance(correction, blocked);
    }
    return chosen != PEARL_NONE;
}

static void backward_from_hub(struct clock_correction *correction, uint32_t hub)
{
    const clock_edge_array *in = &correction->hubs.in;
    for (size_t i = first_edge_at(in, hub); i < in->count && in->items[i].event == hub; i++)
        send_time(correction, correction->limit_handler, in->items[i].other, correction->hub_limits[hub]);
}

static void on_limit(void *context, const void *bytes)
{
    struct clock_correction *correction = context;
    const struct time_payload *payload = bytes;
    struct location_clock *clock = clock_of(correction, payload->at.location);
    uint32_t event = payload->at.event;
    uint64_t *limit = clock == &correction->hubs ? &correction->hub_limits[event]
                                                 : &clock->limits.items[first_edge_at(&clock->out, event)].time;
    *limit = min_u64(*limit, payload->time);
    if (clock == &correction->hubs && --correction->hub_outs[event] == 0)
        backward_from_hub(correction, event);
}

static void forward_pass(struct clock_correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    for (uint32_t i = 0; i < trace->locations.count; i++)
        advance(correction, trace->first_location + i);
    do
        exchange_finish(&correction->exchange);
    while (break_cycle(correction));
}

static void backward_pass(struct clock_correction *correction)
{
    const struct pearl_trace *trace = correction->trace;
    correction->hub_outs = xcalloc(correction->hub_count, sizeof *correction->hub_outs);
    correction->hub_limits = xcalloc(correction->hub_count, sizeof *correction->hub_limits);
    ARRAY_EACH (edge, &correction->hubs.out)
        correction->hub_outs[edge->event]++;
    for (uint32_t hub = 0; hub < correction->hub_count; hub++) {
        correction->hub_limits[hub] = UINT64_MAX;
        if (!correction->hub_outs[hub])
            backward_from_hub(correction, hub);
    }
    for (uint32_t i = 0; i < trace->locations.count; i++)
        ARRAY_EACH (edge, &correction->clocks[i].in) {
            send_time(correction, correction->limit_handler, edge->other,
                      excess_u64(pearl_time(&trace->locations.items[i].timeline, edge->event), edge->latency));
            exchange_progress(&correction->exchange);
        }
    exchange_finish(&correction->exchange);
    for (uint32_t i = 0; i < trace->locations.count; i++)
        pearl_amortise_jumps(&trace->locations.items[i].timeline, &correction->clocks[i].jumps,
                             &correction->clocks[i].limits);
    free(correction->hub_outs);
    free(correction->hub_limits);
}

static void free_clock(struct location_clock *clock)
{
    array_free(&clock->in);
    array_free(&clock->out);
    array_free(&clock->bounds);
    array_free(&clock->limits);
    array_free(&clock->jumps);
}

static uint32_t ticks_of(const struct pearl_defs *defs, double seconds)
{
    return (uint32_t)fmin(round(seconds * (double)defs->ticks_per_second), INT32_MAX);
}

void pearl_correct_clocks(struct pearl_graph *graph)
{
    struct pearl_trace *trace = graph->trace;
    struct clock_correction correction = {.trace = trace,
                                          .clocks = xcalloc(trace->locations.count, sizeof *correction.clocks),
                                          .hub_count = (uint32_t)graph->hubs.count,
                                          .hub_location =
                                              (uint32_t)trace->defs->locations.count + (uint32_t)trace->world->rank,
                                          .step = ticks_of(trace->defs, SMALLEST_STEP_SECONDS),
                                          .mpi_latency = ticks_of(trace->defs, MPI_LATENCY_SECONDS),
                                          .thread_latency = ticks_of(trace->defs, THREAD_LATENCY_SECONDS)};
    exchange_open(&correction.exchange, trace->world);
    correction.edge_handler = exchange_add_handler(&correction.exchange, on_edge, &correction);
    correction.time_handler = exchange_add_handler(&correction.exchange, on_time, &correction);
    correction.limit_handler = exchange_add_handler(&correction.exchange, on_limit, &correction);
    connect(&correction, graph);
    index_edges(&correction.hubs);
    for (size_t i = 0; i < trace->locations.count; i++)
        index_edges(&correction.clocks[i]);
    forward_pass(&correction);
    backward_pass(&correction);
    pearl_trace_update_times(trace);

    free_clock(&correction.hubs);
    for (size_t i = 0; i < trace->locations.count; i++)
        free_clock(&correction.clocks[i]);
    free(correction.clocks);
    exchange_close(&correction.exchange);
}
