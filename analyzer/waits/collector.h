/* collector.h - takes what the searches for wait states find, and delivers it to the rank that holds the location
 * concerned. A message or collective operation is examined on one rank, but its waits, values and synchronisation
 * points belong to all who took part. They have arrived once the exchange is finished. */
#ifndef ANALYZER_WAITS_COLLECTOR_H
#define ANALYZER_WAITS_COLLECTOR_H
#include "analyzer/waits/candidates.h"
#include "analyzer/waits/statistics.h"
#include "analyzer/waits/sync_points.h"

struct ana_collector {
    struct pearl_trace *trace;
    const struct ana_patterns *patterns;
    struct exchange exchange; /* which the searches use for their own active messages too */
    uint32_t candidate_handler, value_handler, point_handler, subset_handler;
    ARRAY(ana_candidate_array) candidates; /* per location */

    /* The caller's, which it fills. */
    struct ana_values *values;
    struct ana_statistics *statistics;
    struct ana_sync_points *points;
};

struct ana_collector *ana_collector_create(struct pearl_trace *trace, const struct ana_patterns *patterns,
                                           struct ana_values *values, struct ana_statistics *statistics,
                                           struct ana_sync_points *points);
void ana_collector_free(struct ana_collector *collector);

/* Of a location that this rank holds. */
static inline ana_candidate_array *ana_candidates_at(const struct ana_collector *collector, uint32_t location)
{
    return &collector->candidates.items[location - collector->trace->first_location];
}

/* In the following, the location may be on any rank. */

/* A candidate outside all call paths is dropped. */
void ana_send_candidate(struct ana_collector *collector, uint32_t location, const struct ana_wait *candidate);

/* In a pattern's column, the value also counts as an instance. */
void ana_send_value(struct ana_collector *collector, const struct pearl_endpoint *call, uint32_t column,
                    uint64_t value);

/* A point whose peer is ANA_LAST_SUBSET gets the subset that was last sent to its rank. */
void ana_send_sync_point(struct ana_collector *collector, uint32_t location, const struct ana_sync_point *point);
void ana_send_subset(struct ana_collector *collector, int rank, const index_array *processes);
#endif
