#include "common/sort.h"
#include "pearl/edges/builder.h"
#include "pearl/part.h"

struct edge_payload {
    struct pearl_edge edge;
    uint32_t location;
    uint64_t doubt;
    uint64_t polling_since;   /* if failed polls led up to the call; else UINT64_MAX */
    struct pearl_doubt shown; /* of a class that only the waiter's rank knows */
};

struct outlet_payload {
    struct pearl_outlet outlet;
    uint32_t location;
};

static uint64_t gate_key(const void *edge, const void *unused)
{
    (void)unused;
    return ((const struct pearl_edge *)edge)->since;
}

/* By location, the latest event first. */
static uint64_t source_key(const void *item, const void *unused)
{
    (void)unused;
    const struct pearl_edge *edge = item;
    return pearl_pair(edge->source.location, ~edge->source.event) << 5 | edge->kind;
}

/* Who needs an event needs all before it on that location. A scenario may take away some kinds of need, and a class
 * may turn out not to have it, so only a send implies needs of another kind. */
static bool implies(const struct pearl_edge *later, const struct pearl_edge *earlier)
{
    return !(later->source.event & PEARL_HUB) &&
           (later->kind == PEARL_NEED_SEND || (later->kind == earlier->kind && later->doubt == earlier->doubt));
}

/* Whether an edge of a gate is an exception to its class that explains nothing beyond the other needs. */
static bool is_by_chance(const struct pearl_builder *builder, uint32_t location, const struct pearl_edge *edge,
                         uint64_t ready)
{
    if (edge->doubt != PEARL_EXCEPTION)
        return false;
    const struct pearl_timeline *timeline = &pearl_location(builder->trace, location)->timeline;
    uint64_t end = pearl_time(timeline, (uint32_t)min_u64(edge->at + 1, pearl_event_count(timeline) - 1));
    return !pearl_stalls(&builder->doubts, ready, edge->time, end);
}

/* Sorts the edges, and removes those that others imply. Gates before all new edges are done already. */
static void reduce(const struct pearl_builder *builder, uint32_t location)
{
    pearl_edge_array *edges = &pearl_graph_at(builder->graph, location)->edges;
    struct pearl_edge *all = edges->items;
    size_t *reduced = &builder->reduced[location - builder->trace->first_location];
    if (*reduced == edges->count)
        return;
    stable_sort(all + *reduced, edges->count - *reduced, sizeof *all, gate_key, NULL);
    size_t kept = FIRST_WHERE(i, 0, *reduced, all[i].since >= all[*reduced].since);
    if (kept < *reduced) {
        byte_array spare = {0};
        sort_merge((struct sort_order){(char *)all, sizeof *all, gate_key, NULL}, kept, *reduced, edges->count, &spare);
        array_free(&spare);
    }
    for (size_t first = kept, end = kept; first < edges->count; first = end) {
        uint64_t ready = 0;
        for (; end < edges->count && all[end].since == all[first].since; end++)
            ready = all[end].doubt ? ready : max_u64(ready, all[end].time);
        if (end - first > 1)
            stable_sort(all + first, end - first, sizeof *all, source_key, NULL);
        for (size_t i = first, gate = kept; i < end; i++) {
            if (is_by_chance(builder, location, &all[i], ready))
                continue;
            size_t other = kept;
            while (other > gate && all[other - 1].source.location == all[i].source.location &&
                   !implies(&all[other - 1], &all[i]))
                other--;
            if (other == gate || all[other - 1].source.location != all[i].source.location)
                all[kept++] = all[i];
        }
    }
    *reduced = edges->count = kept;
}

/* A gate's edges from one source mostly come in a row, and then need no sorting to be reduced. */
static inline bool supersedes(const struct pearl_edge *later, const struct pearl_edge *earlier)
{
    return later->since == earlier->since && later->source.location == earlier->source.location &&
           later->source.event > earlier->source.event && later->doubt != PEARL_EXCEPTION && implies(later, earlier);
}

static inline __attribute__((always_inline)) void add_edge(struct pearl_builder *builder,
                                                           const struct edge_payload *payload)
{
    uint32_t doubt = payload->edge.doubt, since = payload->edge.since;
    if (payload->doubt) {
        doubt = pearl_doubt_number(&builder->doubts, payload->doubt);
        struct pearl_doubt *class = &builder->doubts.classes.items[doubt];
        class->has_held_up |= payload->shown.has_held_up;
        if ((class->is_contradicted |= payload->shown.is_contradicted))
            return;
    }
    if (payload->polling_since != UINT64_MAX)
        since = pearl_event_at(&pearl_location(builder->trace, payload->location)->timeline, payload->polling_since);
    pearl_edge_array *edges = &pearl_graph_at(builder->graph, payload->location)->edges;
    struct pearl_edge edge = {payload->edge.time, since, payload->edge.at, payload->edge.source,
                              payload->edge.kind, doubt};
    if (!builder->is_for_clocks &&
        edges->count > builder->reduced[payload->location - builder->trace->first_location]) {
        if (supersedes(array_last(edges), &edge))
            return;
        edges->count -= supersedes(&edge, array_last(edges));
    }
    if (edges->count == edges->capacity && edges->count && !builder->is_for_clocks) {
        reduce(builder, payload->location);
        array_reserve(edges, edges->count + edges->count / 8 + 1);
    }
    *array_add(edges) = edge;
}

static void on_edge(void *builder, const void *payload)
{
    add_edge(builder, payload);
}

/* Where MPI itself does not guarantee the order, or one clock has timed both, a contradiction says nothing of clocks.
 */
static bool proves_clock_error(const struct pearl_need *need)
{
    if (need->kind == PEARL_NEED_COLLECTIVE)
        return pearl_shape_orders_clocks(need->instance->shape);
    return need->kind == PEARL_NEED_SEND || need->kind == PEARL_NEED_COMPLETE || need->kind == PEARL_NEED_FORK ||
           need->kind == PEARL_NEED_JOIN || need->kind == PEARL_NEED_BARRIER;
}

static bool is_contradicted(const struct pearl_builder *builder, const struct pearl_need *need)
{
    if (need->source_time <= need->until)
        return false;
    if (builder->is_for_clocks)
        return !proves_clock_error(need);
    /* A thread may write the record of a release or a creation after the other has gone on. */
    if (pearl_need_is_among_threads(need->kind))
        return false;
    const struct pearl_defs *defs = builder->trace->defs;
    bool is_exact =
        need->doubt && pearl_host_of(defs, need->waiter->location) == pearl_host_of(defs, need->source.location);
    return is_exact || need->source_time - need->until > builder->tolerance;
}

struct pearl_doubt pearl_examine(const struct pearl_builder *builder, const struct pearl_need *need)
{
    return (struct pearl_doubt){is_contradicted(builder, need),
                                pearl_holds_up(&builder->doubts, need->begin, need->source_time, need->until)};
}

static inline __attribute__((always_inline)) void
describe_edge(struct edge_payload *payload, const struct pearl_need *need, bool is_exception, struct pearl_doubt shown)
{
    const struct pearl_endpoint *waiter = need->waiter;
    *payload = (struct edge_payload){.edge = {min_u64(need->source_time, need->until), need->since, need->at,
                                              need->source, need->kind, is_exception ? PEARL_EXCEPTION : 0},
                                     .location = waiter->location,
                                     .doubt = need->doubt >= PEARL_SHARED_DOUBTS ? need->doubt : 0,
                                     .polling_since =
                                         waiter->polling_since < waiter->enter && need->since == waiter->enter_event
                                             ? waiter->polling_since
                                             : UINT64_MAX,
                                     .shown = shown};
}

void pearl_state_need(struct pearl_builder *builder, const struct pearl_need *need)
{
    const struct pearl_trace *trace = builder->trace;
    const struct pearl_endpoint *waiter = need->waiter;
    if (pearl_is_cut_off(trace, waiter))
        return;
    bool is_program_order = need->source.location == waiter->location && !(need->source.event & PEARL_HUB);
    bool is_pair = need->doubt >= PEARL_SHARED_DOUBTS;
    if (!builder->observer->on_need(builder->observer->context, need) || need->source.location == PEARL_NONE ||
        is_program_order || (!need->doubt && is_contradicted(builder, need)))
        return;
    bool is_exception = need->doubt && !is_pair && !pearl_has_need(&builder->doubts, (uint32_t)need->doubt);
    if (is_exception && (need->source_time > need->until ||
                         !pearl_stalls(&builder->doubts, need->begin, need->source_time, need->until)))
        return;
    struct pearl_doubt shown = is_pair ? pearl_examine(builder, need) : (struct pearl_doubt){0};
    /* A struct that is built on the stack and then copied would stall the processor. */
    struct edge_payload own;
    if (waiter->location - trace->first_location < trace->locations.count) {
        describe_edge(&own, need, is_exception, shown);
        add_edge(builder, &own);
    } else {
        describe_edge(&PEARL_SEND_TO_LOCATION(builder->exchange, trace, waiter->location, builder->edge_handler,
                                              struct edge_payload),
                      need, is_exception, shown);
    }
}

void pearl_state_needs(struct pearl_builder *builder, struct pearl_need need, const struct pearl_source *sources,
                       size_t count)
{
    need.source.location = PEARL_NONE;
    if (!count)
        pearl_state_need(builder, &need);
    for (size_t i = 0; i < count; i++) {
        need.source = sources[i].id;
        need.source_time = sources[i].time;
        pearl_state_need(builder, &need);
        need.is_covered = true;
    }
}

struct pearl_source pearl_add_hub(struct pearl_builder *builder, uint32_t near, const struct pearl_source *sources,
                                  size_t count)
{
    struct pearl_graph *graph = builder->graph;
    const struct pearl_trace *trace = builder->trace;
    uint32_t name = PEARL_HUB | (uint32_t)graph->hubs.count;
    struct pearl_hub hub = {.host =
                                near - trace->first_location < trace->locations.count ? near : trace->first_location,
                            .first_edge = (uint32_t)graph->of_hubs.edges.count};
    for (const struct pearl_source *source = sources; source < sources + count; source++) {
        hub.time = max_u64(hub.time, source->time);
        *array_add(&graph->of_hubs.edges) =
            (struct pearl_edge){source->time, name, name, source->id, PEARL_NEED_COLLECTIVE, 0};
    }
    array_push(&graph->hubs, hub);
    return (struct pearl_source){{hub.host, name}, hub.time};
}

void pearl_bundle(struct pearl_builder *builder, pearl_source_array *sources, size_t waiters)
{
    /* The waiters are mostly the sources themselves, and need no edge to their own. */
    if (!waiters || !sources->count || (sources->count - 1) * waiters <= sources->count + waiters)
        return;
    sources->items[0] = pearl_add_hub(builder, sources->items[0].id.location, sources->items, sources->count);
    sources->count = 1;
}

static void add_outlet(void *context, const void *bytes)
{
    struct pearl_graph *graph = context;
    const struct outlet_payload *payload = bytes;
    pearl_outlet_array *outlets = payload->outlet.event & PEARL_HUB
                                      ? &graph->of_hubs.outlets
                                      : &pearl_graph_at(graph, payload->location)->outlets;
    *array_add(outlets) = payload->outlet;
}

static uint64_t outlet_key(const void *item, const void *unused)
{
    (void)unused;
    const struct pearl_outlet *outlet = item;
    return pearl_pair(outlet->event, (uint32_t)outlet->target << 5 | outlet->kind);
}

static void send_outlet(struct pearl_graph *graph, struct exchange *exchange, uint32_t handler,
                        const struct pearl_edge *edge, uint32_t target)
{
    const struct pearl_trace *trace = graph->trace;
    struct outlet_payload payload = {{edge->source.event, edge->kind, target}, edge->source.location};
    if (payload.location - trace->first_location < trace->locations.count)
        add_outlet(graph, &payload);
    else
        PEARL_SEND_TO_LOCATION(exchange, trace, payload.location, handler, struct outlet_payload) = payload;
    exchange_progress(exchange);
}

void pearl_graph_add_outlets(struct pearl_graph *graph)
{
    struct exchange exchange;
    exchange_open(&exchange, graph->trace->world);
    uint32_t handler = exchange_add_handler(&exchange, add_outlet, graph);
    for (uint32_t i = 0; i < graph->locations.count; i++)
        ARRAY_EACH (edge, &graph->locations.items[i].edges)
            send_outlet(graph, &exchange, handler, edge, graph->trace->first_location + i);
    ARRAY_EACH (edge, &graph->of_hubs.edges)
        send_outlet(graph, &exchange, handler, edge, graph->hubs.items[edge->at & ~PEARL_HUB].host);
    exchange_finish(&exchange);
    exchange_close(&exchange);
    ARRAY_EACH (location, &graph->locations) {
        stable_sort_array(&location->outlets, outlet_key, NULL);
        pearl_trim(&location->outlets);
    }
    stable_sort_array(&graph->of_hubs.outlets, outlet_key, NULL);
}

/* All but messages, which use up their records. */
static struct pearl_graph *state_others(struct pearl_builder *builder)
{
    struct pearl_trace *trace = builder->trace;
    struct pearl_graph *graph = builder->graph = xcalloc(1, sizeof *graph);
    graph->trace = trace;
    array_extend(&graph->locations, trace->locations.count);
    ARRAY_EACH (process, &trace->processes)
        array_reserve(&pearl_graph_at(graph, process->first_location)->edges,
                      (process->receives.count + process->collectives.count) * 8 / 7 + 1);
    builder->tolerance = (uint64_t)(PEARL_TOLERATED_VIOLATION_SECONDS * (double)trace->defs->ticks_per_second);
    builder->edge_handler = exchange_add_handler(builder->exchange, on_edge, builder);
    pearl_state_collectives(builder);
    pearl_state_active_target(builder);
    pearl_state_passive_target(builder);
    pearl_state_symmetric(builder);
    pearl_state_threads(builder);
    pearl_state_devices(builder);
    return graph;
}

struct pearl_graph *pearl_graph_build(struct pearl_trace *trace, struct exchange *exchange,
                                      const struct pearl_observer *observer, uint64_t refused_violation)
{
    struct pearl_builder builder = {.trace = trace,
                                    .exchange = exchange,
                                    .observer = observer,
                                    .doubts = pearl_doubts_open(trace->defs),
                                    .reduced = xcalloc(trace->locations.count, sizeof(size_t))};
    struct pearl_graph *graph = state_others(&builder);
    pearl_examine_messages(&builder);
    pearl_total_violations(trace->world, &graph->violations);
    graph->is_whole = graph->violations.worst < refused_violation;
    if (graph->is_whole)
        pearl_state_messages(&builder);
    for (uint32_t i = 0; i < graph->locations.count; i++)
        reduce(&builder, trace->first_location + i);
    free(builder.reduced);
    pearl_settle_doubts(&builder.doubts, graph);
    return graph;
}

/* What was concluded from timestamps may be wrong with them. */
static bool holds_on_any_clocks(void *unused, const struct pearl_need *need)
{
    (void)unused;
    return !need->doubt && need->kind != PEARL_NEED_TARGET_PROGRESS &&
           (need->kind != PEARL_NEED_COLLECTIVE || need->instance->shape != PEARL_IRREGULAR);
}

struct pearl_graph *pearl_graph_build_for_clocks(struct pearl_trace *trace)
{
    struct exchange exchange;
    exchange_open(&exchange, trace->world);
    struct pearl_builder builder = {.trace = trace,
                                    .exchange = &exchange,
                                    .observer = &(struct pearl_observer){.on_need = holds_on_any_clocks},
                                    .is_for_clocks = true};
    struct pearl_graph *graph = state_others(&builder);
    pearl_state_messages(&builder);
    pearl_total_violations(trace->world, &graph->violations);
    exchange_close(&exchange);
    return graph;
}

static void free_location(struct pearl_location_graph *location)
{
    array_free(&location->edges);
    array_free(&location->outlets);
}

void pearl_graph_free(struct pearl_graph *graph)
{
    ARRAY_EACH (location, &graph->locations)
        free_location(location);
    free_location(&graph->of_hubs);
    array_free(&graph->locations);
    array_free(&graph->hubs);
    free(graph);
}
