/* intervals.h - finds synchronisation intervals: for the waiting location and for the cause of each wait, the last
 * synchronisation point at which the two had synchronised before. One scan of a location's points does it,
 * remembering the last point with each location and each group. */
#ifndef ANALYZER_CAUSES_INTERVALS_H
#define ANALYZER_CAUSES_INTERVALS_H
#include "analyzer/waits/sync_points.h"
#include "analyzer/waits/waits.h"

struct ana_point_interval {
    uint32_t since;        /* of a waiter or cause: the last earlier point with the same peer, or PEARL_NONE */
    uint32_t waits_before; /* how many of the location's waits have earlier events */
};

struct ana_intervals {
    struct ana_point_interval *of_point;
    uint32_t *wait_since; /* per wait with ticks and a cause: the `since` of its point */
};

/* Not collective. Sorts the location's points by event and peer. The caller frees the result. */
struct ana_intervals ana_find_intervals(const struct pearl_defs *defs, struct ana_sync_points *points,
                                        const struct ana_location_waits *location);
void ana_intervals_free(struct ana_intervals *intervals);
#endif
