#include "analyzer/waits/unfinished.h"

#include "cube_writer/unfinished.h"

void ana_add_unfinished_waits(const struct ana_collector *collector, const struct pearl_location *location,
                              ana_candidate_array *winners)
{
    const struct pearl_timeline *timeline = &location->timeline;
    size_t count = winners->count, next = 0;
    ARRAY_EACH (call, &location->unfinished) {
        const struct pearl_region *region =
            pearl_region_of(collector->trace, location->process, pearl_path_at(timeline, call->enter));
        struct ana_wait wait = {.resume = pearl_time(timeline, call->leave),
                                .event = call->leave,
                                .enter_event = call->enter,
                                .cause_location = PEARL_NONE,
                                .pattern = (uint16_t)metric_of_unfinished(region->properties)};
        uint64_t waited = 0; /* for partners that did come, since wait.enter_event */
        for (; next < count && winners->items[next].enter_event < call->leave; next++) {
            const struct ana_wait *earlier = &winners->items[next];
            if (earlier->enter_event < call->enter)
                continue;
            waited = earlier->ticks + (earlier->enter_event == wait.enter_event ? waited : 0);
            wait.enter_event = earlier->enter_event;
            wait.event = earlier->event > wait.event ? earlier->event : wait.event;
            wait.flags = ANA_WAIT_CONTINUES;
        }
        wait.ticks = excess_u64(wait.resume, pearl_time(timeline, wait.enter_event) + waited);
        if (wait.ticks && wait.pattern && !collector->patterns->all[wait.pattern].is_skipped)
            *array_add(winners) = wait;
    }
    if (winners->count > count)
        ana_sort_candidates(winners);
}
