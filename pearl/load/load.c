#include "pearl/load/load.h"

#include "pearl/load/partition.h"
#include "pearl/load/process.h"
#include "pearl/load/unify.h"

#include <math.h>
#include <omp.h>

static void take_partition(struct pearl_trace *trace)
{
    const struct pearl_defs *defs = trace->defs;
    trace->first_process = pearl_partition_of(trace, trace->world->rank)->first_process;
    array_extend(&trace->processes,
                 pearl_partition_of(trace, trace->world->rank + 1)->first_process - trace->first_process);
    if (trace->processes.count)
        trace->first_location = defs->processes.items[trace->first_process].first_location;
    ARRAY_EACH (process, &trace->processes) {
        process->rank = trace->first_process + (uint32_t)(process - trace->processes.items);
        process->first_location = defs->processes.items[process->rank].first_location;
        process->location_count = defs->processes.items[process->rank].location_count;
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            array_push(&trace->locations, (struct pearl_location){.process = process});
    }
}

/* Neighbouring processes are mostly alike, and many small arrays that grow fragment the heap. */
static void reserve_like(struct pearl_process *process, const struct pearl_process *neighbour)
{
    enum { SMALL = 1 << 16 };
    array_reserve(&process->calls, min_u64(neighbour->calls.count, SMALL));
    array_reserve(&process->sends, min_u64(neighbour->sends.count, SMALL));
    array_reserve(&process->receives, min_u64(neighbour->receives.count, SMALL));
    array_reserve(&process->collectives, min_u64(neighbour->collectives.count, SMALL));
}

/* Returns why the processes could not be read, or NULL. */
static char *read_processes(struct pearl_trace *trace, struct pearl_process *processes, size_t count,
                            const bool *selected, struct pearl_load_progress *progress)
{
    const struct pearl_defs *defs = trace->defs;
    OTF2_Reader *reader = pearl_open_reader(defs->anchor);
    if (!reader)
        return xformat("cannot read %s: %s", defs->anchor, pearl_library_error());
    for (const struct pearl_process *process = processes; process < processes + count; process++)
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            OTF2_Reader_SelectLocation(reader, defs->locations.items[process->first_location + thread].id);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    char *failure = NULL;
    for (struct pearl_process *process = processes; process < processes + count && !failure; process++) {
        if (process > processes)
            reserve_like(process, process - 1);
        const char *limit =
            !selected || selected[process->rank] ? pearl_load_process(trace, process, reader, progress) : NULL;
        if (limit)
            failure = xformat("rank %u of %s has more than %s, which is the limit", process->rank, defs->anchor, limit);
    }
    OTF2_Reader_Close(reader);
    return failure;
}

static bool read_partition(struct pearl_trace *trace, const struct pearl_load_options *options, const bool *selected,
                           struct error *err)
{
    size_t count = trace->processes.count;
    /* The library searches a reader's locations one by one, so each reader gets few. */
    size_t step = min_u64(count / 64 + 1, 32);
    struct pearl_load_progress progress = {
        .options = options, .expected = 1 + pearl_partition_of(trace, trace->world->rank)->expected_events};
    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads((int)max_u64(1, min_u64(count, (uint64_t)omp_get_max_threads())))
    for (size_t first = 0; first < count; first += step) {
        size_t length = min_u64(step, count - first);
        bool go_on;
#pragma omp critical(pearl_loading)
        go_on = ok;
        char *failure =
            go_on ? read_processes(trace, trace->processes.items + first, length, selected, &progress) : NULL;
#pragma omp critical(pearl_loading)
        if (failure && ok)
            ok = error_set(err, "%s", failure);
        free(failure);
    }
    return communicator_all_ok(trace->world, ok, err);
}

static bool refuse_if_empty(struct pearl_trace *trace, struct error *err)
{
    if (trace->tree.paths.count)
        return true;
    pearl_gather_problems(&trace->problems, trace->world);
    const string_array *damaged = &trace->problems.damaged_files;
    error_set(err, "%s has no events that can be analysed%s%s", trace->defs->anchor, damaged->count ? ": " : "",
              damaged->count ? damaged->items[0] : "");
    return communicator_all_ok(trace->world, false, err);
}

static uint64_t ticks_in(const struct pearl_defs *defs, double seconds)
{
    return (uint64_t)fmin(round(seconds * (double)defs->ticks_per_second), 0x1p63);
}

static bool read_trace(struct pearl_trace *trace, const struct pearl_load_options *options, struct error *err)
{
    trace->part.from = ticks_in(trace->defs, options->part_from);
    trace->part.to = options->part_to > 0 ? ticks_in(trace->defs, options->part_to) : UINT64_MAX;
    const bool *selected = options->select ? options->select(trace->defs, options->context) : NULL;
    pearl_partition_processes(trace, selected);
    take_partition(trace);
    if (trace->defs->bad_references)
        pearl_note_problem(&trace->problems, PEARL_BAD_REFERENCES, trace->defs->bad_references, 0,
                           "a definition in %s.def", trace->defs->stem);
    if (!read_partition(trace, options, selected, err))
        return false;
    pearl_unify_trees(trace);
    if (!refuse_if_empty(trace, err))
        return false;
    ARRAY_EACH (location, &trace->locations)
        trace->event_count += location->events_read;
    communicator_reduce_u64(trace->world, REDUCE_SUM, &trace->event_count, 1);
    pearl_trace_update_times(trace);
    return true;
}

struct pearl_trace *pearl_trace_load(const struct communicator *world, const char *anchor,
                                     const struct pearl_load_options *options, struct error *err)
{
    struct pearl_trace *trace = xcalloc(1, sizeof *trace);
    trace->world = world;
    trace->ends_early = options->until != 0;
    trace->defs = pearl_defs_read(world, anchor, err);
    if (trace->defs && read_trace(trace, options, err))
        return trace;
    pearl_trace_free(trace);
    return NULL;
}
