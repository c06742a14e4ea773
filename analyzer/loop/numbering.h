/* numbering.h - numbers the steps of a loop, also across the pauses in its trace. Not collective. */
#ifndef ANALYZER_LOOP_NUMBERING_H
#define ANALYZER_LOOP_NUMBERING_H
#include "analyzer/loop/loop.h"
#include "analyzer/loop/marker.h"

/* Sets all but the loop's `process` and `marker`. The caller frees the steps. */
struct ana_loop ana_number_steps(const struct ana_marker *marker);
/* Makes the estimated steps of a long run add up to what its totals say. */
void ana_calibrate_steps(const struct pearl_trace *trace, const struct ana_totals *totals, struct ana_loop *loop);
#endif
