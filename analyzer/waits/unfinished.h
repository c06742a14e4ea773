/* unfinished.h - counts a hang as waiting. A call that never returned has no need in the graph, so its wait has no
 * cause, and lasts to the end. */
#ifndef ANALYZER_WAITS_UNFINISHED_H
#define ANALYZER_WAITS_UNFINISHED_H
#include "analyzer/waits/collector.h"

/* Adds to a location's sorted waits what they leave of its unfinished calls. */
void ana_add_unfinished_waits(const struct ana_collector *collector, const struct pearl_location *location,
                              ana_candidate_array *winners);
#endif
