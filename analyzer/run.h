/* run.h - one analysis: runs the phases in order, from the trace to the report, and shows the user their progress. */
#ifndef ANALYZER_RUN_H
#define ANALYZER_RUN_H
#include "analyzer/options.h"
#include "analyzer/waits/patterns.h"
#include "common/communicator.h"

/* Collective. All ranks return the same answer. Rank 0 prints the warnings. */
bool ana_run(const struct communicator *world, const struct scout_options *options, const struct ana_patterns *patterns,
             const char *anchor, const char *output, struct error *err);
#endif
