#include "analyzer/waits/selection.h"

#include "analyzer/waits/needs.h"
#include "analyzer/waits/unfinished.h"
#include "analyzer/waits/wrong_order.h"

/* Makes a wait of each polling region in the run before the successful call. `successful` leads from a location and
 * Enter event to that call. */
static void spread_polling(const struct pearl_trace *trace, uint32_t location, const struct map *successful,
                           ana_candidate_array *candidates)
{
    const struct pearl_process *process = pearl_location(trace, location)->process;
    const struct pearl_timeline *timeline = &pearl_location(trace, location)->timeline;
    ana_candidate_array before = *candidates;
    *candidates = (ana_candidate_array){0};
    ARRAY_EACH (candidate, &before) {
        if (!ana_is_polling(candidate->pattern)) {
            *array_add(candidates) = *candidate;
            continue;
        }
        uint64_t call = *map_find(successful, pearl_pair(location, candidate->enter_event));
        const struct pearl_call *poll = &process->calls.items[*map_find(&process->polling, call)];
        uint64_t until = pearl_time(timeline, poll->enter) + candidate->ticks;
        for (; poll < process->calls.items + call; poll++) {
            if (process->first_location + poll->thread != location)
                continue;
            struct ana_wait part = *candidate;
            part.ticks =
                excess_u64(min_u64(until, pearl_time(timeline, poll->leave)), pearl_time(timeline, poll->enter));
            part.event = part.enter_event = poll->enter;
            part.flags &= ~ANA_WAIT_COMPETES;
            if (part.ticks)
                *array_add(candidates) = part;
        }
    }
    array_free(&before);
}

static void select_in_process(const struct ana_collector *collector, const struct pearl_process *process)
{
    struct map successful = {0};
    for (size_t i = 0; i < process->polling.capacity; i++) {
        const struct map_entry *entry = &process->polling.entries[i];
        if (entry->used)
            *map_at(&successful, pearl_pair(process->first_location + process->calls.items[entry->key].thread,
                                            process->calls.items[entry->key].enter)) = entry->key;
    }
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        ana_candidate_array *candidates = ana_candidates_at(collector, process->first_location + thread);
        ana_drop_losers(candidates);
        if (successful.count) {
            spread_polling(collector->trace, process->first_location + thread, &successful, candidates);
            ana_sort_candidates(candidates);
        }
    }
    map_free(&successful);
}

static void take_winners(struct ana_location_waits *location, ana_candidate_array *candidates)
{
    pearl_trim(candidates);
    location->waits.items = candidates->items;
    location->waits.count = location->waits.capacity = candidates->count;
    *candidates = (ana_candidate_array){0};
}

struct ana_waits *ana_select_waits(struct ana_collector *collector, const struct pearl_graph *graph)
{
    struct pearl_trace *trace = collector->trace;
    struct ana_waits *waits = xcalloc(1, sizeof *waits);
    waits->first_location = trace->first_location;
    array_reserve(&waits->locations, trace->locations.count);
    ARRAY_EACH (process, &trace->processes) {
        select_in_process(collector, process);
        ana_find_wrong_order(collector, process);
        array_free(&process->receives);
        array_free(&process->calls);
        for (uint32_t number = process->first_location; number < process->first_location + process->location_count;
             number++) {
            array_push(&waits->locations,
                       (struct ana_location_waits){.trace = pearl_location(trace, number), .number = number});
            ana_add_further_waits(collector, graph, number, ana_candidates_at(collector, number));
            ana_add_unfinished_waits(collector, pearl_location(trace, number), ana_candidates_at(collector, number));
            take_winners(array_last(&waits->locations), ana_candidates_at(collector, number));
        }
    }
    pearl_trace_drop_records(trace);
    return waits;
}
