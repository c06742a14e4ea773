/* The module for OpenCL and CUDA: writes what host calls launch and await, and the streams' operations. */
#include "convert/devices/devices.h"

static void begin_process(struct convert_process *process)
{
    process->state[CONVERT_DEVICES] = xcalloc(1, sizeof(struct device_work));
}

static void read_definition(struct convert_process *process, const struct journal_record *record)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    if (record->type == DEVICES_OPERATION)
        devices_add_operation(process, record, true);
    if (record->type != DEVICES_DEFINE_DEVICE || record->count < 3 || record->fields[0] >= DEVICES_MOST_DEVICES)
        return;
    array_extend(&work->devices, record->fields[0] + 1);
    struct device_description *device = &work->devices.items[record->fields[0]];
    free(device->name);
    *device = (struct device_description){xformat("%.*s", (int)record->blob_size, (const char *)record->blob),
                                          record->fields[1], record->fields[2]};
}

static void write_parameter(struct convert_process *process, OTF2_EvtWriter *writer, uint64_t time,
                            enum device_parameter parameter, uint64_t value)
{
    static const char *const names[DEVICE_PARAMETERS] = {[DEVICE_OPERATION] = "tarry:operation",
                                                         [DEVICE_AFTER] = "tarry:after",
                                                         [DEVICE_BYTES] = "tarry:bytes",
                                                         [DEVICE_LAUNCH] = "tarry:launch",
                                                         [DEVICE_AWAITS] = "tarry:awaits"};
    uint32_t *known = &((struct device_work *)process->state[CONVERT_DEVICES])->parameters[parameter];
    if (!*known)
        *known = convert_parameter(process, names[parameter]) + 1;
    OTF2_EvtWriter_ParameterUnsignedInt(writer, NULL, time, *known - 1, value);
}

static void write_awaits(struct convert_location *location, struct operation_set set)
{
    const struct device_work *work = location->process->state[CONVERT_DEVICES];
    SET_EACH(member, work, set)
    write_parameter(location->process, location->writer, location->time, DEVICE_AWAITS, member + 1);
}

static void convert_event(struct convert_location *location, const struct journal_record *record)
{
    struct convert_process *process = location->process;
    const struct device_work *work = process->state[CONVERT_DEVICES];
    devices_load(process);
    bool names_command = (record->type == DEVICES_COMMAND || record->type == DEVICES_AWAIT) && record->count >= 3;
    const struct queued_command *command = names_command ? devices_command(work, record->fields[0]) : NULL;
    if (!command)
        return;
    if (record->type == DEVICES_AWAIT) {
        uint64_t time = location->time + convert_duration(process, record->fields[1]) + 1; /* both are rounded down */
        if (location->time <= command->stretch.until)
            write_awaits(location, devices_awaited(work, command, (enum devices_certainty)record->fields[2], time));
        return;
    }
    for (uint32_t i = 0; i < command->operations; i++)
        write_parameter(process, location->writer, location->time, DEVICE_LAUNCH, command->first_operation + i + 1);
    write_awaits(location, devices_blocked_on(work, command));
}

static size_t count_streams(struct convert_process *process)
{
    return ((const struct device_work *)process->state[CONVERT_DEVICES])->lanes.count;
}

static void write_operation(struct convert_process *process, OTF2_EvtWriter *writer, uint32_t index)
{
    const struct device_work *work = process->state[CONVERT_DEVICES];
    const struct device_operation *operation = &work->operations.items[index];
    const struct region *region = devices_region(process, operation->region);
    OTF2_EvtWriter_Enter(writer, NULL, operation->start, region->id);
    write_parameter(process, writer, operation->start, DEVICE_OPERATION, index + 1);
    bool is_first = operation->previous == DEVICES_NONE ||
                    work->operations.items[operation->previous].command != operation->command;
    SET_EACH(input, work, work->commands.items[operation->command].inputs)
    if (is_first && work->operations.items[input].lane != operation->lane)
        write_parameter(process, writer, operation->start, DEVICE_AFTER, input + 1);
    if (region->description.role == OTF2_REGION_ROLE_DATA_TRANSFER)
        write_parameter(process, writer, operation->start, DEVICE_BYTES, operation->bytes);
    OTF2_EvtWriter_Leave(writer, NULL, operation->end, region->id);
}

static void write_stream(struct convert_process *process, size_t index, struct convert_stream *stream)
{
    const struct device_work *work = process->state[CONVERT_DEVICES];
    const struct device_lane *lane = &work->lanes.items[index];
    devices_name_stream(work, lane->device, lane->number, stream->name);
    stream->first_time = work->operations.items[lane->first].start;
    stream->last_time = work->operations.items[lane->last].end;
    for (uint32_t at = lane->first; at != DEVICES_NONE; at = work->operations.items[at].next)
        write_operation(process, stream->writer, at);
}

static void end_process(struct convert_process *process)
{
    struct device_work *work = process->state[CONVERT_DEVICES];
    ARRAY_EACH (device, &work->devices)
        free(device->name);
    array_free(&work->devices);
    array_free(&work->commands);
    array_free(&work->operations);
    array_free(&work->afters);
    array_free(&work->tags);
    array_free(&work->awaits);
    array_free(&work->members);
    array_free(&work->lanes);
    map_free(&work->regions);
    free(work);
}

const struct convert_module convert_devices = {.process_begin = begin_process,
                                               .definition = read_definition,
                                               .event = convert_event,
                                               .count_streams = count_streams,
                                               .write_stream = write_stream,
                                               .process_end = end_process};
