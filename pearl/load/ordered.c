#include "pearl/load/ordered.h"

#include "common/sort.h"
#include "pearl/load/signals.h"

void loader_add_turn(struct loader *loader, uint32_t begin, uint32_t end)
{
    const struct team_level *level = array_last(&loader->levels);
    if (loader_top(loader)->kind == REGION_OMP_ORDERED && level->team != PEARL_NONE)
        array_push(&loader->shared->turns,
                   (struct ordered_turn){pearl_pair(level->team, level->loops), pearl_time(&loader->timeline, begin),
                                         loader->number, loader_top(loader)->enter, begin, end});
}

static uint64_t iteration_key(const struct loader *loader, uint64_t iteration)
{
    return key_in_team(loader, KEY_ITERATION, hash_add(hash_add(0, array_last(&loader->levels)->loops), iteration));
}

void loader_add_sink(struct loader *loader, uint64_t iteration)
{
    if (loader_top(loader)->kind == REGION_OMP_ORDERED)
        add_arrival(loader, PEARL_LOCK_ACQUIRED, iteration_key(loader, iteration), loader_top(loader)->enter,
                    loader_add_event(loader));
}

void loader_add_source(struct loader *loader, uint64_t iteration)
{
    add_signal(loader, iteration_key(loader, iteration));
}

static uint64_t turn_time(const void *turn, const void *context)
{
    return ((const struct ordered_turn *)turn)->time;
}

/* OMPT reports a block's end when the next may have begun already. It cannot have been later than that. */
static void end_by(struct process_loader *shared, const struct ordered_turn *turn, uint64_t time)
{
    struct pearl_timeline *timeline = &pearl_location(shared->trace, turn->location)->timeline;
    for (uint32_t event = turn->end; pearl_time(timeline, event) > time; event--)
        pearl_set_time(timeline, event, time);
}

void loader_link_turns(struct process_loader *shared)
{
    struct map latest = {0}; /* from a loop to 1 + the index of a turn */
    stable_sort_array(&shared->turns, turn_time, NULL);
    ARRAY_EACH (turn, &shared->turns) {
        uint64_t *previous = map_at(&latest, turn->loop);
        if (*previous) {
            const struct ordered_turn *awaited = &shared->turns.items[*previous - 1];
            uint64_t key = key_of(KEY_TURN, 0, *previous);
            end_by(shared, awaited, turn->time);
            array_push(&shared->process->signals, (struct pearl_signal){key, {awaited->location, awaited->end}});
            array_push(&shared->process->arrivals,
                       (struct pearl_arrival){key, {turn->location, turn->begin}, turn->since, PEARL_LOCK_ACQUIRED});
        }
        *previous = (uint64_t)(turn - shared->turns.items) + 1;
    }
    map_free(&latest);
    array_free(&shared->turns);
}
