/* timeline.h - the events of one location, packed into 8 bytes each: when it happened, and the call path in which
 * the location was from then on. An event is known by its index. Times are ticks from the start of the trace and
 * never decrease. */
#ifndef PEARL_TIMELINE_H
#define PEARL_TIMELINE_H
#include "pearl/tree.h"

#define PEARL_TIME_BITS (64 - PEARL_PATH_BITS)

struct pearl_timeline {
    tick_array events;     /* the low bits of the time, then the call path */
    index_array high_bits; /* the time's other bits; empty unless the trace is hours long */
};

static inline uint32_t pearl_event_count(const struct pearl_timeline *timeline)
{
    return (uint32_t)timeline->events.count;
}

static inline uint64_t pearl_time(const struct pearl_timeline *timeline, uint32_t event)
{
    uint64_t time = timeline->events.items[event] >> PEARL_PATH_BITS;
    if (__builtin_expect(event < timeline->high_bits.count, 0))
        time |= (uint64_t)timeline->high_bits.items[event] << PEARL_TIME_BITS;
    return time;
}

static inline uint32_t pearl_path_at(const struct pearl_timeline *timeline, uint32_t event)
{
    return timeline->events.items[event] & PEARL_NO_PATH;
}

/* For a pass that skips most events, which the processor cannot foresee. GCC drops a call that only prefetches. */
static inline __attribute__((always_inline)) void pearl_prefetch_event(const struct pearl_timeline *timeline,
                                                                       uint32_t event)
{
    __builtin_prefetch(&timeline->events.items[event]);
}

enum { PEARL_PREFETCH_DISTANCE = 16 }; /* items of such a pass */

void pearl_set_time(struct pearl_timeline *timeline, uint32_t event, uint64_t time);

static inline void pearl_set_path(struct pearl_timeline *timeline, uint32_t event, uint32_t path)
{
    timeline->events.items[event] = (timeline->events.items[event] & ~(uint64_t)PEARL_NO_PATH) | path;
}

static inline uint32_t pearl_append_event(struct pearl_timeline *timeline, uint64_t time, uint32_t path)
{
    uint32_t event = pearl_event_count(timeline);
    *array_add(&timeline->events) = time << PEARL_PATH_BITS | path;
    if (__builtin_expect(time >> PEARL_TIME_BITS, 0))
        pearl_set_time(timeline, event, time);
    return event;
}

/* The last event that is not later than `time`, or else the first. The timeline must not be empty. */
uint32_t pearl_event_at(const struct pearl_timeline *timeline, uint64_t time);

/* Adds to ticks[path] what each call path took. */
void pearl_add_profile(const struct pearl_timeline *timeline, uint64_t *ticks);
#endif
