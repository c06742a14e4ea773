#include "pearl/trace.h"

#include "pearl/load/loader.h"
#include "pearl/load/shares.h"

#include <omp.h>

static void take_share(struct pearl_trace *trace)
{
    const struct pearl_defs *defs = trace->defs;
    trace->first_process = pearl_share_of(trace, trace->world->rank)->first_process;
    array_extend(&trace->processes,
                 pearl_share_of(trace, trace->world->rank + 1)->first_process - trace->first_process);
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

/* Neighbours are mostly alike, and many small arrays that grow leave the heap in pieces. */
static void expect_as_much(struct pearl_process *process, const struct pearl_process *neighbour)
{
    enum { SMALL = 1 << 16 };
    array_reserve(&process->calls, min_u64(neighbour->calls.count, SMALL));
    array_reserve(&process->sends, min_u64(neighbour->sends.count, SMALL));
    array_reserve(&process->receives, min_u64(neighbour->receives.count, SMALL));
    array_reserve(&process->collectives, min_u64(neighbour->collectives.count, SMALL));
}

/* Returns why the processes could not be read, or NULL. */
static char *read_processes(struct pearl_trace *trace, struct pearl_process *processes, size_t count,
                            const bool *selected, struct pearl_meter *meter)
{
    const struct pearl_defs *defs = trace->defs;
    OTF2_Reader *reader = pearl_open_reader(defs->anchor);
    if (!reader)
        return xformat("cannot read %s: %s", defs->anchor, pearl_library_complaint());
    for (const struct pearl_process *process = processes; process < processes + count; process++)
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            OTF2_Reader_SelectLocation(reader, defs->locations.items[process->first_location + thread].id);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    char *failure = NULL;
    for (struct pearl_process *process = processes; process < processes + count && !failure; process++) {
        if (process > processes)
            expect_as_much(process, process - 1);
        const char *limit =
            !selected || selected[process->rank] ? pearl_load_process(trace, process, reader, meter) : NULL;
        if (limit)
            failure = xformat("rank %u of %s has more than %s, which is the limit", process->rank, defs->anchor, limit);
    }
    OTF2_Reader_Close(reader);
    return failure;
}

static bool read_share(struct pearl_trace *trace, const struct pearl_load_options *options, const bool *selected,
                       struct error *err)
{
    size_t count = trace->processes.count;
    /* The library searches a reader's locations one by one, so each reader gets few. */
    size_t step = min_u64(count / 64 + 1, 32);
    struct pearl_meter meter = {.options = options,
                                .expected = 1 + pearl_share_of(trace, trace->world->rank)->expected_events};
    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads((int)max_u64(1, min_u64(count, (uint64_t)omp_get_max_threads())))
    for (size_t first = 0; first < count; first += step) {
        size_t length = min_u64(step, count - first);
        bool go_on;
#pragma omp critical(pearl_loading)
        go_on = ok;
        char *failure = go_on ? read_processes(trace, trace->processes.items + first, length, selected, &meter) : NULL;
#pragma omp critical(pearl_loading)
        if (failure && ok)
            ok = error_set(err, "%s", failure);
        free(failure);
    }
    return communicator_all_ok(trace->world, ok, err);
}

/* Numbers call paths by their first appearance, process after process, whatever the number of ranks. */
static bool unify_trees(struct pearl_trace *trace, struct error *err)
{
    struct pearl_tree own = {0};
    bool fits = true;
    ARRAY_EACH (process, &trace->processes) {
        process->global_path = xcalloc(process->tree.paths.count, sizeof *process->global_path);
        fits =
            fits && pearl_tree_merge(&own, process->tree.paths.items, process->tree.paths.count, process->global_path);
    }
    byte_array bytes = {0};
    array_append(&bytes, own.paths.items, own.paths.count * sizeof *own.paths.items);
    byte_array *all = communicator_gather(trace->world, &bytes);
    index_array numbers = {0};
    for (int rank = 0; all && fits && rank < trace->world->size; rank++) {
        size_t count = all[rank].count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        fits = pearl_tree_merge(&trace->tree, (struct pearl_path *)all[rank].items, count, numbers.items);
    }
    communicator_free_arrays(trace->world, all);
    array_append(&bytes, trace->tree.paths.items, trace->tree.paths.count * sizeof(struct pearl_path));
    communicator_broadcast(trace->world, 0, &bytes);
    if (!fits)
        error_set(err, "%s has more than %u call paths, which is the limit", trace->defs->anchor, PEARL_NO_PATH);
    fits = communicator_all_ok(trace->world, fits, err);
    if (fits) {
        size_t count = bytes.count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        pearl_tree_merge(&trace->tree, (struct pearl_path *)bytes.items, count, numbers.items);
        pearl_tree_merge(&trace->tree, own.paths.items, own.paths.count, numbers.items);
        ARRAY_EACH (process, &trace->processes)
            for (size_t path = 0; path < process->tree.paths.count; path++)
                process->global_path[path] = numbers.items[process->global_path[path]];
    }
    pearl_tree_seal(&trace->tree);
    array_free(&numbers);
    array_free(&bytes);
    pearl_tree_free(&own);
    return fits;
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

static bool read_trace(struct pearl_trace *trace, const struct pearl_load_options *options, struct error *err)
{
    const bool *selected = options->select ? options->select(trace->defs, options->context) : NULL;
    if (!pearl_plan_shares(trace, selected, err))
        return false;
    take_share(trace);
    if (trace->defs->bad_references)
        pearl_note_problem(&trace->problems, PEARL_BAD_REFERENCES, trace->defs->bad_references, 0,
                           "a definition in %s.def", trace->defs->stem);
    if (!read_share(trace, options, selected, err) || !unify_trees(trace, err) || !refuse_if_empty(trace, err))
        return false;
    ARRAY_EACH (location, &trace->locations)
        trace->event_count += location->events_read;
    communicator_reduce_u64(trace->world, REDUCE_SUM, &trace->event_count, 1);
    pearl_trace_settle_times(trace);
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

/* Moves an added event as near to `time` as its neighbours allow. */
static void echo(struct pearl_timeline *line, uint32_t event, uint64_t time)
{
    if (event + 1 < pearl_event_count(line))
        time = min_u64(time, pearl_time(line, event + 1));
    pearl_set_time(line, event, event ? max_u64(time, pearl_time(line, event - 1)) : time);
}

static void echo_forks_and_joins(struct pearl_trace *trace, const struct pearl_process *process)
{
    const struct pearl_member *members = process->members.items;
    /* Forks first, since a join's echo may be followed at once by that of the next fork. */
    for (int joins = 0; joins <= 1; joins++)
        ARRAY_EACH (world, &process->teams) {
            if (world->forker == PEARL_NONE)
                continue;
            const struct pearl_member *forker = &members[world->forker];
            uint64_t time =
                pearl_time_of(trace, (struct pearl_place){forker->location, joins ? forker->join : forker->fork});
            for (uint32_t index = world->first_member; index != PEARL_NONE; index = members[index].next_member)
                if (index != world->forker)
                    echo(&pearl_location(trace, members[index].location)->line,
                         joins ? members[index].join : members[index].fork, time);
        }
}

void pearl_trace_settle_times(struct pearl_trace *trace)
{
    ARRAY_EACH (process, &trace->processes)
        echo_forks_and_joins(trace, process);
    trace->length = 0;
    ARRAY_EACH (location, &trace->locations)
        if (location->line.steps.count)
            trace->length = max_u64(trace->length, pearl_time(&location->line, pearl_event_count(&location->line) - 1));
    communicator_reduce_u64(trace->world, REDUCE_MAX, &trace->length, 1);
}

bool pearl_is_worker(const struct pearl_trace *trace, const struct pearl_location *location)
{
    const struct pearl_process *process = location->process;
    if (pearl_location_number(trace, location) == process->first_location)
        return false;
    ARRAY_EACH (index, &location->memberships)
        if (!process->members.items[*index].forked)
            return true;
    return false;
}

uint64_t pearl_polling_since(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t call)
{
    uint32_t first = (uint32_t)*map_find(&process->polling, call);
    return pearl_time_of(trace, pearl_place_of(process, (struct pearl_mark){process->calls.items[first].enter, first}));
}

void pearl_trace_drop_records(struct pearl_trace *trace)
{
    ARRAY_EACH (process, &trace->processes) {
        array_free(&process->calls);
        array_free(&process->labels);
        array_free(&process->sends);
        array_free(&process->receives);
        array_free(&process->probes);
        array_free(&process->collectives);
        array_free(&process->rma);
        map_free(&process->polling);
    }
}

void pearl_trace_free(struct pearl_trace *trace)
{
    if (!trace)
        return;
    pearl_trace_drop_records(trace);
    ARRAY_EACH (process, &trace->processes) {
        pearl_tree_free(&process->tree);
        free(process->global_path);
        array_free(&process->teams);
        array_free(&process->members);
        array_free(&process->barriers);
        array_free(&process->signals);
        array_free(&process->arrivals);
        array_free(&process->task_ends);
    }
    ARRAY_EACH (location, &trace->locations) {
        array_free(&location->line.steps);
        array_free(&location->line.eras);
        ARRAY_EACH (column, &location->amounts)
            array_free(column);
        array_free(&location->amounts);
        array_free(&location->memberships);
    }
    array_free(&trace->processes);
    array_free(&trace->locations);
    pearl_tree_free(&trace->tree);
    string_array_free(&trace->problems.damaged_files);
    shared_table_free(&trace->shares);
    pearl_defs_free(trace->defs);
    free(trace);
}
