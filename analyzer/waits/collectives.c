/* Shows each rank's part in a collective operation to the patterns, and marks where ranks met. */
#include "analyzer/analysis.h"
#include "common/sort.h"

struct collective_sink {
    struct tarry_sink sink;
    struct analysis *analysis;
    const struct pearl_instance *instance;
    const struct pearl_participant *participant;
    uint32_t pattern;
    bool in_group; /* its participants meet as a group, not in pairs */
    struct {
        uint64_t sum, largest;
        const struct pearl_participant *worst;
    } found[ANA_COLUMN_COUNT];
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

static void charge(struct tarry_sink *base, const struct tarry_call *call, uint64_t value)
{
    struct collective_sink *sink = (struct collective_sink *)base;
    struct analysis *analysis = sink->analysis;
    const struct pearl_participant *waiter = sink->participant;
    if (!call || !value)
        return;
    sink->found[sink->pattern].sum += value;
    if (value > sink->found[sink->pattern].largest) {
        sink->found[sink->pattern].largest = value;
        sink->found[sink->pattern].worst = waiter;
    }
    if (!analysis->patterns->all[sink->pattern].delay) {
        ana_send_value(analysis, &waiter->end, sink->pattern, value);
        return;
    }
    const struct pearl_participant *cause = &sink->instance->participants[waiter->cause];
    struct pearl_endpoint start = cause->begin;
    if (sink->in_group)
        start.event = cause->end.event;
    struct ana_wait wait = ana_wait_between(analysis, sink->pattern, value, &waiter->end, &start);
    wait.flags |= sink->in_group ? ANA_IN_GROUP : 0;
    ana_send_wait(analysis, waiter->end.location, &wait);
}

static uint64_t awaited_by(const struct pearl_instance *instance, const struct pearl_participant *participant)
{
    return participant->cause == PEARL_NONE ? 0 : instance->participants[participant->cause].begin.time;
}

static uint64_t release_of(const struct pearl_instance *instance, const struct pearl_participant *participant)
{
    uint64_t end = participant->end.time;
    return min_u64(end, max_u64(participant->first_end, awaited_by(instance, participant)));
}

static void show(struct collective_sink *sink, const struct pearl_participant *participant)
{
    const struct pearl_instance *instance = sink->instance;
    struct tarry_call call = ana_public_call(sink->analysis->trace, &participant->end);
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
        const struct ana_pattern *shown = &sink->analysis->patterns->all[*pattern];
        if (!(shown->ignored_shapes & 1U << view.shape))
            shown->is.on_collective(&sink->sink, &view);
    }
}

static void keep_severe(struct collective_sink *sink)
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
    ARRAY_EACH (pattern, &sink->patterns) {
        const struct pearl_participant *worst = sink->found[*pattern].worst;
        if (!worst)
            continue;
        struct ana_instance severe = {sink->found[*pattern].sum, *pattern == METRIC_mpi_wait_nxn ? enter : begin, end,
                                      worst->end.location, PEARL_NONE};
        if (*pattern == METRIC_mpi_earlyreduce) {
            severe.enter = worst->begin.time;
            severe.leave = worst->end.time;
        }
        ana_keep_worse(&ana_tally(sink->analysis, *pattern, worst->path)->severe, severe);
        memset(&sink->found[*pattern], 0, sizeof *sink->found);
    }
}

static uint64_t process_key(const void *process, const void *unused)
{
    (void)unused;
    return *(const uint32_t *)process;
}

/* The points that follow this letter, and whose peer is PEARL_NONE, meet these processes. */
static void send_subset(struct collective_sink *sink, int rank)
{
    uint32_t *payload = exchange_reserve(&sink->analysis->exchange, rank, sink->analysis->subset_box,
                                         (sink->subset.count + 1) * sizeof *payload);
    payload[0] = (uint32_t)sink->subset.count;
    memcpy(payload + 1, sink->subset.items, sink->subset.count * sizeof *payload);
}

static void on_subset(void *context, const void *bytes)
{
    struct analysis *analysis = context;
    const uint32_t *payload = bytes;
    index_array subset = {0};
    array_append(&subset, payload + 1, payload[0]);
    array_push(&analysis->subsets, subset);
}

static void send_points(struct collective_sink *sink)
{
    const struct pearl_instance *instance = sink->instance;
    const struct pearl_trace *trace = sink->analysis->trace;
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
            send_subset(sink, informed = pearl_owner(trace, sink->subset.items[i]));
    for (uint32_t i = 0; i < instance->count; i++) {
        if (!all[i].takes_part)
            continue;
        struct ana_point point = {.resume = all[i].end.leave - (all[i].end.time - release_of(instance, &all[i])),
                                  .event = all[i].end.event,
                                  .cut = all[i].end.enter_event,
                                  .peer = partial ? PEARL_NONE : trace->defs->comms.items[instance->comm].group,
                                  .flags = ANA_IN_GROUP};
        if (rooted && i != instance->root) {
            point.peer = all[instance->root].end.location;
            point.flags = 0;
        } else if (rooted && partial) {
            send_subset(sink, pearl_owner(trace, all[i].process));
        }
        ana_send_point(sink->analysis, all[i].end.location, &point);
    }
}

static void on_instance(void *context, const struct pearl_instance *instance)
{
    struct collective_sink *sink = context;
    struct analysis *analysis = sink->analysis;
    sink->instance = instance;
    sink->in_group = !instance->nonblocking && instance->second_group == instance->count &&
                     instance->shape != PEARL_PREFIX && instance->shape != PEARL_IRREGULAR;
    pearl_check_instance(&analysis->violations, instance);
    for (uint32_t i = 0; i < instance->count; i++)
        if (pearl_kind_of(analysis->trace, &instance->participants[i].end) != REGION_PAUSE)
            show(sink, &instance->participants[i]);
    keep_severe(sink);
    if (sink->in_group)
        send_points(sink);
    if (instance->shape == PEARL_FINALIZE) {
        const struct pearl_endpoint *last = &instance->participants[instance->participants[0].cause].begin;
        analysis->path_start = (struct pearl_event_id){last->location, last->enter_event};
        analysis->finalized = true;
    }
}

static void count_operation(struct analysis *analysis, const struct pearl_process *process,
                            const struct pearl_collective *record)
{
    struct pearl_endpoint endpoint = pearl_endpoint_of(analysis->trace, process, record->begin);
    struct ana_location *location = ana_location(analysis, endpoint.location);
    if (record->shape == PEARL_INIT) {
        analysis->last_init_leave = max_u64(analysis->last_init_leave, endpoint.leave);
        analysis->init_ticks = max_u64(analysis->init_ticks, endpoint.leave - endpoint.enter);
        *array_add(&location->waits) = (struct ana_wait){.event = record->end.event,
                                                         .cut = endpoint.enter_event,
                                                         .cause_location = PEARL_NONE,
                                                         .receive = PEARL_NONE,
                                                         .flags = ANA_PATH_ENDS | ANA_IN_GROUP};
    } else if (record->shape == PEARL_FINALIZE) {
        analysis->last_finalize_enter = max_u64(analysis->last_finalize_enter, endpoint.enter);
        analysis->finalize_ticks = max_u64(analysis->finalize_ticks, endpoint.leave - endpoint.enter);
    } else if (pearl_shape_is_communication(record->shape) && !process->calls.items[record->begin.call].paused) {
        static const uint32_t columns[2][2] = {{METRIC_syncs_coll, METRIC_comms_cdst},
                                               {METRIC_comms_csrc, METRIC_comms_cxch}};
        ana_add(location, columns[record->sent > 0][record->received > 0], endpoint.event, 1);
        ana_add(location, METRIC_bytes_cout, endpoint.event, (double)record->sent);
        ana_add(location, METRIC_bytes_cin, endpoint.event, (double)record->received);
    }
}

void ana_find_in_collectives(struct analysis *analysis)
{
    struct pearl_trace *trace = analysis->trace;
    struct collective_sink sink = {.sink = {charge, trace->defs->ticks_per_second}, .analysis = analysis};
    for (uint32_t pattern = 0; pattern < analysis->patterns->count; pattern++)
        if (analysis->patterns->all[pattern].is.on_collective)
            array_push(&sink.patterns, pattern);
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (record, &process->collectives)
            count_operation(analysis, process, record);
    analysis->subset_box = exchange_add_handler(&analysis->exchange, on_subset, analysis);
    pearl_match_collectives(trace, &analysis->exchange, on_instance, &sink);
    array_free(&sink.patterns);
    array_free(&sink.subset);

    uint64_t *largest[] = {&analysis->last_init_leave, &analysis->last_finalize_enter, &analysis->init_ticks,
                           &analysis->finalize_ticks,  &analysis->violations.worst,    &analysis->finalized};
    for (size_t i = 0; i < LENGTH(largest); i++)
        communicator_reduce_u64(trace->world, REDUCE_MAX, largest[i], 1);
    communicator_reduce_u64(trace->world, REDUCE_SUM, &analysis->violations.count, 1);
}
