/* coverage.h - limits the analysis to the part of the run that the trace holds for all ranks, since a rank that
 * stopped recording early would otherwise leave its partners' messages unmatched. */
#ifndef ANALYZER_COVERAGE_H
#define ANALYZER_COVERAGE_H
#include "pearl/load/load.h"

/* Collective. Loads the trace up to where the first rank stopped recording, and marks the processes whose events
 * the converter found incomplete. Both facts come from run.json, or without that from the archive. */
struct pearl_trace *ana_load_covered(const struct communicator *world, const char *anchor,
                                     struct pearl_load_options options, struct error *err);

/* The path of the run.json that describes this trace, or NULL. The caller frees it. */
char *ana_find_run(const char *anchor);
#endif
