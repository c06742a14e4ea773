/* scale.h - how a trace that holds only stretches of its run stands for all of it. Each stretch stands for a period,
 * and has that many times its own weight. A factor for each call path then makes the weighted time meet the totals.
 * analyzer/scale/ sets both; a whole trace has neither, and scales everything by 1. */
#ifndef PEARL_SCALE_H
#define PEARL_SCALE_H
#include "pearl/trace.h"

#include <math.h>

/* The trace must have periods. */
static inline const struct pearl_period *pearl_period_at(const struct pearl_trace *trace, uint64_t time)
{
    return &trace->periods.items[FIRST_WHERE(i, 0, trace->periods.count - 1, trace->periods.items[i].end > time)];
}

static inline double pearl_weight_at(const struct pearl_trace *trace, const struct pearl_location *location,
                                     uint32_t event)
{
    return location->scales ? pearl_period_at(trace, pearl_time(&location->timeline, event))->weight : 1;
}

/* Those of the call path in which an event happened. */
static inline struct pearl_factors pearl_factors_at(const struct pearl_location *location, uint32_t event)
{
    if (!location->scales)
        return (struct pearl_factors){1, 1, 1};
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path == PEARL_NO_PATH ? (struct pearl_factors){0} : location->scales[path];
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
    return pearl_times(ticks, pearl_factors_at(location, event).work * pearl_weight_at(trace, location, event));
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
