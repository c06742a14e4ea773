/* scale.h - how a trace that holds only stretches of its run stands for all of it. Each stretch stands for a period,
 * and has that many times its own weight. A factor for each call path then makes the weighted time meet the totals.
 * The replay skips the gaps, but a rank that an edge finds in an MPI call waits there for all others.
 * analyzer/scale/ sets all this; a whole trace has none of it, and scales everything by 1. */
#ifndef PEARL_SCALE_H
#define PEARL_SCALE_H
#include "pearl/trace.h"

#include <math.h>

enum { PEARL_EDGE_TICKS = 4 }; /* by which the times of one edge differ, as each thread's clock is rounded */

static inline uint64_t pearl_middle_of_gap(const struct pearl_period *period)
{
    return period->to + excess_u64(period->end, period->to) / 2;
}

/* That of the nearest stretch. The trace must have periods. */
static inline const struct pearl_period *pearl_period_at(const struct pearl_trace *trace, uint64_t time)
{
    const struct pearl_period *all = trace->periods.items;
    return &all[FIRST_WHERE(i, 0, trace->periods.count - 1, pearl_middle_of_gap(&all[i]) > time + PEARL_EDGE_TICKS)];
}

/* Any trace will do. */
static inline double pearl_weight_at(const struct pearl_trace *trace, uint64_t time)
{
    return trace->periods.count ? pearl_period_at(trace, time)->weight : 1;
}

/* What work at some time is multiplied by. The trace must have periods. */
static inline double pearl_factor_at(const struct pearl_trace *trace, struct pearl_factors factors, uint64_t time)
{
    return factors.traced + factors.untraced * (pearl_period_at(trace, time)->weight - 1);
}

/* The same for a location's work on average. Any trace will do. */
static inline double pearl_mean_factor_at(const struct pearl_trace *trace, const struct pearl_location *location,
                                          uint32_t event)
{
    return location->scales && event < pearl_event_count(&location->timeline)
               ? pearl_factor_at(trace, location->mean_factors, pearl_time(&location->timeline, event))
               : 1;
}

/* Those of the call path in which an event happened. */
static inline struct pearl_factors pearl_factors_at(const struct pearl_location *location, uint32_t event)
{
    if (!location->scales)
        return (struct pearl_factors){1, 1, 1, 1};
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path == PEARL_NO_PATH ? location->between : location->scales[path];
}

/* Whether a call path of the location's process stands for a gap, or for the calls that gaps have cut. */
static inline bool pearl_is_set_apart(const struct pearl_location *location, uint32_t path)
{
    return location->scales && path != PEARL_NO_PATH && location->scales[path].visits == 0;
}

static inline uint64_t pearl_times(uint64_t amount, double factor)
{
    return factor == 1 ? amount : (uint64_t)llround(fmin((double)amount * factor, 1e18));
}

/* What some work that follows an event stands for. */
static inline uint64_t pearl_scaled(const struct pearl_trace *trace, const struct pearl_location *location,
                                    uint32_t event, uint64_t ticks)
{
    if (__builtin_expect(!location->scales, 1))
        return ticks;
    const struct pearl_timeline *timeline = &location->timeline;
    uint64_t time = pearl_time(timeline, event);
    /* A stream has no event for a gap: it seems idle there. */
    if (pearl_path_at(timeline, event) == PEARL_NO_PATH && event + 1 < pearl_event_count(timeline) &&
        pearl_period_at(trace, time) != pearl_period_at(trace, pearl_time(timeline, event + 1)))
        return 0;
    return pearl_times(ticks, pearl_factor_at(trace, pearl_factors_at(location, event), time));
}

/* A moment of a stretch, as the like moment of its period. */
static inline uint64_t pearl_spread_time(const struct pearl_trace *trace, uint64_t time)
{
    if (!trace->periods.count)
        return time;
    const struct pearl_period *period = pearl_period_at(trace, time);
    uint64_t begin = period == trace->periods.items && period->weight > 1 ? 0 : period->from;
    return min_u64(period->end, begin + pearl_times(excess_u64(time, period->from), period->weight));
}

/* The length of the run, or of as much as the trace stands for. */
static inline uint64_t pearl_scaled_length(const struct pearl_trace *trace)
{
    uint64_t length = 0;
    ARRAY_EACH (period, &trace->periods)
        length += pearl_times(period->to - period->from, period->weight);
    return trace->periods.count ? length : trace->length;
}
#endif
