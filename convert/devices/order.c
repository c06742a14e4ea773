/* Resolves queues, markers, barriers and events into sets of operations, by going through the commands in the order
 * of their numbers. A set has only the last operation of each lane, like a vector clock. A command without operations
 * hands on what it has waited for. */
#include "convert/devices/devices.h"

struct queue_state {
    id_array all, barriers; /* the outputs of its commands so far */
    uint64_t latest;        /* the number of the last of these */
    uint64_t stretch;       /* the start of the one in which that lies */
};

struct order_sweep {
    struct device_work *work;
    struct map queue_indices; /* plus 1 */
    ARRAY(struct queue_state) queues;
    id_array scratch;
};

static void merge_one(const struct device_work *work, id_array *into, uint32_t index)
{
    const struct device_operation *operations = work->operations.items, *added = &operations[index];
    ARRAY_EACH (member, into) {
        const struct device_operation *present = &operations[*member];
        if (present->lane != added->lane)
            continue;
        int order = compare_u64(added->end, present->end);
        order = order ? order : compare_u64(added->start, present->start);
        if (order > 0 || (!order && index > *member))
            *member = index;
        return;
    }
    array_push(into, index);
}

static void merge(const struct device_work *work, id_array *into, struct operation_set set)
{
    SET_EACH(member, work, set)
    merge_one(work, into, member);
}

/* Empties the array. */
static struct operation_set store(struct device_work *work, id_array *members)
{
    struct operation_set set = {(uint32_t)work->members.count, (uint32_t)members->count};
    array_append(&work->members, members->items, members->count);
    members->count = 0;
    return set;
}

/* Nothing refers from one stretch to another. */
static struct queue_state *queue_of(struct order_sweep *sweep, const struct queued_command *command, uint32_t field)
{
    uint64_t *index = map_at(&sweep->queue_indices, field >> DEVICES_ORDER_BITS);
    if (!*index) {
        array_push(&sweep->queues, (struct queue_state){0});
        *index = sweep->queues.count;
    }
    struct queue_state *queue = &sweep->queues.items[*index - 1];
    if (command->stretch.from > queue->stretch) {
        queue->all.count = queue->barriers.count = 0;
        queue->stretch = command->stretch.from;
    }
    return command->stretch.from == queue->stretch ? queue : NULL;
}

/* Takes what its queues held when its call began. */
static void begin_command(struct order_sweep *sweep, struct queued_command *command)
{
    for (const uint32_t *field = command->queues; field < command->queues + DEVICES_MOST_QUEUES && *field; field++) {
        const struct queue_state *queue = queue_of(sweep, command, *field);
        if (queue)
            ARRAY_EACH (member, (*field & DEVICES_AFTER_ALL ? &queue->all : &queue->barriers))
                merge_one(sweep->work, &sweep->scratch, *member);
    }
    command->inputs = store(sweep->work, &sweep->scratch);
}

static void add_input(struct order_sweep *sweep, struct queued_command *command, const struct queued_command *earlier)
{
    if (earlier && earlier->stretch.from == command->stretch.from)
        merge(sweep->work, &sweep->scratch, earlier->outputs);
}

static void find_outputs(struct order_sweep *sweep, struct queued_command *command)
{
    struct device_work *work = sweep->work;
    uint64_t ready = command->begin;
    SET_EACH(member, work, command->inputs)
    ready = work->operations.items[member].end > ready ? work->operations.items[member].end : ready;
    for (uint32_t index = command->first_operation; index < command->first_operation + command->operations; index++) {
        struct device_operation *operation = &work->operations.items[index];
        operation->start = operation->start > ready ? operation->start : ready;
        operation->end = operation->end > ready ? operation->end : ready;
        merge_one(work, &sweep->scratch, index);
    }
    command->outputs = command->operations ? store(work, &sweep->scratch) : command->inputs;
}

/* A command that has awaited all others of a queue stands for them. */
static void enqueue(struct order_sweep *sweep, const struct queued_command *command, uint32_t field)
{
    struct queue_state *queue = queue_of(sweep, command, field);
    if (!queue)
        return;
    bool follows_latest = queue->latest <= command->horizon;
    if (follows_latest && (field & DEVICES_IN_ORDER) == DEVICES_IN_ORDER)
        queue->all.count = queue->barriers.count = 0;
    merge(sweep->work, &queue->all, command->outputs);
    if (field & DEVICES_BARRIER)
        merge(sweep->work, &queue->barriers, command->outputs);
    queue->latest = command->number;
}

static int by_horizon(const void *left, const void *right)
{
    return compare_u64((*(struct queued_command *const *)left)->horizon,
                       (*(struct queued_command *const *)right)->horizon);
}

void devices_find_order(struct device_work *work)
{
    struct order_sweep sweep = {.work = work};
    ARRAY(struct queued_command *) beginning = {0};
    size_t begun = 0, link = 0;
    work->members.count = 0;
    ARRAY_EACH (command, &work->commands) {
        command->inputs = command->outputs = (struct operation_set){0};
        array_push(&beginning, command);
    }
    array_sort(&beginning, by_horizon);
    ARRAY_EACH (command, &work->commands) {
        while (begun < beginning.count && beginning.items[begun]->horizon < command->number)
            begin_command(&sweep, beginning.items[begun++]);
        for (; link < work->afters.count && work->afters.items[link].command <= command->number; link++)
            if (work->afters.items[link].command == command->number)
                add_input(&sweep, command, devices_command(work, work->afters.items[link].value));
        if (sweep.scratch.count) {
            merge(work, &sweep.scratch, command->inputs);
            command->inputs = store(work, &sweep.scratch);
        }
        find_outputs(&sweep, command);
        for (size_t i = 0; i < DEVICES_MOST_QUEUES && command->queues[i]; i++)
            enqueue(&sweep, command, command->queues[i]);
    }
    ARRAY_EACH (queue, &sweep.queues) {
        array_free(&queue->all);
        array_free(&queue->barriers);
    }
    array_free(&sweep.queues);
    array_free(&sweep.scratch);
    map_free(&sweep.queue_indices);
    array_free(&beginning);
}

/* A command's first operation on a lane, and how the lane stood when its call returned. */
struct lane_launch {
    struct queued_command *command;
    uint32_t queued, ended; /* how many were before it, and the latest that no longer was */
};
typedef ARRAY(struct lane_launch) lane_launch_array;

static lane_launch_array launches_into(const struct device_work *work, const struct device_lane *lane)
{
    const struct device_operation *all = work->operations.items;
    lane_launch_array launches = {0};
    uint32_t oldest = lane->first, ended = DEVICES_NONE, queued = 0;
    for (uint32_t at = lane->first; at != DEVICES_NONE && !all[at].has_own_clock; at = all[at].next, queued++) {
        struct queued_command *command = &work->commands.items[all[at].command];
        if (launches.count && array_last(&launches)->command == command)
            continue;
        for (; oldest != at && all[oldest].end < command->end; oldest = all[oldest].next, queued--)
            ended = oldest;
        array_push(&launches, (struct lane_launch){command, queued, ended});
    }
    return launches;
}

/* CUDA's launches block while about a thousand operations are queued, or fewer large ones, but it does not say when
 * they have. So a launch into a long queue has waited for the operation that ends during it, if it takes half as long
 * again as the median launch into a short one. */
void devices_find_full_queues(struct device_work *work)
{
    enum { LONG_QUEUE = 64 };
    ARRAY_EACH (lane, &work->lanes) {
        lane_launch_array launches = launches_into(work, lane);
        ARRAY(uint64_t) lengths = {0};
        ARRAY_EACH (each, &launches)
            if (each->queued < LONG_QUEUE)
                array_push(&lengths, each->command->end - each->command->begin);
        array_sort(&lengths, devices_by_number);
        uint64_t usual = lengths.count ? lengths.items[lengths.count / 2] : 0;
        ARRAY_EACH (each, &launches) {
            struct queued_command *command = each->command;
            uint64_t end = each->ended == DEVICES_NONE ? 0 : work->operations.items[each->ended].end;
            if (each->queued >= LONG_QUEUE && command->begin < end && end < command->end &&
                command->end - command->begin > usual + usual / 2) {
                command->made_room = (struct operation_set){(uint32_t)work->members.count, 1};
                array_push(&work->members, each->ended);
            }
        }
        array_free(&lengths);
        array_free(&launches);
    }
}

static bool have_ended(const struct device_work *work, struct operation_set set, uint64_t time)
{
    SET_EACH(member, work, set)
    if (work->operations.items[member].end > time)
        return false;
    return true;
}

struct operation_set devices_awaited(const struct device_work *work, const struct queued_command *command,
                                     enum devices_certainty certainty, uint64_t time)
{
    if (time < command->stretch.from || time < command->begin)
        return (struct operation_set){0};
    if (certainty == DEVICES_SURELY || (certainty == DEVICES_PERHAPS && have_ended(work, command->outputs, time)))
        return command->outputs;
    /* A copy through a staging buffer returns before it is done, but not before what precedes it. */
    bool has_drained = certainty == DEVICES_PERHAPS && have_ended(work, command->inputs, time);
    return has_drained ? command->inputs : (struct operation_set){0};
}

struct operation_set devices_blocked_on(const struct device_work *work, const struct queued_command *command)
{
    unsigned certainty = DEVICES_NEVER;
    for (uint32_t i = 0; i < command->operations; i++)
        if (work->operations.items[command->first_operation + i].blocks > certainty)
            certainty = work->operations.items[command->first_operation + i].blocks;
    struct operation_set awaited = devices_awaited(work, command, (enum devices_certainty)certainty, command->end);
    return awaited.count ? awaited : command->made_room;
}
