#include "pearl/load/loader.h"

#include <omp.h>
#include <stdatomic.h>

void loader_note(struct loader *loader, enum pearl_problem_kind kind, const char *what)
{
    pearl_note_problem(&loader->shared->trace->problems, kind, 1,
                       pearl_pair(loader->number, pearl_event_count(&loader->timeline)), "%.200s on rank %u", what,
                       loader->process->rank);
}

OTF2_CallbackCode loader_bad_reference(struct loader *loader, const char *what)
{
    loader_note(loader, PEARL_BAD_REFERENCES, what);
    return OTF2_CALLBACK_SUCCESS;
}

void loader_count_events(struct loader *loader, uint64_t count)
{
    struct pearl_load_progress *progress = loader->shared->progress;
    loader->events_left -= min_u64(count, loader->events_left);
    loader->location->events_read += count;
    uint64_t done = atomic_fetch_add(&progress->events, count) + count;
    if (progress->options->progress && omp_get_thread_num() == 0)
        progress->options->progress((double)done / (double)progress->expected, progress->options->context);
}
