#include "analyzer/waits/collectives.h"

#include "analyzer/waits/needs.h"
#include "common/sort.h"
#include "pearl/part.h"

struct ana_collective_sink {
    struct tarry_sink sink;
    struct ana_collector *collector;
    struct ana_run_window window;
    const struct pearl_instance *instance;
    const struct pearl_participant *participant;
    uint32_t pattern;
    bool in_group; /* its participants synchronise as a group, not in pairs */
    struct {
        uint64_t sum, largest;
        const struct pearl_participant *worst;
    } found[ANA_COLUMN_COUNT];
    index_array charged;  /* the patterns that have found something in this operation */
    index_array patterns; /* those that look at collective operations */
    index_array subset;
};

static const enum tarry_shape public_shapes[] = {
    [PEARL_BARRIER] = TARRY_BARRIER,
    [PEARL_ONE_TO_N] = TARRY_ONE_TO_N,
    [PEARL_N_TO_ONE] = TARRY_N_TO_ONE,
    [PEARL_N_TO_N] = TARRY_N_TO_N,
    [PEARL_PREFIX] = TARRY_PREFIX,
    [PEARL_IRREGULAR] = TARRY_IRREGULAR,
    [PEARL_HANDLE] = TARRY_COMMUNICATOR,
    [PEARL_COMM_CREATION] = TARRY_COMMUNICATOR,
    [PEARL_FILE_MANAGEMENT] = TARRY_FILE_MANAGEMENT,
    [PEARL_FILE_TRANSFER] = TARRY_FILE_TRANSFER,
    [PEARL_INIT] = TARRY_INIT,
    [PEARL_FINALIZE] = TARRY_FINALIZE,
    [PEARL_WINDOW_CREATE] = TARRY_WINDOW_CREATE,
    [PEARL_WINDOW_FREE] = TARRY_WINDOW_FREE,
    [PEARL_FENCE] = TARRY_FENCE,
};

void ana_add_to_instance(struct ana_collective_sink *sink, uint32_t pattern,
                         const struct pearl_participant *participant, uint64_t value)
{
    if (!sink->found[pattern].sum)
        array_push(&sink->charged, pattern);
    sink->found[pattern].sum += value;
    if (value > sink->found[pattern].largest) {
        sink->found[pattern].largest = value;
        sink->found[pattern].worst = participant;
    }
}

static void charge(struct tarry_sink *base, const struct tarry_call *call, uint64_t value)
{
    struct ana_collective_sink *sink = (struct ana_collective_sink *)base;
    if (!call || !value)
        return;
    ana_add_to_instance(sink, sink->pattern, sink->participant, value);
    ana_send_value(sink->collector, &sink->participant->end, sink->pattern, value);
}

static uint64_t awaited_by(const struct pearl_instance *instance, const struct pearl_participant *participant)
{
    return participant->cause == PEARL_NONE ? 0 : instance->participants[participant->cause].begin.time;
}

static uint64_t release_of(const struct pearl_instance *instance, const struct pearl_participant *participant)
{
    /* On skewed clocks, another rank may seem to have left before this one came. */
    uint64_t others = max_u64(participant->first_end, awaited_by(instance, participant));
    return min_u64(participant->end.time, max_u64(participant->begin.time, others));
}

static void show_to_patterns(struct ana_collective_sink *sink, const struct pearl_participant *participant)
{
    const struct pearl_instance *instance = sink->instance;
    struct tarry_call call = ana_public_call(sink->collector->trace, &participant->end);
    bool completes = sink->in_group && participant->takes_part;
    struct tarry_collective view = {.call = &call,
                                    .begin = instance->nonblocking ? call.enter : participant->begin.time,
                                    .end = instance->nonblocking ? call.leave : participant->end.time,
                                    .awaited = awaited_by(instance, participant),
                                    .bytes_sent = participant->sent,
                                    .bytes_received = participant->received,
                                    .rank = participant->process,
                                    .size = instance->count,
                                    .shape = public_shapes[instance->shape]};
    view.released = completes ? release_of(instance, participant) : view.end;
    sink->participant = participant;
    ARRAY_EACH (pattern, &sink->patterns) {
        sink->pattern = *pattern;
        const struct ana_pattern *shown = &sink->collector->patterns->all[*pattern];
        if (!(shown->ignored_shapes & 1U << view.shape))
            shown->is.on_collective(&sink->sink, &view);
    }
}

static void keep_severe(struct ana_collective_sink *sink)
{
    const struct pearl_instance *instance = sink->instance;
    uint64_t begin = UINT64_MAX;
    uint64_t enter = UINT64_MAX;
    uint64_t end = 0;
    for (const struct pearl_participant *each = instance->participants; each < instance->participants + instance->count;
         each++) {
        begin = min_u64(begin, each->begin.time);
        enter = min_u64(enter, each->begin.enter);
        end = max_u64(end, each->end.time);
    }
    ARRAY_EACH (pattern, &sink->charged) {
        const struct pearl_participant *worst = sink->found[*pattern].worst;
        struct ana_instance severe = {sink->found[*pattern].sum, *pattern == METRIC_mpi_wait_nxn ? enter : begin, end,
                                      worst->end.location, PEARL_NONE};
        if (*pattern == METRIC_mpi_earlyreduce) {
            severe.enter = worst->begin.time;
            severe.leave = worst->end.time;
        }
        ana_keep_worse(&ana_statistics_of(sink->collector->statistics, *pattern, worst->path)->severe, severe);
        memset(&sink->found[*pattern], 0, sizeof *sink->found);
    }
    sink->charged.count = 0;
}

static uint64_t process_key(const void *process, const void *unused)
{
    (void)unused;
    return *(const uint32_t *)process;
}

static void send_points(struct ana_collective_sink *sink)
{
    const struct pearl_instance *instance = sink->instance;
    const struct pearl_trace *trace = sink->collector->trace;
    const struct pearl_participant *all = instance->participants;
    bool rooted = instance->shape == PEARL_ONE_TO_N || instance->shape == PEARL_N_TO_ONE;
    sink->subset.count = 0;
    for (uint32_t i = 0; i < instance->count; i++)
        if (all[i].takes_part)
            array_push(&sink->subset, all[i].process);
    bool partial = sink->subset.count < instance->count;
    if (partial)
        stable_sort_array(&sink->subset, process_key, NULL);
    int informed = -1;
    for (size_t i = 0; partial && !rooted && i < sink->subset.count; i++)
        if (pearl_owner(trace, sink->subset.items[i]) != informed)
            ana_send_subset(sink->collector, informed = pearl_owner(trace, sink->subset.items[i]), &sink->subset);
    for (uint32_t i = 0; i < instance->count; i++) {
        if (!all[i].takes_part)
            continue;
        struct ana_sync_point point = {.resume = all[i].end.leave - (all[i].end.time - release_of(instance, &all[i])),
                                       .event = all[i].end.event,
                                       .enter_event = all[i].end.enter_event,
                                       .peer =
                                           partial ? ANA_LAST_SUBSET : trace->defs->comms.items[instance->comm].group,
                                       .flags = ANA_POINT_OF_GROUP};
        if (rooted && i != instance->root) {
            point.peer = all[instance->root].end.location;
            point.flags = 0;
        } else if (rooted && partial) {
            ana_send_subset(sink->collector, pearl_owner(trace, all[i].process), &sink->subset);
        }
        ana_send_sync_point(sink->collector, all[i].end.location, &point);
    }
}

void ana_see_instance(struct ana_collective_sink *sink, const struct pearl_instance *instance)
{
    struct ana_collector *collector = sink->collector;
    sink->instance = instance;
    sink->in_group = ana_synchronises_group(instance);
    for (uint32_t i = 0; i < instance->count; i++)
        if (region_is_mpi(pearl_kind_of(collector->trace, &instance->participants[i].end)))
            show_to_patterns(sink, &instance->participants[i]);
    keep_severe(sink);
    if (sink->in_group)
        send_points(sink);
    if (instance->shape == PEARL_FINALIZE) {
        const struct pearl_endpoint *last = &instance->participants[instance->participants[0].cause].begin;
        sink->window.last_finalize = (struct pearl_event_id){last->location, last->enter_event};
        sink->window.finalized = true;
    }
}

static void count_operation(struct ana_collector *collector, struct ana_run_window *window,
                            const struct pearl_process *process, const struct pearl_collective *record)
{
    struct pearl_endpoint endpoint = pearl_endpoint_of(collector->trace, process, record->begin);
    struct ana_location_values *location = ana_values_at(collector->values, endpoint.location);
    if (record->shape == PEARL_INIT) {
        window->last_init_leave = max_u64(window->last_init_leave, endpoint.leave);
        window->init_ticks = max_u64(window->init_ticks, endpoint.leave - endpoint.enter);
        *array_add(ana_candidates_at(collector, endpoint.location)) =
            (struct ana_wait){.event = record->end.event,
                              .enter_event = endpoint.enter_event,
                              .cause_location = PEARL_NONE,
                              .flags = ANA_WAIT_STARTS_PATH | ANA_WAIT_IN_GROUP};
    } else if (record->shape == PEARL_FINALIZE) {
        window->last_finalize_enter = max_u64(window->last_finalize_enter, endpoint.enter);
        window->finalize_ticks = max_u64(window->finalize_ticks, endpoint.leave - endpoint.enter);
    } else if (pearl_shape_is_communication(record->shape) && !process->calls.items[record->begin.call].paused &&
               !pearl_is_cut_off(collector->trace, &endpoint)) {
        static const uint32_t columns[2][2] = {{METRIC_syncs_coll, METRIC_comms_cdst},
                                               {METRIC_comms_csrc, METRIC_comms_cxch}};
        ana_add(location, columns[record->sent > 0][record->received > 0], endpoint.event, 1);
        ana_add(location, METRIC_bytes_cout, endpoint.event, (double)record->sent);
        ana_add(location, METRIC_bytes_cin, endpoint.event, (double)record->received);
    }
}

struct ana_collective_sink *ana_open_collectives(struct ana_collector *collector)
{
    struct ana_collective_sink *sink = xmalloc(sizeof *sink);
    *sink = (struct ana_collective_sink){.sink = {charge, collector->trace->defs->ticks_per_second},
                                         .collector = collector,
                                         .window.last_finalize.location = PEARL_NONE};
    for (uint32_t pattern = 0; pattern < collector->patterns->count; pattern++)
        if (collector->patterns->all[pattern].is.on_collective)
            array_push(&sink->patterns, pattern);
    ARRAY_EACH (process, &collector->trace->processes)
        ARRAY_EACH (record, &process->collectives)
            count_operation(collector, &sink->window, process, record);
    return sink;
}

struct ana_run_window ana_close_collectives(struct ana_collective_sink *sink)
{
    struct ana_run_window window = sink->window;
    uint64_t *largest[] = {&window.last_init_leave, &window.last_finalize_enter, &window.init_ticks,
                           &window.finalize_ticks, &window.finalized};
    for (size_t i = 0; i < LENGTH(largest); i++)
        communicator_reduce_u64(sink->collector->trace->world, REDUCE_MAX, largest[i], 1);
    array_free(&sink->charged);
    array_free(&sink->patterns);
    array_free(&sink->subset);
    free(sink);
    return window;
}
