/* counting.h - enters the selected waits into the results: the values, the statistics and the communication matrix.
 * Each wait also gives its location and its cause a synchronisation point. */
#ifndef ANALYZER_WAITS_COUNTING_H
#define ANALYZER_WAITS_COUNTING_H
#include "analyzer/waits/collector.h"
#include "analyzer/waits/traffic.h"

/* Collective. */
void ana_count_waits(struct ana_collector *collector, const struct ana_waits *waits, struct ana_traffic *traffic);
#endif
