#include "pearl/match/collectives.h"

#include "pearl/part.h"

enum { BATCH = 1024 }; /* operations of a process that are sent together; few, so that few instances are pending */

struct pending_instance {
    uint32_t comm, arrived, expected;
    struct pearl_participant participants[];
};

struct collective_matching {
    struct pearl_trace *trace;
    struct map open; /* from (series, number) to its gathering */
    pearl_instance_visitor visit;
    void *context;
};

struct participant_payload {
    struct pearl_participant participant;
    uint64_t instance;
    uint32_t comm, position;
};

static const struct pearl_group *group_of(const struct pearl_defs *defs, uint32_t comm)
{
    return &defs->groups.items[defs->comms.items[comm].group];
}

static uint32_t size_of(const struct pearl_defs *defs, uint32_t comm)
{
    uint32_t other = defs->comms.items[comm].other_group;
    return group_of(defs, comm)->size + (other == PEARL_NONE ? 0 : defs->groups.items[other].size);
}

static uint32_t position_in(const struct pearl_defs *defs, uint32_t comm, uint32_t process)
{
    uint32_t position = pearl_group_rank(defs, group_of(defs, comm), process);
    uint32_t other = defs->comms.items[comm].other_group;
    if (position != PEARL_NONE || other == PEARL_NONE)
        return position;
    position = pearl_group_rank(defs, &defs->groups.items[other], process);
    return position == PEARL_NONE ? position : position + group_of(defs, comm)->size;
}

static void note_unmatched(struct pearl_trace *trace, const struct pearl_participant *example, const char *why)
{
    pearl_note_problem(&trace->problems, PEARL_UNMATCHED_COLLECTIVES, 1,
                       pearl_pair(example->begin.location, example->begin.event), "%.100s on rank %u, %s",
                       trace->defs->regions.items[example->begin.region].name, example->process, why);
}

static void evaluate(const struct collective_matching *matching, struct pending_instance *pending)
{
    const struct pearl_defs *defs = matching->trace->defs;
    struct pearl_participant *all = pending->participants;
    struct pearl_instance instance = {.shape = all[0].shape,
                                      .comm = pending->comm,
                                      .participants = all,
                                      .count = pending->arrived,
                                      .second_group =
                                          (uint32_t)min_u64(pending->arrived, group_of(defs, pending->comm)->size),
                                      .root = PEARL_NONE};
    bool is_cut_off = true;
    instance.is_under_way = matching->trace->part.is_cut;
    for (uint32_t i = 0; i < instance.count; i++) {
        instance.is_under_way &= all[i].end.time == matching->trace->length;
        is_cut_off &= pearl_is_cut_off(matching->trace, &all[i].end);
        if (all[i].operation != all[0].operation && (all[i].shape != PEARL_HANDLE || all[0].shape != PEARL_HANDLE)) {
            note_unmatched(matching->trace, &all[i], "which meets another operation");
            return;
        }
        if (all[i].shape == PEARL_IRREGULAR)
            instance.shape = PEARL_IRREGULAR;
        if (instance.root == PEARL_NONE && all[i].root != PEARL_NONE)
            instance.root = position_in(defs, instance.comm, all[i].root);
        instance.nonblocking |=
            pearl_kind_of(matching->trace, &all[i].end) != REGION_PAUSE &&
            (all[i].begin.enter_event != all[i].end.enter_event || all[i].begin.location != all[i].end.location);
    }
    if (is_cut_off)
        return;
    pearl_assign_roles(defs, &instance);
    matching->visit(matching->context, &instance);
}

static void on_participant(void *context, const void *bytes)
{
    struct collective_matching *matching = context;
    const struct participant_payload *payload = bytes;
    uint64_t *slot = map_at(&matching->open, payload->instance);
    struct pending_instance *pending = (struct pending_instance *)(uintptr_t)*slot;
    if (!pending) {
        uint32_t size = size_of(matching->trace->defs, payload->comm);
        pending = xcalloc(1, sizeof *pending + size * sizeof *pending->participants);
        pending->comm = payload->comm;
        pending->expected = size;
        *slot = (uintptr_t)pending;
    }
    pending->participants[payload->position] = payload->participant;
    if (++pending->arrived < pending->expected)
        return;
    map_remove(&matching->open, payload->instance, NULL);
    evaluate(matching, pending);
    free(pending);
}

/* The k-th operation of a series on one rank matches the k-th on the others. Each communicator has several series,
 * and each window one. Only operations with collective records share a series: a paused rank has no others, and would
 * fall out of step. */
enum { SERIES_PER_COMM = 6 };

static uint32_t series_of(const struct pearl_defs *defs, const struct pearl_collective *record)
{
    static const uint8_t series[PEARL_SHAPE_COUNT] = {
        [PEARL_COMM_CREATION] = 1, [PEARL_FILE_MANAGEMENT] = 2, [PEARL_FILE_TRANSFER] = 3,
        [PEARL_INIT] = 4,          [PEARL_FINALIZE] = 5,
    };
    uint32_t block = pearl_shape_is_on_window(record->shape) ? SERIES_PER_COMM : series[record->shape];
    return block * (uint32_t)defs->comms.count + record->scope;
}

/* Says for each of the process's operations how many of its series came before. Leaves `counts` zero. */
static uint32_t *number_records(const struct pearl_defs *defs, const struct pearl_process *process, uint32_t *counts)
{
    uint32_t *numbers = xcalloc(process->collectives.count, sizeof *numbers);
    ARRAY_EACH (record, &process->collectives)
        if (record->shape != PEARL_UNFINISHED)
            numbers[record - process->collectives.items] = counts[series_of(defs, record)]++;
    ARRAY_EACH (record, &process->collectives)
        if (record->shape != PEARL_UNFINISHED)
            counts[series_of(defs, record)] = 0;
    return numbers;
}

static void send_record(struct pearl_trace *trace, struct exchange *exchange, uint32_t handler,
                        const struct pearl_process *process, const struct pearl_collective *record, uint32_t number)
{
    const struct pearl_defs *defs = trace->defs;
    if (record->shape == PEARL_UNFINISHED)
        return;
    uint32_t comm = pearl_shape_is_on_window(record->shape) ? defs->windows.items[record->scope] : record->scope;
    uint32_t position = position_in(defs, comm, process->rank);
    if (comm != defs->world && (size_of(defs, comm) < 2 || group_of(defs, comm)->is_self))
        return;
    uint32_t series = series_of(defs, record);
    if (comm == defs->world && (number || position == PEARL_NONE))
        return;
    struct pearl_endpoint end = pearl_endpoint_of(trace, process, record->end);
    uint32_t path = pearl_path_at(&pearl_location(trace, end.location)->timeline, end.enter_event);
    struct pearl_participant participant = {.begin = pearl_endpoint_of(trace, process, record->begin),
                                            .end = end,
                                            .sent = record->sent,
                                            .received = record->received,
                                            .process = process->rank,
                                            .root = record->root,
                                            .sources = record->sources,
                                            .path = path == PEARL_NO_PATH ? 0 : process->global_path[path],
                                            .shape = record->shape,
                                            .operation = record->operation};
    if (position == PEARL_NONE) {
        note_unmatched(trace, &participant, "which is not in its communicator");
        return;
    }
    /* The instance goes to the rank that holds one of its members, so that small communicators cause little traffic. */
    const struct pearl_group *group = group_of(defs, comm);
    uint32_t host = group->size ? pearl_members(defs, group)[hash_add(series, number) % group->size] : 0;
    EXCHANGE_MESSAGE(exchange, pearl_owner(trace, host == PEARL_NONE ? 0 : host), handler, struct participant_payload) =
        (struct participant_payload){participant, pearl_pair(series, number), comm, position};
}

static void finish_incomplete(const struct collective_matching *matching, struct pending_instance *pending)
{
    uint32_t present = 0;
    for (uint32_t i = 0; i < pending->expected; i++)
        if (pending->participants[i].shape != PEARL_UNFINISHED)
            pending->participants[present++] = pending->participants[i];
    /* A rank without MPI_Init lost its events; the others still started together. */
    if (pending->participants[0].shape == PEARL_INIT)
        evaluate(matching, pending);
    else if (!pearl_shape_is_inferred(pending->participants[0].shape))
        note_unmatched(matching->trace, pending->participants, "which not all ranks completed");
    free(pending);
}

void pearl_match_collectives(struct pearl_trace *trace, struct exchange *exchange, pearl_instance_visitor visit,
                             void *context)
{
    if (!trace->collectives_matched)
        trace->unfinished_collectives = trace->problems.of[PEARL_UNMATCHED_COLLECTIVES].count;
    trace->problems.of[PEARL_UNMATCHED_COLLECTIVES].count = trace->unfinished_collectives;
    trace->collectives_matched = true;

    struct collective_matching matching = {.trace = trace, .visit = visit, .context = context};
    uint32_t handler = exchange_add_handler(exchange, on_participant, &matching);
    uint32_t **numbers = xcalloc(trace->processes.count, sizeof *numbers);
    uint32_t *counts = xcalloc(SERIES_PER_COMM * trace->defs->comms.count + trace->defs->windows.count, sizeof *counts);
    for (size_t i = 0; i < trace->processes.count; i++)
        numbers[i] = number_records(trace->defs, &trace->processes.items[i], counts);
    free(counts);
    size_t batch = max_u64(1, BATCH * 64 / max_u64(64, trace->processes.count));
    index_array busy = {0};
    for (uint32_t i = 0; i < trace->processes.count; i++)
        array_push(&busy, i);
    for (size_t first = 0; busy.count; first += batch) {
        size_t still_busy = 0;
        ARRAY_EACH (index, &busy) {
            const struct pearl_process *process = &trace->processes.items[*index];
            for (size_t i = first; i < min_u64(first + batch, process->collectives.count); i++)
                send_record(trace, exchange, handler, process, &process->collectives.items[i], numbers[*index][i]);
            if (first + batch < process->collectives.count)
                busy.items[still_busy++] = *index;
            else
                free(numbers[*index]);
            exchange_progress(exchange);
        }
        busy.count = still_busy;
    }
    exchange_finish(exchange);
    for (size_t i = 0; i < matching.open.capacity; i++)
        if (matching.open.entries[i].used)
            finish_incomplete(&matching, (struct pending_instance *)(uintptr_t)matching.open.entries[i].value);
    exchange_finish(exchange);
    map_free(&matching.open);
    array_free(&busy);
    free(numbers);
}
