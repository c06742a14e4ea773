#include "analyzer/scale/gaps.h"

#include "cube_writer/metrics.h"
#include "pearl/scale.h"

enum call_class { UNCLASSED, NEVER_WAITS, MAY_WAIT, NEEDS_RECORDS };

struct gap_span {
    uint64_t begin, end;
};

struct gap_search {
    struct pearl_trace *trace;
    uint8_t *classes; /* by region */
    struct pearl_process *process;
    struct ana_twins *twins;
    struct map twin_of;
    ARRAY(struct gap_span) gaps;
};

static enum call_class class_of(const struct gap_search *search, uint32_t path)
{
    uint32_t number = search->process->tree.paths.items[path].region;
    struct region_properties region = search->trace->defs->regions.items[number].properties;
    if (!search->classes[number]) {
        bool has_partners = metric_times(METRIC_mpi_point2point, region) ||
                            metric_times(METRIC_mpi_collective, region) ||
                            metric_times(METRIC_mpi_sync_collective, region) || region.kind == REGION_MPI_WIN_START ||
                            region.kind == REGION_MPI_WIN_COMPLETE || region.kind == REGION_MPI_WIN_WAIT;
        search->classes[number] = !ana_may_wait(region)                          ? NEVER_WAITS
                                  : has_partners && !region_is_poll(region.kind) ? NEEDS_RECORDS
                                                                                 : MAY_WAIT;
    }
    return search->classes[number];
}

static uint32_t twin_of(struct gap_search *search, uint32_t path)
{
    struct pearl_process *process = search->process;
    uint64_t *twin = map_at(&search->twin_of, path);
    if (!*twin) {
        uint32_t parent = process->tree.paths.items[path].parent;
        *twin = process->tree.paths.count;
        array_push(&process->tree.paths, (struct pearl_path){parent, search->trace->defs->off_region, PEARL_NONE});
        array_push(&search->twins->originals, path);
        process->global_path = xrealloc(process->global_path, *twin + 1, sizeof *process->global_path);
        process->global_path[*twin] = process->global_path[parent == PEARL_NO_PATH ? path : parent];
    }
    return (uint32_t)*twin;
}

/* Moves one visit to the twin, without its callees. */
static void set_apart(struct gap_search *search, struct pearl_location *location, struct pearl_stretch visit,
                      bool was_counted)
{
    if (pearl_path_count(location) >= PEARL_NO_PATH)
        return;
    uint32_t path = pearl_path_at(&location->timeline, visit.enter), twin = twin_of(search, path);
    for (uint32_t event = visit.enter; event < visit.leave; event++)
        if (pearl_path_at(&location->timeline, event) == path)
            pearl_set_path(&location->timeline, event, twin);
    array_extend(&location->amounts, PEARL_VISIT_COUNT + 1);
    pearl_column *visits = &location->amounts.items[PEARL_VISIT_COUNT];
    if (was_counted && *pearl_column_at(visits, path) >= 1) {
        visits->items[path]--;
        ++*pearl_column_at(visits, twin);
    }
}

static bool is_within(const struct gap_search *search, uint32_t path, uint32_t caller)
{
    while (path != PEARL_NO_PATH && path > caller)
        path = search->process->tree.paths.items[path].parent;
    return path == caller;
}

/* The visit that begins at an event; empty if none does. */
static struct pearl_stretch visit_from(const struct gap_search *search, const struct pearl_timeline *timeline,
                                       uint32_t event)
{
    uint32_t path = pearl_path_at(timeline, event), leave = event;
    if (!event || !is_within(search, pearl_path_at(timeline, event - 1), path))
        while (leave + 1 < pearl_event_count(timeline) && is_within(search, pearl_path_at(timeline, leave), path))
            leave++;
    return (struct pearl_stretch){event, leave};
}

/* The user's own pauses lie within the stretches. */
static void find_gaps(struct gap_search *search, struct pearl_location *master)
{
    const struct pearl_timeline *timeline = &master->timeline;
    for (uint32_t event = 0; event + 1 < pearl_event_count(timeline); event++) {
        uint32_t path = pearl_path_at(timeline, event);
        if (path >= search->twins->first || pearl_kind_at(search->trace, master, event) != REGION_PAUSE)
            continue;
        struct pearl_stretch visit = visit_from(search, timeline, event);
        struct gap_span gap = {pearl_time(timeline, event), pearl_time(timeline, visit.leave)};
        uint64_t middle = gap.begin + (gap.end - gap.begin) / 2;
        const struct pearl_period *period = pearl_period_at(search->trace, middle);
        if (visit.leave > event &&
            (middle <= period->from + PEARL_EDGE_TICKS || middle + PEARL_EDGE_TICKS >= period->to)) {
            set_apart(search, master, visit, true);
            array_push(&search->gaps, gap);
            array_push(&search->process->gaps, (struct pearl_gap){.event = event});
        }
    }
}

/* Such a call was complete, even if its stretch ends with it. */
static bool ends_with_record(const struct pearl_timeline *timeline, struct pearl_stretch visit)
{
    uint32_t last = visit.leave - 1;
    return last > visit.enter && pearl_path_at(timeline, last) == pearl_path_at(timeline, last - 1) &&
           pearl_time(timeline, last) == pearl_time(timeline, visit.leave);
}

static void find_cut_calls(struct gap_search *search, uint32_t thread)
{
    struct pearl_location *location = pearl_location(search->trace, search->process->first_location + thread);
    const struct pearl_timeline *timeline = &location->timeline;
    uint8_t *has_records = xcalloc(timeline->events.count / 8 + 1, 1); /* a bit for each event */
    ARRAY_EACH (call, &search->process->calls)
        if (call->thread == thread)
            has_records[call->enter / 8] |= 1U << call->enter % 8;
    size_t next = 0;
    for (uint32_t event = 0; event + 1 < pearl_event_count(timeline); event++) {
        uint32_t path = pearl_path_at(timeline, event);
        if (path >= search->twins->first || class_of(search, path) == NEVER_WAITS || ana_hangs_at(location, event))
            continue;
        struct pearl_stretch visit = visit_from(search, timeline, event);
        if (visit.leave == event)
            continue;
        uint64_t begin = pearl_time(timeline, event);
        while (next < search->gaps.count && search->gaps.items[next].end <= begin + PEARL_EDGE_TICKS)
            next++;
        bool is_reopened = next && search->gaps.items[next - 1].end + PEARL_EDGE_TICKS >= begin;
        bool is_open = next < search->gaps.count &&
                       search->gaps.items[next].begin <= pearl_time(timeline, visit.leave) + PEARL_EDGE_TICKS &&
                       !ends_with_record(timeline, visit);
        enum region_kind kind = pearl_kind_at(search->trace, location, event);
        if (is_open && !thread && region_communicates(kind))
            search->process->gaps.items[next].cuts_mpi_call = true;
        if (is_open && !thread && (region_model(kind) == MODEL_PTHREAD || region_calls_device(kind)))
            search->process->gaps.items[next].cuts_wait_for_threads = true;
        bool lacks_records = !(has_records[event / 8] >> event % 8 & 1);
        if (is_open || (lacks_records && (is_reopened || class_of(search, path) == NEEDS_RECORDS)))
            set_apart(search, location, visit, !is_reopened);
    }
    free(has_records);
}

static bool is_at_gap(const struct gap_search *search, uint64_t time)
{
    size_t next = FIRST_WHERE(i, 0, search->gaps.count, search->gaps.items[i].begin + PEARL_EDGE_TICKS >= time);
    return next < search->gaps.count && search->gaps.items[next].begin <= time + PEARL_EDGE_TICKS;
}

/* A team that an edge cuts meets there as at a barrier, so that the replay has its last work and can even it out. */
static void close_cut_teams(const struct gap_search *search)
{
    struct pearl_process *process = search->process;
    ARRAY_EACH (member, &process->members) {
        const struct pearl_timeline *timeline = &pearl_location(search->trace, member->location)->timeline;
        if (member->leave == PEARL_NONE || !is_at_gap(search, pearl_time(timeline, member->leave)))
            continue;
        struct pearl_barrier *last =
            member->first_barrier == PEARL_NONE ? NULL : &process->barriers.items[member->last_barrier];
        if (last && pearl_time(timeline, last->leave) == pearl_time(timeline, member->leave))
            continue;
        member->last_barrier = *(last ? &last->next : &member->first_barrier) = (uint32_t)process->barriers.count;
        array_push(&process->barriers, (struct pearl_barrier){member->leave, member->leave, member->leave, PEARL_NONE});
    }
}

/* Collective. By call path of the whole trace: whether it is more than the place of gaps. */
static uint64_t *find_lasting_paths(const struct pearl_trace *trace)
{
    uint64_t *lasts = xcalloc(trace->tree.paths.count, sizeof *lasts);
    for (size_t i = 0; i < trace->tree.paths.count; i++) {
        const struct pearl_path *path = &trace->tree.paths.items[i];
        lasts[i] = path->region != trace->defs->off_region || path->parent == PEARL_NO_PATH;
        if (path->parent != PEARL_NO_PATH)
            lasts[path->parent] = true;
    }
    ARRAY_EACH (location, &trace->locations)
        for (size_t path = 0; location->amounts.count && path < location->amounts.items[PEARL_VISIT_COUNT].count;
             path++)
            lasts[location->process->global_path[path]] |= location->amounts.items[PEARL_VISIT_COUNT].items[path] > 0;
    communicator_reduce_u64(trace->world, REDUCE_MAX, lasts, trace->tree.paths.count);
    return lasts;
}

static void drop_paths_of_gaps(struct pearl_trace *trace)
{
    uint64_t *numbers = find_lasting_paths(trace); /* each flag gives way to the path's new number */
    size_t kept = 0;
    for (size_t i = 0; i < trace->tree.paths.count; i++) {
        struct pearl_path path = trace->tree.paths.items[i];
        path.parent = path.parent == PEARL_NO_PATH ? PEARL_NO_PATH : (uint32_t)numbers[path.parent];
        if (numbers[i]) {
            numbers[i] = kept;
            trace->tree.paths.items[kept++] = path;
        } else {
            numbers[i] = path.parent;
        }
    }
    trace->tree.paths.count = kept;
    ARRAY_EACH (process, &trace->processes)
        for (size_t path = 0; path < process->tree.paths.count; path++)
            process->global_path[path] = (uint32_t)numbers[process->global_path[path]];
    free(numbers);
}

struct ana_twins *ana_set_gaps_apart(struct pearl_trace *trace)
{
    struct ana_twins *twins = xcalloc(trace->processes.count, sizeof *twins);
    uint8_t *classes = xcalloc(trace->defs->regions.count, sizeof *classes);
    ARRAY_EACH (process, &trace->processes) {
        struct gap_search search = {trace, classes, process, .twins = &twins[process - trace->processes.items]};
        search.twins->first = (uint32_t)process->tree.paths.count;
        for (uint32_t thread = 0; thread < process->location_count; thread++) {
            if (!thread)
                find_gaps(&search, pearl_location(trace, process->first_location));
            find_cut_calls(&search, thread);
        }
        close_cut_teams(&search);
        map_free(&search.twin_of);
        array_free(&search.gaps);
    }
    free(classes);
    drop_paths_of_gaps(trace);
    return twins;
}

void ana_return_cut_calls(const struct pearl_trace *trace, const struct ana_twins *twins,
                          struct pearl_location *location)
{
    uint32_t *targets = xcalloc(twins->originals.count + 1, sizeof *targets);
    for (uint32_t i = 0; i < twins->originals.count; i++) {
        uint32_t twin = twins->first + i, original = twins->originals.items[i];
        bool is_gap = pearl_region_of(trace, location->process, original)->properties.kind == REGION_PAUSE;
        targets[i] = is_gap ? twin : original;
        pearl_column *visits = location->amounts.count ? &location->amounts.items[PEARL_VISIT_COUNT] : NULL;
        if (visits && twin < visits->count) {
            visits->items[original] += is_gap ? 0 : visits->items[twin];
            visits->items[twin] = 0;
        }
    }
    for (uint32_t event = 0; event < pearl_event_count(&location->timeline); event++) {
        uint32_t path = pearl_path_at(&location->timeline, event);
        if (path >= twins->first && path != PEARL_NO_PATH)
            pearl_set_path(&location->timeline, event, targets[path - twins->first]);
    }
    free(targets);
}
