#include "analyzer/findings/survey.h"

#include "cube_writer/tree.h"

#include <math.h>

#define LEAST_SHARE_OF_RUN 0.01

static enum metric_id metric_of(struct region_properties region)
{
    if (region_model(region.kind) == MODEL_DEVICE)
        return region.kind == REGION_DEVICE_KERNEL ? METRIC_gpu_kernel
               : region.kind == REGION_DEVICE_COPY ? METRIC_gpu_copy
                                                   : METRIC_gpu_communication;
    if (region_calls_device(region.kind))
        return region.kind == REGION_CUDA ? METRIC_cuda_time : METRIC_opencl_time;
    enum cube_activity activity = cube_activity_of(region);
    if (activity == CUBE_COMPUTING || activity == CUBE_IN_OVERHEAD)
        return activity == CUBE_COMPUTING ? METRIC_comp : METRIC_overhead;
    for (size_t i = 0; i < COST_METRIC_COUNT; i++)
        if (metric_times(metric_for_call(cost_metrics[i].metric, region.kind), region))
            return cost_metrics[i].metric;
    return metric_times(METRIC_mpi_init_exit, region) ? METRIC_mpi_init_exit
           : region_communicates(region.kind)         ? METRIC_mpi
                                                      : METRIC_execution;
}

static void classify(struct ana_survey *survey)
{
    uint16_t *known = xcalloc(survey->trace->defs->regions.count, sizeof *known);
    for (uint32_t i = 0; i < survey->path_count; i++) {
        const struct pearl_path *path = &survey->trace->tree.paths.items[i];
        struct region_properties region = ana_region_at(survey, i)->properties;
        if (!known[path->region])
            known[path->region] = (uint16_t)metric_of(region);
        survey->metrics[i] = known[path->region];
        bool is_on_device = region_model(region.kind) == MODEL_DEVICE;
        survey->has_devices |= is_on_device;
        survey->scopes[i] = path->parent == PEARL_NO_PATH || is_on_device ? PEARL_NONE : survey->scopes[path->parent];
        if (survey->scopes[i] == PEARL_NONE && region.kind == REGION_OMP_PARALLEL)
            survey->scopes[i] = i;
    }
    free(known);
}

/* Returns the sum. */
static uint64_t add_values(struct ana_survey *survey, const struct pearl_location *location, size_t field,
                           const double *values, size_t count)
{
    uint64_t sum = 0;
    for (size_t path = 0; values && path < count; path++) {
        uint64_t value = (uint64_t)llround(fmin(fmax(0, values[path]), 1e18));
        ((uint64_t *)&survey->sums[location->process->global_path[path]])[field / sizeof value] += value;
        sum += value;
    }
    return sum;
}

static void add_completions(struct pearl_completions *sum, const struct pearl_completions *term)
{
    for (size_t kind = 0; kind < PEARL_COMPLETED_KINDS; kind++) {
        sum->of[kind].count += term->of[kind].count;
        sum->of[kind].bytes += term->of[kind].bytes;
    }
}

#define FIELD(name) offsetof(struct ana_path_sums, name)

static void add_location(struct ana_survey *survey, const struct ana_location_values *values)
{
    static const size_t of_column[][2] = {{METRIC_time, FIELD(own)},
                                          {METRIC_omp_management, FIELD(management)},
                                          {METRIC_bytes_sent, FIELD(bytes)},
                                          {METRIC_bytes_rcvd, FIELD(bytes)},
                                          {METRIC_bytes_cout, FIELD(bytes)},
                                          {METRIC_bytes_cin, FIELD(bytes)},
                                          {METRIC_critical_path, FIELD(critical)}};
    const struct pearl_location *location = values->trace;
    size_t count = pearl_path_count(location);
    for (size_t i = 0; i < LENGTH(of_column); i++)
        add_values(survey, location, of_column[i][1], ana_find_column(values, (uint32_t)of_column[i][0]), count);
    uint64_t waiting = 0;
    EACH_METRIC (id)
        if (metric_table[id].delay)
            waiting += add_values(survey, location, FIELD(waiting), ana_find_column(values, id), count);
    survey->most_waiting = max_u64(survey->most_waiting, waiting);
    for (enum delay_kind kind = DELAY_NONE + 1; kind < DELAY_KIND_COUNT; kind++) {
        if (kind == DELAY_OMP_BARRIER || kind == DELAY_OMP_IDLE || kind == DELAY_DEVICE)
            continue;
        add_values(survey, location, FIELD(delay), ana_find_column(values, delay_metrics[kind].short_term), count);
        if (delay_metrics[kind].long_term != delay_metrics[kind].short_term)
            add_values(survey, location, FIELD(delay), ana_find_column(values, delay_metrics[kind].long_term), count);
    }
    for (size_t i = 0; i < location->amounts.count && i < PEARL_FILE_OPERATIONS; i++)
        add_values(survey, location, i == PEARL_VISIT_COUNT ? FIELD(visits) : FIELD(bytes),
                   location->amounts.items[i].items, location->amounts.items[i].count);
    ARRAY_EACH (own, &location->polls) {
        struct pearl_polls *all = &survey->sums[location->process->global_path[own - location->polls.items]].polls;
        *all = (struct pearl_polls){all->visits + own->visits, all->successes + own->successes,
                                    all->idle_visits + own->idle_visits, all->ticks + own->ticks,
                                    all->vain_ticks + own->vain_ticks};
    }
    ARRAY_EACH (own, &location->completions)
        add_completions(&survey->sums[location->process->global_path[own - location->completions.items]].completions,
                        own);
    /* The traces that have these count in nanoseconds. */
    for (size_t part = 0; part < TIME_PARTS && PEARL_TIME_PART + part < location->amounts.count; part++) {
        const pearl_column *column = &location->amounts.items[PEARL_TIME_PART + part];
        add_values(survey, location, FIELD(parts) + part * sizeof(uint64_t), column->items, column->count);
    }
}

static bool calls(const struct pearl_trace *trace, const struct pearl_process *process, enum region_kind kind)
{
    for (uint32_t path = 0; path < process->tree.paths.count; path++)
        if (pearl_region_of(trace, process, path)->properties.kind == kind)
            return true;
    return false;
}

static void add_outside(const struct pearl_trace *trace, const struct pearl_process *process, uint64_t *outside)
{
    const struct pearl_location *master = pearl_location(trace, process->first_location);
    uint32_t count = pearl_event_count(&master->timeline), init = 0, finalize = count;
    if (!calls(trace, process, REGION_MPI_INIT))
        return;
    while (init < count && pearl_kind_at(trace, master, init) != REGION_MPI_INIT)
        init++;
    if (calls(trace, process, REGION_MPI_FINALIZE))
        while (finalize && pearl_kind_at(trace, master, --finalize) != REGION_MPI_FINALIZE)
            continue;
    for (uint32_t thread = 0; init < count && thread < process->location_count; thread++) {
        ana_add_global_profile(trace, master + thread, 0, pearl_time(&master->timeline, init), outside);
        if (finalize > init && finalize < count)
            ana_add_global_profile(trace, master + thread, pearl_time(&master->timeline, finalize), UINT64_MAX,
                                   outside);
    }
}

/* A master that waits for its own threads does not count, as their work may still gain. */
static uint64_t find_hang(const struct ana_survey *survey)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t hang = UINT64_MAX;
    ARRAY_EACH (process, &trace->processes) {
        const struct pearl_location *master = pearl_location(trace, process->first_location);
        if (master->unfinished.count && ana_is_surveyed(survey, process) &&
            region_communicates(pearl_kind_at(trace, master, master->unfinished.items->enter)))
            hang = min_u64(hang, pearl_time(&master->timeline, master->unfinished.items->enter));
    }
    communicator_reduce_u64(trace->world, REDUCE_MIN, &hang, 1);
    return hang;
}

struct ana_survey ana_survey_make(const struct ana_evidence *evidence)
{
    const struct pearl_trace *trace = evidence->graph->trace;
    size_t count = trace->tree.paths.count;
    struct ana_survey survey = {.evidence = evidence,
                                .trace = trace,
                                .path_count = count,
                                .metrics = xcalloc(count, sizeof *survey.metrics),
                                .scopes = xcalloc(count, sizeof *survey.scopes),
                                .sums = xcalloc(count, sizeof *survey.sums),
                                .team_sizes = xcalloc(trace->processes.count, sizeof *survey.team_sizes),
                                .least_ticks = 1 + (uint64_t)(LEAST_SHARE_OF_RUN * (double)pearl_scaled_length(trace))};
    classify(&survey);
    ARRAY_EACH (process, &trace->processes)
        survey.ranks += !process->is_incomplete;
    communicator_reduce_u64(trace->world, REDUCE_SUM, &survey.ranks, 1);
    survey.lacks_all = !survey.ranks;
    survey.ranks = survey.lacks_all ? trace->defs->processes.count : survey.ranks;
    survey.hang = find_hang(&survey);
    uint64_t *outside = xcalloc(count, sizeof *outside);
    ARRAY_EACH (process, &trace->processes) {
        uint32_t *team_size = &survey.team_sizes[process - trace->processes.items];
        *team_size = 1;
        if (!ana_is_surveyed(&survey, process))
            continue;
        *team_size += pearl_count_workers(trace, process).at_once;
        for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
            if (trace->defs->locations.items[i].type != PEARL_METRIC_SOURCE)
                add_location(&survey, ana_values_at(evidence->values, i));
        add_outside(trace, process, outside);
    }
    for (size_t path = 0; path < count; path++) {
        survey.sums[path].own = excess_u64(survey.sums[path].own, survey.sums[path].waiting);
        survey.sums[path].outside = outside[path];
    }
    free(outside);
    communicator_reduce_u64(trace->world, REDUCE_SUM, (uint64_t *)survey.sums,
                            count * (sizeof(struct ana_path_sums) / sizeof(uint64_t)));
    communicator_reduce_u64(trace->world, REDUCE_MAX, &survey.most_waiting, 1);
    for (size_t path = 0; path < count; path++)
        add_completions(&survey.completions, &survey.sums[path].completions);
    return survey;
}

void ana_survey_free(struct ana_survey *survey)
{
    free(survey->metrics);
    free(survey->scopes);
    free(survey->sums);
    free(survey->team_sizes);
}

uint64_t ana_waiting_between(const struct pearl_graph *graph, uint32_t location, uint32_t first, uint32_t end)
{
    const pearl_edge_array *edges = &pearl_graph_at(graph, location)->edges;
    uint64_t waiting = 0;
    for (size_t i = FIRST_WHERE(k, 0, edges->count, edges->items[k].since >= first);
         i < edges->count && edges->items[i].since < end;) {
        struct pearl_gate gate = pearl_gate_at(&pearl_location(graph->trace, location)->timeline, edges, i);
        waiting += gate.ready - gate.begin;
        i += gate.count;
    }
    return waiting;
}

uint64_t ana_work_between(const struct pearl_graph *graph, uint32_t number, uint32_t first, uint32_t end)
{
    const struct pearl_location *location = pearl_location(graph->trace, number);
    const struct pearl_timeline *timeline = &location->timeline;
    if (!location->scales)
        return excess_u64(excess_u64(pearl_time(timeline, end), pearl_time(timeline, first)),
                          ana_waiting_between(graph, number, first, end));
    uint64_t work = 0, waiting = 0;
    for (uint32_t event = first; event < end; event++) {
        work +=
            pearl_scaled(graph->trace, location, event, pearl_time(timeline, event + 1) - pearl_time(timeline, event));
        waiting += pearl_scaled(graph->trace, location, event, ana_waiting_between(graph, number, event, event + 1));
    }
    return excess_u64(work, waiting);
}

void ana_add_global_profile(const struct pearl_trace *trace, const struct pearl_location *location, uint64_t begin,
                            uint64_t end, uint64_t *ticks)
{
    const struct pearl_timeline *timeline = &location->timeline;
    for (uint32_t event = timeline->events.count ? pearl_event_at(timeline, begin) : 0;
         event + 1 < timeline->events.count && pearl_time(timeline, event) < end; event++)
        if (ana_global_path(location, event) != PEARL_NONE)
            ticks[ana_global_path(location, event)] += pearl_scaled(
                trace, location, event,
                excess_u64(min_u64(end, pearl_time(timeline, event + 1)), max_u64(begin, pearl_time(timeline, event))));
}

uint64_t ana_share_largest(const struct communicator *world, uint64_t key, void *item, size_t size)
{
    uint64_t largest = key;
    communicator_reduce_u64(world, REDUCE_MAX, &largest, 1);
    uint64_t rank = key == largest ? (uint64_t)world->rank : UINT64_MAX;
    communicator_reduce_u64(world, REDUCE_MIN, &rank, 1);
    byte_array bytes = {0};
    array_append(&bytes, item, size);
    communicator_broadcast(world, (int)rank, &bytes);
    memcpy(item, bytes.items, size);
    array_free(&bytes);
    return largest;
}
