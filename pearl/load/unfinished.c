#include "pearl/load/unfinished.h"

/* Where the thread was until its end, with any records that the call holds. Empty if that was no blocking call. */
static struct pearl_stretch last_call(const struct loader *loader)
{
    const struct pearl_timeline *timeline = &loader->location->timeline;
    uint32_t leave = pearl_event_count(timeline) - 1;
    while (leave && pearl_time(timeline, leave - 1) == pearl_time(timeline, leave))
        leave--;
    uint32_t enter = leave, path = leave ? pearl_path_at(timeline, leave - 1) : PEARL_NO_PATH;
    if (path == PEARL_NO_PATH ||
        !region_can_wait(pearl_region_of(loader->shared->trace, loader->process, path)->properties))
        return (struct pearl_stretch){0};
    while (enter && pearl_path_at(timeline, enter - 1) == path)
        enter--;
    return (struct pearl_stretch){enter, leave};
}

/* The first call of the run of failed polls that the thread ended in, or that led up to its last call. */
static uint32_t first_poll(const struct loader *loader, struct pearl_stretch last)
{
    const struct pearl_process *process = loader->process;
    if (loader->polling_run != PEARL_NONE || !last.leave)
        return loader->polling_run;
    size_t call = process->calls.count;
    while (call && process->calls.items[call - 1].thread != loader->thread)
        call--;
    const uint64_t *first =
        call && process->calls.items[call - 1].enter == last.enter ? map_find(&process->polling, call - 1) : NULL;
    return first ? (uint32_t)*first : PEARL_NONE;
}

void loader_find_unfinished(const struct loader *loader)
{
    struct pearl_location *location = loader->location;
    const struct pearl_process *process = loader->process;
    uint32_t count = pearl_event_count(&location->timeline);
    if (!count || pearl_time(&location->timeline, count - 1) < loader->shared->cut_off_at)
        return;
    struct pearl_stretch last = last_call(loader);
    for (size_t i = first_poll(loader, last); i < process->calls.count; i++) {
        const struct pearl_call *poll = &process->calls.items[i];
        if (poll->thread == loader->thread && poll->enter < poll->leave && (!last.leave || poll->leave <= last.enter))
            array_push(&location->unfinished, (struct pearl_stretch){poll->enter, poll->leave});
    }
    if (last.leave)
        array_push(&location->unfinished, last);
}
