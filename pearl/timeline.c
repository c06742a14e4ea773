#include "pearl/timeline.h"
#include "common/search.h"

void pearl_set_time(struct pearl_timeline *timeline, uint32_t event, uint64_t time)
{
    timeline->events.items[event] = time << PEARL_PATH_BITS | pearl_path_at(timeline, event);
    if (time >> PEARL_TIME_BITS)
        array_extend(&timeline->high_bits, (size_t)event + 1);
    if (event < timeline->high_bits.count)
        timeline->high_bits.items[event] = (uint32_t)(time >> PEARL_TIME_BITS);
}

uint32_t pearl_event_at(const struct pearl_timeline *timeline, uint64_t time)
{
    return FIRST_WHERE(i, 1, pearl_event_count(timeline), pearl_time(timeline, i) > time) - 1;
}

void pearl_add_profile(const struct pearl_timeline *timeline, uint64_t begin, uint64_t end, uint64_t *ticks)
{
    if (!timeline->events.count)
        return;
    const struct pearl_timeline view = *timeline; /* which the sums cannot alias */
    uint32_t event = pearl_event_at(&view, begin);
    for (uint64_t from = max_u64(begin, pearl_time(&view, event)); from < end && event + 1 < view.events.count;
         event++) {
        uint64_t until = min_u64(end, pearl_time(&view, event + 1));
        uint32_t path = pearl_path_at(&view, event);
        if (path != PEARL_NO_PATH)
            ticks[path] += until - from;
        from = until;
    }
}
