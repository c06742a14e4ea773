/* search.h - builds the dependency graph, and watches it being built. Each need becomes a candidate for a wait; each
 * message and collective operation is counted and shown to the patterns. */
#ifndef ANALYZER_WAITS_SEARCH_H
#define ANALYZER_WAITS_SEARCH_H
#include "analyzer/waits/collectives.h"
#include "analyzer/waits/messages.h"
#include "pearl/graph.h"

struct ana_search_results {
    struct pearl_graph *graph;
    struct ana_traffic traffic;
    struct ana_run_window window;
};

/* Collective. It stops at a clock violation as pearl_graph_build() does. The caller frees the graph and the traffic. */
struct ana_search_results ana_search(struct ana_collector *collector, uint64_t refused_violation);
#endif
