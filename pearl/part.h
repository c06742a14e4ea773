/* part.h - cuts a trace down to a part of its run. No event or record is removed, so all still find their partners:
 * what happened before the part happens at its first moment, what happened after it at its last, and neither takes any
 * time. A call or a wait that crosses an edge thus keeps just its time inside. Matching shows no operation, and the
 * graph has no need, that lies wholly outside. */
#ifndef PEARL_PART_H
#define PEARL_PART_H
#include "pearl/trace.h"

/* Collective. Cuts the trace to the part for which it was loaded, which must begin before its end. Times then count
 * from the start of the part. Clocks cannot be corrected afterwards. */
void pearl_cut_to_part(struct pearl_trace *trace);

/* What a time of the whole trace becomes by the cut. */
static inline uint64_t pearl_time_in_part(const struct pearl_part *part, uint64_t time)
{
    return excess_u64(min_u64(time, part->to), part->from);
}

/* In the whole timeline, whatever part it was loaded for. */
static inline uint64_t pearl_visits_of(const struct pearl_location *location, uint32_t path)
{
    const pearl_column *visits = location->amounts.count ? &location->amounts.items[PEARL_VISIT_COUNT] : NULL;
    return (visits && path < visits->count ? (uint64_t)visits->items[path] : 0) +
           (path < location->other_visits.count ? (uint64_t)location->other_visits.items[path] : 0);
}

static inline bool pearl_is_cut_off(const struct pearl_trace *trace, const struct pearl_endpoint *call)
{
    return trace->part.is_cut && (!call->leave || call->polling_since >= trace->length);
}

static inline bool pearl_record_is_cut_off(const struct pearl_trace *trace, const struct pearl_process *process,
                                           struct pearl_event_ref ref)
{
    if (!trace->part.is_cut)
        return false;
    struct pearl_endpoint call = pearl_endpoint_of(trace, process, ref);
    return pearl_is_cut_off(trace, &call);
}
#endif
