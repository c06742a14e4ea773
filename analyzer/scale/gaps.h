/* gaps.h - sets apart the time of which a trace of stretches knows nothing: the gaps, and the calls whose waiting
 * cannot be told because an edge cut them or their partners. That time moves to a *twin* of its call path, which is a
 * pause to all later phases. In the tree of the whole trace, a twin is its caller. */
#ifndef ANALYZER_SCALE_GAPS_H
#define ANALYZER_SCALE_GAPS_H
#include "pearl/trace.h"

/* The twins are a process's last call paths. */
struct ana_twins {
    uint32_t first;
    index_array originals;
};

/* Collective. The trace must have its periods. Returns the twins of each process of this rank. */
struct ana_twins *ana_set_gaps_apart(struct pearl_trace *trace);

/* Not collective. Gives the calls of a location their own call paths back, with their visits. Gaps stay pauses. */
void ana_return_cut_calls(const struct pearl_trace *trace, const struct ana_twins *twins,
                          struct pearl_location *location);

/* Whether the time that follows an event is part of a call that the end of a failed run cut off. */
static inline bool ana_hangs_at(const struct pearl_location *location, uint32_t event)
{
    return location->unfinished.count && event >= location->unfinished.items->enter &&
           event < array_last(&location->unfinished)->leave;
}

/* A wakeup that never comes is no hang, but its time is waiting all the same. */
static inline bool ana_may_wait(struct region_properties region)
{
    return region_can_wait(region) || region.kind == REGION_PTHREAD_WAKEUP || region.kind == REGION_PTHREAD_GIL ||
           region_calls_device(region.kind);
}
#endif
