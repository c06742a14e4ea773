/* Spreads each stream's operations over lanes on which none overlap (first-fit colouring of an interval graph), and
 * takes out what is left of the clocks' error, so that nothing seems to end after what has waited for it. */
#include "convert/devices/devices.h"

static int by_time(const void *left, const void *right)
{
    const struct device_operation *a = *(struct device_operation *const *)left,
                                  *b = *(struct device_operation *const *)right;
    int order = compare_u64(a->start, b->start);
    order = order ? order : compare_u64(a->end, b->end);
    return order ? order : (a > b) - (a < b);
}

/* Two commands of an in-order queue cannot overlap, even if two threads added them in no known order. */
static bool fits(const struct device_work *work, const struct device_lane *lane, const struct device_operation *next)
{
    const struct device_operation *last = &work->operations.items[lane->last];
    uint32_t queue = work->commands.items[next->command].queues[0];
    return last->end <= next->start ||
           (last->end < next->end && last->command != next->command && (queue & DEVICES_IN_ORDER) == DEVICES_IN_ORDER &&
            work->commands.items[last->command].queues[0] == queue);
}

/* `lanes` are those of its stream. A further lane has no number yet. */
static void put_on_lane(struct device_work *work, id_array *lanes, struct device_operation *operation)
{
    uint32_t index = (uint32_t)(operation - work->operations.items);
    operation->previous = operation->next = DEVICES_NONE;
    ARRAY_EACH (number, lanes) {
        struct device_lane *lane = &work->lanes.items[*number];
        struct device_operation *last = &work->operations.items[lane->last];
        if (!fits(work, lane, operation))
            continue;
        operation->start = last->end > operation->start ? last->end : operation->start;
        operation->lane = *number;
        operation->previous = lane->last;
        lane->last = last->next = index;
        return;
    }
    operation->lane = (uint32_t)work->lanes.count;
    array_push(&work->lanes,
               (struct device_lane){operation->device, lanes->count ? DEVICES_NONE : operation->stream, index, index});
    array_push(lanes, operation->lane);
}

static void number_further_lanes(struct device_work *work)
{
    uint32_t unused[DEVICES_MOST_DEVICES] = {0};
    ARRAY_EACH (lane, &work->lanes)
        if (lane->number != DEVICES_NONE && lane->number >= unused[lane->device])
            unused[lane->device] = lane->number + 1;
    ARRAY_EACH (lane, &work->lanes)
        if (lane->number == DEVICES_NONE)
            lane->number = unused[lane->device]++;
}

static void assign_lanes(struct device_work *work, struct device_operation *const *sorted)
{
    struct map indices = {0}; /* plus 1 */
    ARRAY(id_array) streams = {0};
    for (size_t i = 0; i < work->operations.count; i++) {
        uint64_t *index = map_at(&indices, (uint64_t)sorted[i]->device << 32 | sorted[i]->stream);
        *index = *index ? *index : indices.count;
        array_extend(&streams, *index);
        put_on_lane(work, &streams.items[*index - 1], sorted[i]);
    }
    number_further_lanes(work);
    ARRAY_EACH (lanes, &streams)
        array_free(lanes);
    array_free(&streams);
    map_free(&indices);
}

static void end_by(struct device_operation *operation, uint64_t time)
{
    operation->end = operation->end < time ? operation->end : time;
    operation->start = operation->start < time ? operation->start : time;
}

static void end_all_by(struct device_work *work, struct operation_set set, uint64_t time)
{
    SET_EACH(member, work, set)
    end_by(&work->operations.items[member], time);
}

static void meet_deadlines(struct device_work *work, struct device_operation *const *sorted)
{
    ARRAY_EACH (await, &work->awaits) {
        const struct queued_command *command = devices_command(work, await->command);
        if (command)
            end_all_by(work, devices_awaited(work, command, await->certainty, await->value), await->value);
    }
    ARRAY_EACH (command, &work->commands)
        end_all_by(work, devices_blocked_on(work, command), command->end);
    for (size_t i = work->operations.count; i--;) {
        end_all_by(work, work->commands.items[sorted[i]->command].inputs, sorted[i]->start);
        if (sorted[i]->previous != DEVICES_NONE)
            end_by(&work->operations.items[sorted[i]->previous], sorted[i]->start);
    }
}

/* The order is first found with all on one lane, only to correct the starts. Sorted by those, each operation comes
 * after all that it follows. */
void devices_place(struct device_work *work)
{
    struct device_operation **sorted = xcalloc(work->operations.count, sizeof(struct device_operation *));
    devices_find_order(work);
    for (size_t i = 0; i < work->operations.count; i++)
        sorted[i] = &work->operations.items[i];
    qsort(sorted, work->operations.count, sizeof(struct device_operation *), by_time);
    assign_lanes(work, sorted);
    devices_find_order(work);
    meet_deadlines(work, sorted);
    free(sorted);
}
