/* Reads a process's records of devices, and joins each operation to its command. */
#include "convert/devices/devices.h"

void devices_add_operation(struct convert_process *process, const struct journal_record *record, bool is_in_inbox)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    const uint64_t *fields = record->fields;
    if (record->count <= OPERATION_END || fields[OPERATION_DEVICE] >= DEVICES_MOST_DEVICES)
        return;
    bool has_own_clock = record->count >= OPERATION_FIELDS;
    uint64_t end = convert_time(process, fields[OPERATION_END]), ns = fields[OPERATION_NANOSECONDS];
    array_push(&work->operations,
               (struct device_operation){.tag = fields[OPERATION_TAG],
                                         .start = end > ns ? end - ns : 0,
                                         .end = end,
                                         .bytes = fields[OPERATION_BYTES],
                                         .device_start = has_own_clock ? fields[OPERATION_DEVICE_START] : 0,
                                         .queued = has_own_clock ? fields[OPERATION_QUEUED] : 0,
                                         .region = (uint32_t)fields[OPERATION_REGION],
                                         .device = (uint16_t)fields[OPERATION_DEVICE],
                                         .stream = (uint16_t)fields[OPERATION_STREAM],
                                         .blocks = (uint8_t)fields[OPERATION_BLOCKS],
                                         .has_own_clock = has_own_clock,
                                         .is_in_inbox = is_in_inbox});
}

static void add_command(struct convert_process *process, const struct journal_record *record,
                        const struct record_place *place)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    const uint64_t *fields = record->fields;
    if (record->count < COMMAND_QUEUES || fields[COMMAND_OVERTAKEN] >= fields[COMMAND_NUMBER])
        return;
    struct queued_command command = {.number = fields[COMMAND_NUMBER],
                                     .horizon = fields[COMMAND_NUMBER] - 1 - fields[COMMAND_OVERTAKEN],
                                     .begin = convert_time(process, place->ticks - fields[COMMAND_SINCE_BEGIN]),
                                     .end = convert_time(process, place->ticks + fields[COMMAND_UNTIL_END]),
                                     .stretch = place->stretch,
                                     .region = (uint32_t)fields[COMMAND_REGION]};
    for (unsigned i = 0; i < DEVICES_MOST_QUEUES && COMMAND_QUEUES + i < record->count; i++)
        command.queues[i] = (uint32_t)fields[COMMAND_QUEUES + i];
    array_push(&work->commands, command);
}

static void add_record(struct convert_process *process, const struct journal_record *record,
                       const struct record_place *place)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    const uint64_t *fields = record->fields;
    if (record->type == DEVICES_COMMAND)
        add_command(process, record, place);
    else if (record->type == DEVICES_OPERATION)
        devices_add_operation(process, record, false);
    else if (record->type == DEVICES_AFTER && record->count >= 2 && fields[1] && fields[1] < fields[0])
        array_push(&work->afters, (struct command_link){.command = fields[0], .value = fields[0] - fields[1]});
    else if (record->type == DEVICES_TAG && record->count >= 2)
        array_push(&work->tags, (struct command_link){.command = fields[0], .value = fields[1]});
    else if (record->type == DEVICES_AWAIT && record->count >= 3)
        array_push(&work->awaits, (struct command_link){fields[0], convert_time(process, place->ticks + fields[1]),
                                                        (enum devices_certainty)fields[2]});
}

struct queued_command *devices_command(const struct device_work *work, uint64_t number)
{
    if (!work->commands.count)
        return NULL;
    uint64_t guess = number - work->commands.items->number; /* right unless some are missing */
    if (guess < work->commands.count && work->commands.items[guess].number == number)
        return &work->commands.items[guess];
    return bsearch(&number, work->commands.items, work->commands.count, sizeof *work->commands.items,
                   devices_by_number);
}

static int by_command(const void *left, const void *right)
{
    const struct device_operation *a = left, *b = right;
    const uint64_t keys[][2] = {{a->command, b->command},
                                {a->start, b->start},
                                {a->end, b->end},
                                {a->stream, b->stream},
                                {a->region, b->region}};
    return compare_keys(keys, LENGTH(keys));
}

/* A crash may have left operations in both inbox and journal. Those that are alike in one of the two are distinct. */
static void drop_copies(struct device_work *work)
{
    struct device_operation *all = work->operations.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < work->operations.count; first = end) {
        size_t counts[2] = {0};
        for (; end < work->operations.count && !by_command(&all[first], &all[end]); end++)
            counts[all[end].is_in_inbox]++;
        for (size_t i = 0; i < counts[0] || i < counts[1]; i++)
            all[kept++] = all[first + i];
    }
    work->operations.count = kept;
}

/* Drops those that have no command, and returns how many. */
static size_t join_commands(struct device_work *work)
{
    struct map tags = {0};
    size_t orphans = 0;
    ARRAY_EACH (link, &work->tags)
        *map_at(&tags, link->value) = link->command;
    ARRAY_EACH (operation, &work->operations) {
        const uint64_t *tagged = map_find(&tags, operation->tag);
        const struct queued_command *command = devices_command(work, tagged               ? *tagged
                                                                     : operation->tag % 2 ? 0
                                                                                          : operation->tag / 2);
        operation->command = command ? (uint32_t)(command - work->commands.items) : DEVICES_NONE;
        orphans += !command;
    }
    array_sort(&work->operations, by_command);
    work->operations.count -= orphans; /* which are sorted last */
    drop_copies(work);
    map_free(&tags);
    return orphans;
}

static void keep_those_in_stretches(struct device_work *work)
{
    uint32_t kept = 0;
    ARRAY_EACH (operation, &work->operations) {
        struct queued_command *command = &work->commands.items[operation->command];
        if (command->begin < command->stretch.from || operation->end > command->stretch.until)
            continue;
        if (!command->operations++)
            command->first_operation = kept;
        work->operations.items[kept++] = *operation;
    }
    work->operations.count = kept;
}

/* A stretch always loses a few at its end. */
static void warn_of_missing(struct convert_process *process)
{
    enum { TOLERATED_SHARE = 10 };
    const struct device_work *work = process->state[CONVERT_DEVICES];
    size_t expected = 0, cut_off = 0;
    uint32_t first = 0;
    ARRAY_EACH (command, &work->commands) {
        bool is_missing = command->region && !command->operations;
        expected += command->region != 0;
        if (command->stretch.until != UINT64_MAX || command->begin < command->stretch.from)
            cut_off += is_missing;
        else if (is_missing && !first)
            first = command->region;
    }
    if (first)
        convert_warn(process,
                     "the trace lacks kernels or copies that failed or had not been reported as finished when the "
                     "recording ended; the first is %s",
                     devices_region(process, first)->description.name);
    bool is_window = journal_has_window(process->head); /* which has its own warning if it reaches the limit */
    if (cut_off * TOLERATED_SHARE > expected)
        convert_warn(process,
                     "%s over a tenth of the kernels that %s launched, so devices seem idler than they were; %s",
                     is_window ? "the window lacks" : "the stretches lack", is_window ? "it" : "they",
                     is_window ? "widen it" : "raise EPK_TRACE_LIMIT");
}

void devices_load(struct convert_process *process)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    const struct conversion *conversion = ((struct process *)process)->conversion;
    if (work->is_loaded)
        return;
    work->is_loaded = true;
    lookahead(process, CONVERT_DEVICES, add_record);
    array_sort(&work->commands, devices_by_number);
    array_sort(&work->afters, devices_by_number);
    if (join_commands(work) && !conversion->stretches && !conversion->processes.run.is_running)
        convert_warn(process, "the trace lacks kernels or copies whose launching call was not recorded");
    devices_align_clocks(work);
    keep_those_in_stretches(work);
    warn_of_missing(process);
    devices_place(work);
    devices_find_full_queues(work);
}
