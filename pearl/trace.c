#include "pearl/trace.h"

#include "common/sort.h"

/* Moves an added event as near to `time` as its neighbours allow. */
static void move_added_event(struct pearl_timeline *timeline, uint32_t event, uint64_t time)
{
    if (event + 1 < pearl_event_count(timeline))
        time = min_u64(time, pearl_time(timeline, event + 1));
    pearl_set_time(timeline, event, event ? max_u64(time, pearl_time(timeline, event - 1)) : time);
}

static void copy_fork_and_join_times(struct pearl_trace *trace, const struct pearl_process *process)
{
    const struct pearl_member *members = process->members.items;
    /* Forks first, since a worker's join may be followed at once by its next fork. */
    for (int joins = 0; joins <= 1; joins++)
        ARRAY_EACH (team, &process->teams) {
            if (team->forker == PEARL_NONE)
                continue;
            const struct pearl_member *forker = &members[team->forker];
            uint64_t time =
                pearl_time_of(trace, (struct pearl_event_id){forker->location, joins ? forker->join : forker->fork});
            for (uint32_t index = team->first_member; index != PEARL_NONE; index = members[index].next_member)
                if (index != team->forker)
                    move_added_event(&pearl_location(trace, members[index].location)->timeline,
                                     joins ? members[index].join : members[index].fork, time);
        }
}

void pearl_trace_update_times(struct pearl_trace *trace)
{
    ARRAY_EACH (process, &trace->processes)
        copy_fork_and_join_times(trace, process);
    trace->length = 0;
    ARRAY_EACH (location, &trace->locations)
        if (location->timeline.events.count)
            trace->length =
                max_u64(trace->length, pearl_time(&location->timeline, pearl_event_count(&location->timeline) - 1));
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

uint32_t pearl_most_at_once(tick_array *changes)
{
    stable_sort_array(changes, sort_key_of_u64, NULL);
    int64_t now = 0, most = 0;
    ARRAY_EACH (change, changes) {
        now += *change % 2 ? 1 : -1;
        most = now > most ? now : most;
    }
    array_free(changes);
    return (uint32_t)most;
}

struct pearl_workers pearl_count_workers(const struct pearl_trace *trace, const struct pearl_process *process)
{
    struct pearl_workers workers = {0};
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        workers.all += pearl_is_worker(trace, pearl_location(trace, process->first_location + thread));
    /* Mostly one team has them all. And outside the trace's part, teams take no time. */
    for (size_t i = 0; i < process->teams.count && workers.at_once < workers.all; i++) {
        uint32_t size = 0;
        for (uint32_t member = process->teams.items[i].first_member; member != PEARL_NONE;
             member = process->members.items[member].next_member)
            size += !process->members.items[member].forked;
        workers.at_once = (uint32_t)max_u64(workers.at_once, size);
    }
    tick_array changes = {0};
    for (size_t i = 0; i < process->members.count && workers.at_once < workers.all; i++) {
        const struct pearl_member *member = &process->members.items[i];
        if (member->forked)
            continue;
        array_push(&changes, 2 * pearl_time_of(trace, (struct pearl_event_id){member->location, member->fork}) + 1);
        array_push(&changes, 2 * pearl_time_of(trace, (struct pearl_event_id){member->location, member->join}));
    }
    workers.at_once = (uint32_t)min_u64(workers.all, max_u64(workers.at_once, pearl_most_at_once(&changes)));
    return workers;
}

uint64_t pearl_polling_since(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t call)
{
    uint32_t first = (uint32_t)*map_find(&process->polling, call);
    return pearl_time_of(
        trace, pearl_event_id_of(process, (struct pearl_event_ref){process->calls.items[first].enter, first}));
}

struct pearl_endpoint pearl_stretch_as_call(const struct pearl_trace *trace, struct pearl_event_id since, uint32_t at)
{
    const struct pearl_location *location = pearl_location(trace, since.location);
    uint64_t begin = pearl_time(&location->timeline, since.event), end = pearl_time(&location->timeline, at);
    uint32_t path = pearl_path_at(&location->timeline, since.event);
    return (struct pearl_endpoint){.time = end,
                                   .enter = begin,
                                   .leave = end,
                                   .polling_since = begin,
                                   .location = since.location,
                                   .event = at,
                                   .enter_event = since.event,
                                   .region = path == PEARL_NO_PATH ? trace->defs->threads_region
                                                                   : location->process->tree.paths.items[path].region};
}

void pearl_trace_drop_records(struct pearl_trace *trace)
{
    ARRAY_EACH (process, &trace->processes) {
        array_free(&process->calls);
        array_free(&process->envelopes);
        array_free(&process->sends);
        array_free(&process->receives);
        array_free(&process->probes);
        array_free(&process->collectives);
        array_free(&process->rma);
        array_free(&process->accesses);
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
        array_free(&process->gaps);
        array_free(&process->any_source_paths);
        array_free(&process->teams);
        array_free(&process->members);
        array_free(&process->barriers);
        array_free(&process->signals);
        array_free(&process->arrivals);
        array_free(&process->wakeups);
        array_free(&process->notifications);
        array_free(&process->pool_tasks);
        array_free(&process->tasks);
        array_free(&process->dependences);
        array_free(&process->operations);
        array_free(&process->device_dependences);
        array_free(&process->device_waits);
    }
    ARRAY_EACH (location, &trace->locations) {
        array_free(&location->timeline.events);
        array_free(&location->timeline.high_bits);
        ARRAY_EACH (column, &location->amounts)
            array_free(column);
        array_free(&location->amounts);
        array_free(&location->other_visits);
        array_free(&location->resumptions);
        pearl_spans_free(&location->spans);
        array_free(&location->memberships);
        array_free(&location->unfinished);
        array_free(&location->folded);
        array_free(&location->polls);
        array_free(&location->completions);
        free(location->recording_shares);
        free(location->scales);
    }
    array_free(&trace->processes);
    array_free(&trace->locations);
    array_free(&trace->periods);
    pearl_mixes_free(&trace->mixes);
    pearl_tree_free(&trace->tree);
    string_array_free(&trace->problems.damaged_files);
    shared_table_free(&trace->partitions);
    pearl_defs_free(trace->defs);
    free(trace);
}
