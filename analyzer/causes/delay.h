/* delay.h - delay costs: charges each wait to the work that caused it, backwards along chains of waits (the delay
 * analysis of Boehme, Geimer, Wolf and Arnold, 2010).
 *
 * The waiting location and its cause are compared over their synchronisation interval, the time since they last
 * synchronised. The wait is charged to the call paths in which the cause worked longer (short-term costs), and to
 * the cause's own waits in that interval, which propagate the cost in turn (long-term costs). A segment tree over
 * each location's waits keeps long intervals from making this quadratic. */
#ifndef ANALYZER_CAUSES_DELAY_H
#define ANALYZER_CAUSES_DELAY_H
#include "analyzer/waits/ranking.h"
#include "analyzer/waits/sync_points.h"
#include "analyzer/waits/waits.h"

/* So many of the longest waiting call paths are followed along whole chains. The others get only their direct causes.
 */
enum { ANA_FOLLOWED_PATHS = 64 };

/* The delay that one call path on one process caused to one waiting call path. */
struct ana_delay_link {
    uint32_t waiting_path;  /* in the ranking's `longest` */
    uint32_t path, process; /* of the cause; the path is that of the whole trace */
    double ticks, direct;
};

/* A zeroed one is empty. */
struct ana_delay_costs {
    ARRAY(struct ana_delay_link) links; /* whose causes this rank holds */
    double unattributed;                /* the ticks of all ranks for which no cause was found */
};

/* Collective. Adds the costs per call path to `values`, and sorts the points. The caller frees the result. */
struct ana_delay_costs ana_compute_delay_costs(const struct pearl_trace *trace, const struct ana_patterns *patterns,
                                               const struct ana_waits *waits, struct ana_sync_points *points,
                                               const struct ana_ranking *ranking, struct ana_values *values);
void ana_delay_costs_free(struct ana_delay_costs *costs);
#endif
