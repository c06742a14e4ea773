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

void pearl_add_profile(const struct pearl_timeline *timeline, uint64_t *ticks)
{
    const struct pearl_timeline view = *timeline; /* which the sums cannot alias */
    uint64_t from = view.events.count ? pearl_time(&view, 0) : 0;
    for (uint32_t event = 0; event + 1 < pearl_event_count(&view); event++) {
        uint64_t until = pearl_time(&view, event + 1);
        uint32_t path = pearl_path_at(&view, event);
        if (path != PEARL_NO_PATH)
            ticks[path] += until - from;
        from = until;
    }
}
