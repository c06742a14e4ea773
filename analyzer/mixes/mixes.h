/* mixes.h - says what the short spans of sampled code consist of; see pearl/mixes.h.
 *
 * The slowest rank decides each step. Among many, that would be the one on which chance has given a function the fewest
 * samples. So a span takes the mix of its kind over all locations and the whole run, unless that of its own location or
 * of its window of time differs by more than chance explains. */
#ifndef ANALYZER_MIXES_MIXES_H
#define ANALYZER_MIXES_MIXES_H
#include "analyzer/values.h"

/* In ticks. */
double ana_sample_period(const struct pearl_trace *trace);

/* Collective. Sets the trace's mixes and each location's spans. Reads the cost of recording, and the times as they
 * were traced. */
void ana_find_mixes(struct pearl_trace *trace, const struct ana_values *values);
#endif
