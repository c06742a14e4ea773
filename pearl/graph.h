/* graph.h - the dependency graph of a trace. A location is a chain of work and calls, and a call *needs* the starts
 * of some other calls or events. Needs that caused no wait are kept: they decide where the next bottleneck appears.
 *
 * Each programming model states its needs in a file of edges/. Waits, clock correction and the replay all come from
 * them, and know no model. The needs of one call form a *gate*. Where many events precede many, as in a barrier, the
 * edges pass through an added vertex, a *hub*, so that their number stays linear. */
#ifndef PEARL_GRAPH_H
#define PEARL_GRAPH_H
#include "pearl/needs.h"
#include "pearl/violations.h"

/* A need, kept where it is waited for. */
struct pearl_edge {
    uint64_t time;      /* of the source, but not later than the end of the waiting call */
    uint32_t since, at; /* the event from which the location may wait, and one by which the need is met */
    struct pearl_event_id source;
    uint32_t kind : 5;
    uint32_t doubt : 27; /* while the graph is built: its class, if that is still in doubt */
} __attribute__((packed, aligned(4)));
typedef ARRAY(struct pearl_edge) pearl_edge_array;

/* The other end of an edge. */
struct pearl_outlet {
    uint32_t event;
    uint32_t kind : 5;
    uint32_t target : 27; /* a location */
};
typedef ARRAY(struct pearl_outlet) pearl_outlet_array;

struct pearl_location_graph {
    pearl_edge_array edges;     /* by `since` */
    pearl_outlet_array outlets; /* by event, then target */
};

/* A hub is named like an event of its host, a location of the rank that holds it: PEARL_HUB plus its index. */
#define PEARL_HUB 0x80000000U

struct pearl_hub {
    uint64_t time; /* of its latest source */
    uint32_t host, first_edge;
};

struct pearl_graph {
    struct pearl_trace *trace;
    ARRAY(struct pearl_location_graph) locations;
    ARRAY(struct pearl_hub) hubs;
    struct pearl_location_graph of_hubs; /* `since` and `at` are the hub */
    struct pearl_violations violations;  /* of all ranks */
    bool is_whole;
};

/* Collective. Matches the trace's records, and shows the observer what it finds. The exchange is the caller's, so that
 * the observer can send on it. This uses up the records of sends; but if a clock violation is as large as the refused
 * one, it stops before the messages, and the trace can be corrected. The caller frees the result. */
struct pearl_graph *pearl_graph_build(struct pearl_trace *trace, struct exchange *exchange,
                                      const struct pearl_observer *observer, uint64_t refused_violation);

/* Collective. Only the replay needs them, so they wait until there is room. */
void pearl_graph_add_outlets(struct pearl_graph *graph);

/* Collective. The same for timestamps that may be wrong: it keeps the certain needs that they contradict, and draws no
 * conclusion from them. A message then leads from record to record. */
struct pearl_graph *pearl_graph_build_for_clocks(struct pearl_trace *trace);

void pearl_graph_free(struct pearl_graph *graph);

static inline struct pearl_location_graph *pearl_graph_at(const struct pearl_graph *graph, uint32_t location)
{
    return &graph->locations.items[location - graph->trace->first_location];
}

/* The edges of one gate. */
struct pearl_gate {
    const struct pearl_edge *items;
    size_t count;
    uint64_t begin, ready; /* when the location came, and when its latest need was met, if that is later */
    uint32_t since, at;    /* `at` is the earliest of its edges' */
};

/* For a pass over the edges that has come to this one. */
static inline __attribute__((always_inline)) void pearl_prefetch_gate(const struct pearl_timeline *timeline,
                                                                      const pearl_edge_array *edges, size_t edge)
{
    if (edge + PEARL_PREFETCH_DISTANCE < edges->count)
        pearl_prefetch_event(timeline, edges->items[edge + PEARL_PREFETCH_DISTANCE].since);
}

/* The gate whose first edge is `first`. */
static inline struct pearl_gate pearl_gate_at(const struct pearl_timeline *timeline, const pearl_edge_array *edges,
                                              size_t first)
{
    const struct pearl_edge *edge = &edges->items[first];
    pearl_prefetch_gate(timeline, edges, first);
    uint64_t begin = pearl_time(timeline, edge->since);
    struct pearl_gate gate = {edge, 0, begin, begin, edge->since, edge->at};
    for (; edge < edges->items + edges->count && edge->since == gate.since; edge++, gate.count++) {
        gate.ready = max_u64(gate.ready, edge->time);
        gate.at = edge->at < gate.at ? edge->at : gate.at;
    }
    return gate;
}

/* Declares `gate` as each gate of a location in turn. */
#define PEARL_EACH_GATE(gate, timeline, edge_array)                                                    \
    for (struct pearl_gate gate = {(edge_array)->items, .count = 0};                                   \
         (edge_array)->count && gate.items + gate.count < (edge_array)->items + (edge_array)->count && \
         (gate = pearl_gate_at(timeline, edge_array, (size_t)(gate.items - (edge_array)->items) + gate.count), true);)
#endif
