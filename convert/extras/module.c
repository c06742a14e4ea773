/* The module's callbacks: counters and allocations become OTF2 Metric records, and POSIX reads and writes become I/O
 * operations. */
#include "convert/extras/extras.h"
#include "convert/process.h"
#include "cube_writer/metrics.h"

/* Offsets in an identity. It is the module's id, a metric mode, and texts: those of a class's members, or a path. */
enum { IDENTITY_MODE = 1, IDENTITY_TEXTS = 2 };

struct extras_location {
    OTF2_MetricRef counters, allocations, high_water;
    uint64_t written[EXTRAS_MOST_COUNTERS], totals[EXTRAS_MOST_COUNTERS];
    uint64_t written_time;
    struct {
        bool is_open;
        OTF2_IoHandleRef handle;
        uint64_t bytes, id;
    } transfer;
};

struct extras_root {
    uint32_t members;
    bool has_io_paradigm;
};

static uint32_t define(struct convert_process *process, OTF2_MappingType kind, OTF2_MetricMode mode, const void *texts,
                       size_t size)
{
    byte_array identity = {0};
    array_push(&identity, CONVERT_EXTRAS);
    array_push(&identity, mode);
    array_append(&identity, texts, size);
    uint32_t id = convert_define(process, kind, identity.items, identity.count);
    array_free(&identity);
    return id;
}

static void process_begin(struct convert_process *process)
{
    process->state[CONVERT_EXTRAS] = xcalloc(1, sizeof(struct extras_process));
}

static void define_counter(struct extras_process *own, const struct journal_record *record)
{
    size_t zeros = 0;
    for (size_t i = 0; i < record->blob_size; i++)
        zeros += !record->blob[i];
    if (zeros != 3 || record->blob[record->blob_size - 1] || own->counter_count == EXTRAS_MOST_COUNTERS)
        return;
    array_append(&own->counter_texts, record->blob, record->blob_size);
    own->counter_count++;
}

static void read_throttled(struct convert_process *process, const struct journal_record *record)
{
    if (record->count < 2 || !memchr(record->blob, '\0', record->blob_size))
        return;
    char *name = memcpy(xcalloc(record->blob_size + 1, 1), record->blob, record->blob_size);
    convert_add_throttled(process, record->fields[1], name, extras_next_text(name), record->fields[0]);
    free(name);
}

static void definition(struct convert_process *process, const struct journal_record *record)
{
    if (record->type == EXTRAS_DEFINE_COUNTER)
        define_counter(process->state[CONVERT_EXTRAS], record);
    else if (record->type == EXTRAS_DEFINE_FILE)
        extras_define_file(process->state[CONVERT_EXTRAS], record);
    else if (record->type == EXTRAS_DEFINE_THROTTLED)
        read_throttled(process, record);
    else if (record->type == EXTRAS_DEFINE_OVERHEAD && record->count)
        ((struct process *)process)->cost.thread.timed_ns += record->fields[0];
    else if (record->type == EXTRAS_DEFINE_WARNING)
        convert_warn(process, "%.*s", (int)record->blob_size, (const char *)record->blob);
}

static void location_begin(struct convert_location *location)
{
    const struct extras_process *process = location->process->state[CONVERT_EXTRAS];
    struct extras_location *own = location->state[CONVERT_EXTRAS] = xcalloc(1, sizeof *own);
    own->allocations = OTF2_UNDEFINED_METRIC;
    own->written_time = location->time;
    if (process->counter_count)
        own->counters = define(location->process, OTF2_MAPPING_METRIC, OTF2_METRIC_ACCUMULATED_START,
                               process->counter_texts.items, process->counter_texts.count);
    location->wants_before_event |= process->counter_count || process->files.count;
}

static void write_metric(struct convert_location *location, uint64_t time, OTF2_MetricRef metric, unsigned count,
                         const uint64_t *numbers)
{
    OTF2_Type types[EXTRAS_MOST_COUNTERS];
    OTF2_MetricValue values[EXTRAS_MOST_COUNTERS];
    for (unsigned i = 0; i < count; i++) {
        types[i] = OTF2_TYPE_UINT64;
        values[i].unsigned_int = numbers[i];
    }
    OTF2_EvtWriter_Metric(location->writer, NULL, time, metric, (uint8_t)count, types, values);
}

/* Defines a class of metrics from the table, in the same form as a process's counters. `ids` ends with METRIC_none. */
static OTF2_MetricRef define_metrics(struct convert_process *process, OTF2_MetricMode mode, const enum metric_id *ids)
{
    byte_array texts = {0};
    for (; *ids != METRIC_none; ids++) {
        const char *parts[] = {metric_table[*ids].name, metric_unit(*ids), metric_table[*ids].description};
        for (size_t i = 0; i < LENGTH(parts); i++)
            array_append(&texts, parts[i], strlen(parts[i]) + 1);
    }
    OTF2_MetricRef defined = define(process, OTF2_MAPPING_METRIC, mode, texts.items, texts.count);
    array_free(&texts);
    return defined;
}

static void write_allocations(struct convert_location *location, const struct journal_record *record)
{
    struct extras_location *own = location->state[CONVERT_EXTRAS];
    struct extras_allocations totals;
    if (record->blob_size != sizeof totals)
        return;
    memcpy(&totals, record->blob, sizeof totals);
    if (own->allocations == OTF2_UNDEFINED_METRIC) {
        own->allocations =
            define_metrics(location->process, OTF2_METRIC_RELATIVE_POINT,
                           (enum metric_id[]){METRIC_memory_allocations, METRIC_memory_bytes_allocated, METRIC_none});
        own->high_water = define_metrics(location->process, OTF2_METRIC_ABSOLUTE_POINT,
                                         (enum metric_id[]){METRIC_memory_high_water, METRIC_none});
    }
    write_metric(location, location->time, own->allocations, 2, (uint64_t[]){totals.count, totals.bytes});
    write_metric(location, location->time, own->high_water, 1, &totals.high_water);
}

static void complete_transfer(struct convert_location *location, uint64_t time)
{
    struct extras_location *own = location->state[CONVERT_EXTRAS];
    if (own->transfer.is_open)
        OTF2_EvtWriter_IoOperationComplete(location->writer, NULL, time, own->transfer.handle, own->transfer.bytes,
                                           own->transfer.id++);
    own->transfer.is_open = false;
}

/* The record has the time of the call's Enter; the operation completes at its Leave. */
static void begin_transfer(struct convert_location *location, const uint64_t *fields)
{
    struct extras_location *own = location->state[CONVERT_EXTRAS];
    struct extras_file *file = extras_file(location->process->state[CONVERT_EXTRAS], fields[0]);
    if (!file)
        return;
    file->totals.ns += convert_duration(location->process, fields[3]);
    if (!extras_io_is_transfer(fields[1]))
        return;
    bool reads = fields[1] == EXTRAS_IO_READ;
    *(reads ? &file->totals.bytes_read : &file->totals.bytes_written) += fields[2];
    file->totals.operations++;
    if (!file->handle) {
        define(location->process, OTF2_MAPPING_IO_FILE, 0, file->path, strlen(file->path) + 1);
        file->handle = define(location->process, OTF2_MAPPING_IO_HANDLE, 0, file->path, strlen(file->path) + 1) + 1;
    }
    complete_transfer(location, location->time);
    own->transfer.is_open = true;
    own->transfer.handle = file->handle - 1;
    own->transfer.bytes = fields[2];
    OTF2_EvtWriter_IoOperationBegin(location->writer, NULL, location->time, own->transfer.handle,
                                    reads ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
                                    OTF2_IO_OPERATION_FLAG_NONE, fields[2], own->transfer.id);
}

static void event(struct convert_location *location, const struct journal_record *record)
{
    struct extras_location *own = location->state[CONVERT_EXTRAS];
    if (record->type == EXTRAS_COUNTERS && !location->paused)
        for (unsigned i = 0; i < record->count && i < EXTRAS_MOST_COUNTERS; i++)
            own->totals[i] += record->fields[i];
    else if (record->type == EXTRAS_IO)
        begin_transfer(location, record->fields);
    else if (record->type == EXTRAS_ALLOCATIONS)
        write_allocations(location, record);
}

/* Sampled functions begin and end between two readings, and share the growth as they share the time. */
static void before_event(struct convert_location *location, uint64_t time)
{
    const struct extras_process *process = location->process->state[CONVERT_EXTRAS];
    struct extras_location *own = location->state[CONVERT_EXTRAS];
    complete_transfer(location, time);
    if (!process->counter_count)
        return;
    for (unsigned i = 0; i < process->counter_count; i++) {
        __uint128_t growth = own->totals[i] - own->written[i];
        if (time < location->time && time >= own->written_time)
            growth = growth * (time - own->written_time) / (location->time - own->written_time);
        own->written[i] += (uint64_t)growth;
    }
    own->written_time = time;
    if (time == location->time)
        ((struct process *)location->process)->cost.thread.guessed_ns += EXTRAS_READING_NS;
    write_metric(location, time, own->counters, process->counter_count, own->written);
}

static void location_end(struct convert_location *location)
{
    complete_transfer(location, location->time);
    free(location->state[CONVERT_EXTRAS]);
}

static void process_end(struct convert_process *process)
{
    struct extras_process *own = process->state[CONVERT_EXTRAS];
    extras_add_file_items(process);
    array_free(&own->counter_texts);
    free(own);
}

static void prepare(struct convert_root *root)
{
    root->state[CONVERT_EXTRAS] = xcalloc(1, sizeof(struct extras_root));
}

static void write_class(struct convert_root *root, uint32_t id, OTF2_MetricMode mode, const char *name, const char *end)
{
    struct extras_root *own = root->state[CONVERT_EXTRAS];
    bool are_counters = mode == OTF2_METRIC_ACCUMULATED_START;
    OTF2_MetricMemberRef members[EXTRAS_MOST_COUNTERS];
    uint8_t count = 0;
    while (name < end) {
        const char *unit = extras_next_text(name), *description = extras_next_text(unit);
        OTF2_MetricType type = !are_counters             ? OTF2_METRIC_TYPE_OTHER
                               : strncmp(name, "ru_", 3) ? OTF2_METRIC_TYPE_PAPI
                                                         : OTF2_METRIC_TYPE_RUSAGE;
        OTF2_StringRef texts[] = {convert_global_string(root, name), convert_global_string(root, description),
                                  convert_global_string(root, unit)};
        OTF2_GlobalDefWriter_WriteMetricMember(root->writer, members[count++] = own->members++, texts[0], texts[1],
                                               type, mode, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, texts[2]);
        name = extras_next_text(description);
    }
    OTF2_GlobalDefWriter_WriteMetricClass(root->writer, id, count, members,
                                          are_counters ? OTF2_METRIC_SYNCHRONOUS_STRICT : OTF2_METRIC_ASYNCHRONOUS,
                                          OTF2_RECORDER_KIND_CPU);
}

/* One handle stands for all descriptors of a file, so it is there from the start. */
static void write_handle(struct convert_root *root, uint32_t id, const char *identity, size_t size)
{
    struct extras_root *own = root->state[CONVERT_EXTRAS];
    OTF2_IoParadigmRef paradigm = root->uses_mpi; /* after MPI-IO */
    if (!own->has_io_paradigm) {
        OTF2_StringRef name = convert_global_string(root, "POSIX");
        OTF2_GlobalDefWriter_WriteIoParadigm(root->writer, paradigm, name, name, OTF2_IO_PARADIGM_CLASS_SERIAL,
                                             OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
        own->has_io_paradigm = true;
    }
    OTF2_GlobalDefWriter_WriteIoHandle(root->writer, id, convert_global_string(root, identity + IDENTITY_TEXTS),
                                       convert_global_define(root, OTF2_MAPPING_IO_FILE, identity, size), paradigm,
                                       OTF2_IO_HANDLE_FLAG_PRE_CREATED, OTF2_UNDEFINED_COMM, OTF2_UNDEFINED_IO_HANDLE);
    OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(root->writer, id, OTF2_IO_ACCESS_MODE_READ_WRITE,
                                                      OTF2_IO_STATUS_FLAG_NONE);
}

static void write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *bytes,
                             size_t size)
{
    const char *identity = bytes;
    if (kind == OTF2_MAPPING_METRIC)
        write_class(root, id, (OTF2_MetricMode)identity[IDENTITY_MODE], identity + IDENTITY_TEXTS, identity + size);
    else if (kind == OTF2_MAPPING_IO_HANDLE)
        write_handle(root, id, identity, size);
    else
        OTF2_GlobalDefWriter_WriteIoRegularFile(
            root->writer, id, convert_global_string(root, identity + IDENTITY_TEXTS), OTF2_UNDEFINED_SYSTEM_TREE_NODE);
}

static void finish(struct convert_root *root, json_t *run)
{
    extras_list_files(root->gathered[CONVERT_EXTRAS].items, root->gathered[CONVERT_EXTRAS].count, run);
    free(root->state[CONVERT_EXTRAS]);
}

const struct convert_module convert_extras = {
    .process_begin = process_begin,
    .definition = definition,
    .location_begin = location_begin,
    .event = event,
    .before_event = before_event,
    .location_end = location_end,
    .process_end = process_end,
    .prepare = prepare,
    .write_definition = write_definition,
    .finish = finish,
};
