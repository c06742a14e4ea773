/* selection.h - decides which candidates are wait states. In each call the longest competitor wins, and waiting by
 * polling moves from the call that succeeded to the failed polls before it. */
#ifndef ANALYZER_WAITS_SELECTION_H
#define ANALYZER_WAITS_SELECTION_H
#include "analyzer/waits/collector.h"
#include "pearl/graph.h"

/* Call it after the search; it is not collective. Also finds wrong order among the winners. To keep the peak of
 * memory low, it uses up the collector's candidates and the trace's MPI records. The caller frees the
 * result. */
struct ana_waits *ana_select_waits(struct ana_collector *collector, const struct pearl_graph *graph);
#endif
