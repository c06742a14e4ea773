/* recording_cost.h - finds how much of each call path's work was the recorder's, so that the replay can leave it out.
 *
 * Each recorded visit has cost the same, folded or not. The recorder keeps its work out of the time of a communicating
 * call, so there all of it lies around the call; of a call to a device, all lies inside; of other visits, half. Where
 * the caller itself has too little time, samples have given that to other functions below it, or it lies further up; or
 * in the calls, if they are polls. */
#ifndef ANALYZER_RECORDING_COST_H
#define ANALYZER_RECORDING_COST_H
#include "analyzer/values.h"

/* Collective. Sets each location's `recording_shares`, if run.json says what an event has cost. Reads the times and
 * the waits as they were traced, before any scaling. */
void ana_find_recording_cost(struct pearl_trace *trace, const struct ana_values *values);
#endif
