/* Finds the call that launched each operation, and the operations that each call waited for. Tarry's traces name them.
 * In others they follow from the order and the times. */
#include "common/sort.h"
#include "pearl/devices.h"
#include "pearl/load/calls.h"
#include "pearl/load/devices.h"
#include "pearl/violations.h"

#include <math.h>

struct linking {
    const struct pearl_trace *trace;
    struct pearl_process *process;
    struct device_table *table;
    uint32_t *launches; /* by operation: its call, or PEARL_NONE */
};

static uint64_t enter_key(const void *call, const void *context)
{
    const struct linking *linking = context;
    return pearl_time_of(linking->trace, linking->table->calls.items[*(const uint32_t *)call].enter);
}

static uint64_t begin_key(const void *operation, const void *context)
{
    const struct linking *linking = context;
    return pearl_begin_of(linking->trace, &linking->process->operations.items[*(const uint32_t *)operation]);
}

static void add_wait(struct linking *linking, const struct host_call *call, uint32_t operation)
{
    if (call->leave != call->enter.event) /* else it is inside an MPI call, whose time this is */
        array_push(&linking->process->device_waits, (struct pearl_device_wait){call->enter, call->leave, operation});
}

static void follow_ids(struct linking *linking)
{
    const struct device_table *table = linking->table;
    const uint64_t *operation;
    ARRAY_EACH (launch, &table->launches)
        if ((operation = map_find(&table->operations, launch->id)))
            linking->launches[*operation] = launch->from;
    ARRAY_EACH (wait, &table->awaited)
        if ((operation = map_find(&table->operations, wait->id)))
            add_wait(linking, &table->calls.items[wait->from], (uint32_t)*operation);
    ARRAY_EACH (earlier, &table->predecessors)
        if ((operation = map_find(&table->operations, earlier->id)))
            array_push(&linking->process->device_dependences, (struct pearl_dependence){*operation, earlier->from});
}

/* Calls and operations pair in order. Where some are missing, each operation takes the latest call before it that is
 * left, so that the pairs are right again after each synchronisation. */
static void pair(struct linking *linking, enum device_use use, uint32_t stream)
{
    index_array calls = {0}, operations = {0};
    for (uint32_t i = 0; i < linking->table->calls.count; i++)
        if (linking->table->calls.items[i].use & use && linking->table->calls.items[i].stream == stream)
            array_push(&calls, i);
    for (uint32_t i = 0; calls.count && i < linking->process->operations.count; i++) {
        enum region_kind kind = linking->trace->defs->regions.items[linking->table->regions.items[i]].properties.kind;
        if (linking->launches[i] == PEARL_NONE && (kind == REGION_DEVICE_COPY) == (use == DEVICE_COPIES) &&
            (stream == PEARL_NONE || linking->process->operations.items[i].begin.location == stream))
            array_push(&operations, i);
    }
    stable_sort_array(&calls, enter_key, linking);
    stable_sort_array(&operations, begin_key, linking);
    bool is_whole = calls.count == operations.count;
    while (calls.count && operations.count) {
        uint32_t call = calls.items[--calls.count];
        if (is_whole || enter_key(&call, linking) <= begin_key(array_last(&operations), linking))
            linking->launches[operations.items[--operations.count]] = call;
    }
    array_free(&calls);
    array_free(&operations);
}

/* The last of a stream's operations that a call has covered, or PEARL_NONE. A device's clock may be a little late. */
static uint32_t last_covered(const struct linking *linking, const struct host_call *call, uint32_t first, uint32_t end)
{
    const struct pearl_trace *trace = linking->trace;
    const struct pearl_operation *all = linking->process->operations.items;
    uint64_t leave = pearl_time_of(trace, (struct pearl_event_id){call->enter.location, call->leave});
    uint64_t late = leave + (uint64_t)(PEARL_TOLERATED_VIOLATION_SECONDS * (double)trace->defs->ticks_per_second);
    size_t later =
        FIRST_WHERE(i, first, end, pearl_end_of(trace, &all[i]) > late || pearl_begin_of(trace, &all[i]) >= leave);
    /* Or a little early, so that the next launch seems to be done already. */
    while (later > first && linking->launches[later - 1] != PEARL_NONE &&
           enter_key(&linking->launches[later - 1], linking) >= leave)
        later--;
    return later > first ? (uint32_t)later - 1 : PEARL_NONE;
}

/* Takes the operations of one stream. */
static void infer_waits(struct linking *linking, uint32_t first, uint32_t end)
{
    const struct pearl_operation *all = linking->process->operations.items;
    ARRAY_EACH (call, &linking->table->calls) {
        bool covers = call->use & DEVICE_SYNCHRONISES &&
                      (call->stream == PEARL_NONE || call->stream == all[first].begin.location);
        uint32_t last = covers ? last_covered(linking, call, first, end) : PEARL_NONE;
        if (last != PEARL_NONE)
            add_wait(linking, call, last);
    }
    /* The trace does not say whether a copy was to block. */
    for (uint32_t i = first; i < end; i++) {
        const struct host_call *call =
            linking->launches[i] == PEARL_NONE ? NULL : &linking->table->calls.items[linking->launches[i]];
        if (call && call->use == DEVICE_COPIES &&
            pearl_end_of(linking->trace, &all[i]) <=
                pearl_time_of(linking->trace, (struct pearl_event_id){call->enter.location, call->leave}))
            add_wait(linking, call, i);
    }
}

static void infer(struct linking *linking)
{
    const struct pearl_process *process = linking->process;
    index_array starts = {0}; /* of each stream's operations */
    for (uint32_t i = 0; i < process->operations.count; i++)
        if (process->operations.items[i].begin.event == 1)
            array_push(&starts, i);
    for (enum device_use use = DEVICE_LAUNCHES; use <= DEVICE_COPIES; use++) {
        ARRAY_EACH (start, &starts)
            pair(linking, use, process->operations.items[*start].begin.location);
        pair(linking, use, PEARL_NONE);
    }
    ARRAY_EACH (start, &starts)
        infer_waits(linking, *start, start == array_last(&starts) ? (uint32_t)process->operations.count : start[1]);
    array_free(&starts);
}

/* One whose launch is lost moves with what the master did at its begin. */
static void place(const struct linking *linking, struct loader *loaders, uint32_t index)
{
    const struct pearl_process *process = linking->process;
    struct pearl_operation *operation = &process->operations.items[index];
    const struct pearl_timeline *master = &loaders->location->timeline;
    uint32_t parent = PEARL_NO_PATH;
    if (linking->launches[index] != PEARL_NONE) {
        const struct host_call *call = &linking->table->calls.items[linking->launches[index]];
        operation->launch = call->enter;
        operation->launch_leave = call->leave;
        parent = call->path;
    } else if (!pearl_is_stream(linking->trace->defs, process->first_location) && master->events.count) {
        operation->launch_leave = pearl_event_at(master, pearl_begin_of(linking->trace, operation));
        operation->launch = (struct pearl_event_id){process->first_location, operation->launch_leave};
    }
    struct loader *stream = &loaders[operation->begin.location - process->first_location];
    pearl_set_path(&stream->location->timeline, operation->begin.event,
                   loader_child_path(stream, parent == PEARL_NO_PATH ? stream->shared->program_path : parent,
                                     linking->table->regions.items[index]));
}

static void add_amounts(const struct linking *linking)
{
    ARRAY_EACH (each, &linking->table->amounts) {
        struct pearl_event_id begin = linking->process->operations.items[each->operation].begin;
        struct pearl_location *stream = pearl_location(linking->trace, begin.location);
        array_extend(&stream->amounts, (size_t)each->amount + 1);
        double *sum =
            pearl_column_at(&stream->amounts.items[each->amount], pearl_path_at(&stream->timeline, begin.event));
        bool is_level = each->amount >= PEARL_FIRST_COUNTER &&
                        linking->trace->defs->counters.items[each->amount - PEARL_FIRST_COUNTER].mode == PEARL_LEVEL;
        *sum = is_level ? fmax(*sum, each->value) : *sum + each->value;
    }
}

static uint64_t wait_key(const void *item, const void *unused)
{
    (void)unused;
    const struct pearl_device_wait *wait = item;
    return pearl_pair(wait->enter.location, wait->enter.event);
}

void loader_link_operations(struct process_loader *shared, struct loader *loaders)
{
    struct device_table *table = &shared->devices;
    size_t count = shared->process->operations.count;
    struct linking linking = {shared->trace, shared->process, table, xcalloc(count, sizeof(uint32_t))};
    memset(linking.launches, 0xff, count * sizeof *linking.launches);
    if (shared->trace->defs->names_operations)
        follow_ids(&linking);
    else
        infer(&linking);
    for (uint32_t i = 0; i < count; i++)
        place(&linking, loaders, i);
    add_amounts(&linking);
    stable_sort_array(&shared->process->device_waits, wait_key, NULL);
    free(linking.launches);
    array_free(&table->calls);
    array_free(&table->launches);
    array_free(&table->awaited);
    array_free(&table->predecessors);
    array_free(&table->regions);
    array_free(&table->amounts);
    map_free(&table->operations);
}
