/* A need is never met after its call has ended, so the recorded time is an order in which all scenarios can be
 * replayed. The run is swept in tiles of time, which bounds the memory for programs and for shifts under way. */
#include "common/progress.h"
#include "common/sort.h"
#include "pearl/replay/program.h"
#include "pearl/scale.h"

enum { TIME_BINS = 1 << 16, SAMPLED_EVENTS = 64, LEAST_TILE_EVENTS = 1 << 15, TILE_EVENTS_PER_LOCATION = 128 };
enum { NARROW_PASS = 16 };

/* Collective. The times at which tiles of about equally many events end. */
static tick_array plan_tiles(const struct pearl_trace *trace, size_t scenarios)
{
    /* Programs grow with the scenarios. */
    uint64_t each =
        TILE_EVENTS_PER_LOCATION * NARROW_PASS / max_u64(NARROW_PASS, min_u64(scenarios, PEARL_MOST_SCENARIOS));
    uint64_t wanted = max_u64(LEAST_TILE_EVENTS, each * trace->defs->locations.count);
    size_t bins = min_u64(TIME_BINS, 16 * (trace->event_count / wanted) + 1);
    uint64_t *events = xcalloc(bins, sizeof *events), bin_ticks = trace->length / bins + 1, sum = 0;
    ARRAY_EACH (location, &trace->locations)
        for (uint32_t event = 0; event < pearl_event_count(&location->timeline); event += SAMPLED_EVENTS)
            events[pearl_time(&location->timeline, event) / bin_ticks] += SAMPLED_EVENTS;
    communicator_reduce_u64(trace->world, REDUCE_SUM, events, bins);
    tick_array ends = {0};
    for (size_t bin = 0; bin < bins; bin++)
        if ((sum += events[bin]) >= wanted) {
            array_push(&ends, (bin + 1) * bin_ticks);
            sum = 0;
        }
    array_push(&ends, UINT64_MAX);
    free(events);
    return ends;
}

/* Collective. A block is large enough that a step of its locations takes about as long as an exchange. A small graph
 * stays whole, as it is done sooner than a chain of calls could pass back and forth between ranks. */
static uint32_t plan_blocks(const struct pearl_graph *graph)
{
    enum { LEAST_LOCATIONS = 256, LEAST_EDGES = 1 << 20 };
    uint64_t edges = 0, locations = graph->trace->defs->locations.count;
    ARRAY_EACH (location, &graph->locations)
        edges += location->edges.count;
    communicator_reduce_u64(graph->trace->world, REDUCE_SUM, &edges, 1);
    uint64_t blocks =
        min_u64((uint64_t)graph->trace->world->size, min_u64(locations / LEAST_LOCATIONS, edges / LEAST_EDGES));
    return (uint32_t)((locations - 1) / max_u64(1, blocks) + 1);
}

/* Collective. Whoever an edge found waiting must not get ahead, or its next work would hide that of the others. */
static void cross_gap(struct replay_compiler *compiler, struct replay_evaluator *evaluator, uint64_t time,
                      struct exchange *exchange, uint32_t handler)
{
    replay_compile(compiler, time, exchange, handler);
    replay_compile_gap(compiler, time, REPLAY_ARRIVE, exchange, handler);
    exchange_finish(exchange);
    replay_evaluator_share_arrivals(evaluator);
    replay_compile_gap(compiler, time, REPLAY_CATCH_UP, exchange, handler);
    exchange_finish(exchange);
}

/* A moment in each. A window has one before it and one after it. */
static tick_array list_gaps(const struct pearl_trace *trace)
{
    tick_array gaps = {0};
    ARRAY_EACH (period, &trace->periods) {
        if (period == trace->periods.items && period->from > PEARL_EDGE_TICKS)
            array_push(&gaps, period->from / 2);
        if (period != array_last(&trace->periods))
            array_push(&gaps, pearl_middle_of_gap(period));
        else if (period->to + PEARL_EDGE_TICKS < trace->length)
            array_push(&gaps, period->to + (trace->length - period->to) / 2);
    }
    return gaps;
}

/* One pass over the graph. */
struct replay_pass {
    const struct pearl_trace *trace;
    size_t width;
    struct exchange exchange;
    uint32_t handler;
    struct replay_evaluator *evaluator;
    struct replay_compiler *compiler;
};

static void open_pass(struct replay_pass *pass, const struct pearl_graph *graph, const struct pearl_scenario *scenarios,
                      size_t count)
{
    uint32_t block = plan_blocks(graph);
    *pass = (struct replay_pass){graph->trace, .width = (count + 3) / 4 * 4};
    exchange_open(&pass->exchange, graph->trace->world);
    pass->evaluator = replay_evaluator_open(graph->trace, &pass->exchange, pass->width, block, &pass->handler);
    pass->compiler = replay_compiler_open(graph, scenarios, count, pass->width, block);
}

/* Up to the end of the tile that holds a time. */
static void sweep(struct replay_pass *pass, const tick_array *tile_ends, uint64_t last)
{
    tick_array gaps = list_gaps(pass->trace);
    size_t gap = 0;
    ARRAY_EACH (end, tile_ends) {
        for (; gap < gaps.count && gaps.items[gap] <= *end; gap++)
            cross_gap(pass->compiler, pass->evaluator, gaps.items[gap], &pass->exchange, pass->handler);
        progress_reach((double)(end - tile_ends->items) / (double)tile_ends->count);
        replay_compile(pass->compiler, *end, &pass->exchange, pass->handler);
        exchange_finish(&pass->exchange);
        if (*end > last)
            break;
    }
    array_free(&gaps);
    replay_compiler_close(pass->compiler);
}

static byte_array close_pass(struct replay_pass *pass)
{
    byte_array moments = replay_evaluator_close(pass->evaluator);
    exchange_close(&pass->exchange);
    return moments;
}

void pearl_replay(const struct pearl_graph *graph, const struct pearl_scenario *scenarios, size_t count,
                  double *run_times)
{
    tick_array tile_ends = count ? plan_tiles(graph->trace, count) : (tick_array){0};
    for (size_t first = 0; first < count; first += PEARL_MOST_SCENARIOS) {
        size_t taken = min_u64(count - first, PEARL_MOST_SCENARIOS);
        double ends[PEARL_MOST_SCENARIOS];
        struct replay_pass pass;
        open_pass(&pass, graph, scenarios + first, taken);
        sweep(&pass, &tile_ends, UINT64_MAX);
        replay_evaluator_finish(pass.evaluator, ends);
        close_pass(&pass);
        memcpy(run_times + first, ends, taken * sizeof *ends);
    }
    array_free(&tile_ends);
}

static uint64_t location_key(const void *moment, const void *unused)
{
    (void)unused;
    return ((const struct pearl_moment *)moment)->location;
}

struct pearl_moments pearl_replay_moments(const struct pearl_graph *graph, const struct pearl_scenario *scenarios,
                                          size_t count, const pearl_watch_array *watches)
{
    const struct communicator *world = graph->trace->world;
    tick_array tile_ends = plan_tiles(graph->trace, count);
    struct replay_pass pass;
    open_pass(&pass, graph, scenarios, count);
    uint64_t last = replay_compiler_watch(pass.compiler, watches);
    communicator_reduce_u64(world, REDUCE_MAX, &last, 1);
    sweep(&pass, &tile_ends, last);
    array_free(&tile_ends);
    byte_array own = close_pass(&pass);
    struct pearl_moments moments = {communicator_concatenate(world, &own),
                                    .size = sizeof(struct pearl_moment) + pass.width * sizeof(double)};
    moments.count = moments.bytes.count / moments.size;
    stable_sort(moments.bytes.items, moments.count, moments.size, location_key, NULL);
    return moments;
}

void pearl_change_free(const struct pearl_trace *trace, struct pearl_change *change)
{
    for (size_t i = 0; change->locations && i < trace->locations.count; i++)
        array_free(&change->locations[i].adjustments);
    free(change->locations);
    free(change->weights);
    free(change->shares);
}
