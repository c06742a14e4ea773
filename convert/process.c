#include "convert/process.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/journal_files.h"
#include "common/secrets.h"
#include "convert/completeness.h"
#include "convert/definitions.h"
#include "convert/failure.h"
#include "convert/registry.h"
#include "convert/run_json.h"
#include "convert/stretches/stretches.h"

#include <stdarg.h>

enum { MOST_MODULES = 1 << 16, MOST_WORDS = 256 };

uint64_t convert_time(const struct convert_process *process, uint64_t ticks)
{
    return clock_map_time(&((const struct process *)process)->entry->clock, ticks);
}

uint64_t convert_duration(const struct convert_process *process, uint64_t ticks)
{
    struct clock_map from_zero = {.scale = ((const struct process *)process)->entry->clock.scale};
    return clock_map_time(&from_zero, ticks & INT64_MAX);
}

void convert_add_item(struct convert_process *process, enum convert_module_id module, const void *bytes, size_t size)
{
    gather_add_of_kind(&((struct process *)process)->conversion->gather, GATHER_MODULE, module, process->rank, bytes,
                       size);
}

void convert_warn(struct convert_process *public, const char *format, ...)
{
    struct process *process = (struct process *)public;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t known = process->warnings.entries.count;
    if (intern_text(&process->warnings, text) == known)
        gather_add(&process->conversion->gather, GATHER_WARNING, public->rank, text, strlen(text));
}

void convert_add_throttled(struct convert_process *process, uint64_t ticks, const char *name, const char *file,
                           uint64_t line)
{
    struct throttled_item start = {convert_time(process, ticks), line};
    byte_array item = {0};
    array_append(&item, (const unsigned char *)&start, sizeof start);
    array_append(&item, name, strlen(name) + 1);
    array_append(&item, file, strlen(file));
    gather_add(&((struct process *)process)->conversion->gather, GATHER_THROTTLED, process->rank, item.items,
               item.count);
    array_free(&item);
}

const struct region *process_region(struct process *process, const struct convert_region *description)
{
    OTF2_RegionRef id = define_region(process, description);
    array_extend(&process->regions, id + 1);
    if (!process->regions.items[id]) {
        const void *identity = intern_at(&process->conversion->definitions[OTF2_MAPPING_REGION],
                                         process->shared_ids[OTF2_MAPPING_REGION].items[id]);
        process->regions.items[id] = xmalloc(sizeof(struct region));
        *process->regions.items[id] = (struct region){region_of_identity(identity), id};
    }
    return process->regions.items[id];
}

struct symbol_module *process_module(struct process *process, uint64_t number)
{
    struct symbol_module *module = number < process->modules.count ? process->modules.items[number] : NULL;
    module = module ? module : symbols_module(&process->conversion->symbols, NULL);
    if (module_role(module) == MODULE_PROGRAM || module_role(module) == MODULE_SYSTEM)
        *map_at(&process->used_modules, (uintptr_t)module) = true;
    return module;
}

uint64_t process_end_of_thread(const struct process *process, uint32_t thread, uint64_t time)
{
    const uint64_t *pid = map_find(&process->workers.pids, thread);
    if (!pid)
        return process->public.end_time;
    uint64_t noted = workers_first_end(&process->workers, *pid, time);
    return noted ? noted : process->public.run_ended_normally ? time : process->public.end_time;
}

static void report_missing_names(struct process *process)
{
    ARRAY_EACH (module, &process->modules) {
        const char *problem =
            *module && map_find(&process->used_modules, (uintptr_t)*module) ? module_problem(*module) : NULL;
        if (!problem)
            continue;
        const char *path = module_path(*module);
        convert_warn(&process->public, "%s", problem);
        gather_add(&process->conversion->gather, GATHER_LACKS_NAMES, process->public.rank, path, strlen(path));
    }
}

const struct declared_region *process_declared_region(struct process *process, uint64_t number)
{
    static const struct declared_region unknown = {
        {"unknown", "unknown", "", .paradigm = OTF2_PARADIGM_UNKNOWN, .role = OTF2_REGION_ROLE_UNKNOWN}, 0, {"", 0}};
    const uint64_t *index = map_find(&process->declared_by_number, number);
    return index ? process->declared.items[*index] : &unknown;
}

static void read_region(struct process *process, const struct journal_record *record)
{
    if (record->count < 6 || !memchr(record->blob, '\0', record->blob_size))
        return;
    const uint64_t *fields = record->fields;
    byte_array identity = {0};
    array_append(&identity, (const unsigned char *)&fields[1], 5 * sizeof *fields);
    array_append(&identity, record->blob, record->blob_size);
    uint32_t index = intern(&process->region_records, identity.items, identity.count);
    array_free(&identity);
    *map_at(&process->declared_by_number, fields[0]) = index;
    if (index < process->declared.count)
        return;
    const char *name = (const char *)intern_at(&process->region_records, index) + 5 * sizeof *fields;
    struct declared_region *declared = xmalloc(sizeof *declared);
    *declared =
        (struct declared_region){{name, name, strchr(name, '\0') + 1, (uint32_t)fields[4], (uint32_t)fields[5],
                                  (OTF2_Paradigm)fields[1], (OTF2_RegionRole)fields[2], .origin = ORIGIN_UNKNOWN},
                                 (unsigned)fields[3],
                                 {strchr(name, '\0') + 1, (uint32_t)fields[4]}};
    array_push(&process->declared, declared);
}

static void read_command(struct process *process, const struct journal_record *record)
{
    for (size_t at = 0; at < record->blob_size && process->command.count < MOST_WORDS;) {
        size_t length = strnlen((const char *)record->blob + at, record->blob_size - at);
        array_push(&process->command, xformat("%.*s", (int)length, (const char *)record->blob + at));
        at += length + 1;
    }
    string_array masked = secrets_mask_list(&process->command); /* an earlier release recorded them as typed */
    string_array_free(&process->command);
    process->command = masked;
}

static void read_throttled(struct process *process, const struct journal_record *record)
{
    const struct symbol_function *function =
        module_function(process_module(process, record->fields[0]), record->fields[1]);
    if (!function->is_hidden)
        convert_add_throttled(&process->public, record->fields[2], function->name, function->file, function->line);
}

static void read_definition(struct process *process, const struct journal_record *record, uint32_t pid)
{
    const struct convert_module *module = convert_modules[module_of_type(record->type)];
    if (module && module->definition) {
        module->definition(&process->public, record);
    } else if (record->type == JOURNAL_MODULE && record->count && record->fields[0] < MOST_MODULES) {
        array_extend(&process->modules, record->fields[0] + 1);
        process->modules.items[record->fields[0]] = symbols_module(&process->conversion->symbols, record);
    } else if (record->type == JOURNAL_MODULE_USE && record->count >= 2 && record->fields[0] < MOST_MODULES) {
        array_extend(&process->module_uses, record->fields[0] + 1);
        process->module_uses.items[record->fields[0]] = (unsigned char)record->fields[1];
    } else if (record->type == JOURNAL_REGION) {
        read_region(process, record);
    } else if (record->type == JOURNAL_COMMAND) {
        read_command(process, record);
    } else if (record->type == JOURNAL_THROTTLE && record->count >= 3) {
        read_throttled(process, record);
    } else if (record->type == JOURNAL_WORKER_THREAD && record->count) {
        *map_at(&process->workers.pids, record->fields[0]) = pid;
    } else if (record->type == JOURNAL_WORKER_END && record->count >= 2) {
        workers_note_end(&process->workers, record->fields[0], convert_time(&process->public, record->fields[1]));
    }
}

static bool read_definition_file(struct process *process, const char *name, struct error *err)
{
    char *path = path_join(process->public.directory, name);
    struct journal_process head;
    struct stream stream;
    bool ok = stream_read_head(path, &head, sizeof head, err) && stream_open(&stream, path, err);
    if (ok) {
        struct journal_step step;
        struct journal_record record = {0};
        while (stream_refill(&stream))
            for (enum journal_shape shape; (shape = journal_next(&stream.next, stream.end, &step, &record));)
                if (shape == JOURNAL_GENERAL)
                    read_definition(process, &record, (uint32_t)head.pid);
        if (stream.is_damaged)
            process_lacks_events(process, "%s is damaged, so names may be missing", path);
        stream_close(&stream);
    }
    free(path);
    return ok;
}

/* A worker that was killed while it made its file has not counted it, and has recorded nothing. */
static void read_definitions(struct process *process)
{
    struct error err;
    if (!read_definition_file(process, EXPERIMENT_PROCESS_FILE, &err))
        process_lacks_events(process, "%s", err.message);
    string_array files = {0};
    uint32_t workers = 0;
    directory_list(process->public.directory, &files, &err);
    ARRAY_EACH (file, &files)
        workers += journal_files_is_of_worker(*file) && read_definition_file(process, *file, &err);
    if (workers < process->public.head->workers)
        process_lacks_events(process, "a worker's journal is missing, so names may be missing");
    string_array_free(&files);
    workers_sort_ends(&process->workers);
}

void process_open(struct process *process, struct conversion *conversion, const struct process_entry *entry)
{
    const struct run_properties *run = &conversion->processes.run;
    *process = (struct process){
        .public = {.head = &entry->head,
                   .directory = process_directory(conversion->experiment, entry),
                   .rank = entry->rank,
                   .ranks = run->ranks,
                   .threads = entry->threads,
                   .run_ended_normally = run->ended_normally,
                   .end_time = entry->end_time},
        .conversion = conversion,
        .entry = entry,
        .shared_ids = conversion->shared_ids[entry - conversion->processes.own.items],
    };
    if (conversion->stretches) {
        const struct cut_process *cut = &conversion->stretches->processes[entry - conversion->processes.own.items];
        process->public.earlier_series = cut->earlier.items;
        process->public.earlier_series_count = cut->earlier.count;
        if (cut->is_damaged)
            process_lacks_events(process, "some stretches in %s are damaged", process->public.directory);
    }
    EACH_MODULE(process_begin, &process->public);
    if (*entry->name)
        read_definitions(process);
    else
        process_lacks_events(process, "the journal is missing");
    failure_find_place(process);
    if (!process->command.count)
        array_push(&process->command, xstrdup("unknown"));
    byte_array command = {0};
    ARRAY_EACH (word, &process->command)
        array_append(&command, *word, strlen(*word) + 1);
    if (*entry->name && (entry == conversion->processes.own.items || !*entry[-1].name))
        gather_add(&conversion->gather, GATHER_COMMAND, entry->rank, command.items, command.count);
    array_free(&command);
}

void process_close(struct process *process)
{
    EACH_MODULE(process_end, &process->public);
    if (*process->entry->name)
        process_check_threads(process);
    hot_lines_finish(process);
    report_missing_names(process);
    cost_end_process(process);
    ARRAY_EACH (declared, &process->declared)
        free(*declared);
    ARRAY_EACH (region, &process->regions)
        free(*region);
    for (int kind = 0; kind < OTF2_MAPPING_MAX; kind++)
        map_free(&process->local_ids[kind]);
    array_free(&process->modules);
    array_free(&process->declared);
    array_free(&process->regions);
    map_free(&process->used_modules);
    map_free(&process->declared_by_number);
    intern_free(&process->region_records);
    array_free(&process->module_uses);
    shares_free(&process->guesses);
    stacks_free(&process->stacks);
    intern_free(&process->warnings);
    string_array_free(&process->command);
    workers_free(&process->workers);
    free((char *)process->public.directory);
}
