/* Drives the conversion of a summary. On rank 0 it unifies the call paths of all ranks of scout by interning them,
 * and writes summary.cubex. */
#include "common/experiment.h"
#include "common/files.h"
#include "common/recursion.h"
#include "convert/extras/extras.h"
#include "convert/run_json.h"
#include "convert/summary/summary.h"
#include "cube_writer/otf2_words.h"
#include "cube_writer/tree.h"
#include "cube_writer/unfinished.h"
#include "cube_writer/write.h"

static const enum metric_id column_metrics[COLUMN_COUNTER] = {
    [AMOUNT_SENT] = METRIC_bytes_sent,
    [AMOUNT_RECEIVED] = METRIC_bytes_rcvd,
    [AMOUNT_COLLECTIVE_OUT] = METRIC_bytes_cout,
    [AMOUNT_COLLECTIVE_IN] = METRIC_bytes_cin,
    [AMOUNT_PUT] = METRIC_bytes_put,
    [AMOUNT_GOT] = METRIC_bytes_get,
    [AMOUNT_WRITTEN] = METRIC_io_bytes_written,
    [AMOUNT_READ] = METRIC_io_bytes_read,
    [AMOUNT_TRANSFERS] = METRIC_io_operations,
    [AMOUNT_ALLOCATIONS] = METRIC_memory_allocations,
    [AMOUNT_ALLOCATED] = METRIC_memory_bytes_allocated,
    [AMOUNT_HIGH_WATER] = METRIC_memory_high_water,
    [AMOUNT_SIZE_CLASS] = METRIC_messages_to_64,
    [AMOUNT_SIZE_CLASS + 1] = METRIC_messages_to_1k,
    [AMOUNT_SIZE_CLASS + 2] = METRIC_messages_to_16k,
    [AMOUNT_SIZE_CLASS + 3] = METRIC_messages_to_256k,
    [AMOUNT_SIZE_CLASS + 4] = METRIC_messages_to_4m,
    [AMOUNT_SIZE_CLASS + 5] = METRIC_messages_larger,
    [COLUMN_TIME] = METRIC_time,
    [COLUMN_VISITS] = METRIC_visits,
    [COLUMN_SHORTEST] = METRIC_min_time,
    [COLUMN_LONGEST] = METRIC_max_time,
    [COLUMN_PART + TIME_BLOCKED] = METRIC_comp_blocked,
    [COLUMN_PART + TIME_IN_KERNEL] = METRIC_comp_kernel,
    [COLUMN_PART + TIME_IN_OPENMP] = METRIC_comp_openmp,
    [COLUMN_PART + TIME_OF_RECORDING] = METRIC_comp_recording,
};

/* Maps the numbers that one rank of scout gave its paths and counters to those of the report. */
struct sender {
    id_array paths, counters;
    struct map folded; /* the set of its paths that count as their callers */
};

struct summary_report {
    struct cube *cube;
    const struct conversion *conversion;
    struct sender *senders;
    struct intern regions, paths;
    uint32_t metrics[COLUMN_COUNTER];
    bool is_full;
};

static void add_program(struct summary_report *report)
{
    const char *name = "unknown";
    for (size_t i = report->conversion->gather.received.count; i--;)
        if (report->conversion->gather.received.items[i].tag == GATHER_COMMAND)
            name = basename((const char *)report->conversion->gather.received.items[i].bytes);
    struct cube_region program = {name, .paradigm = cube_paradigm_word(OTF2_PARADIGM_MEASUREMENT_SYSTEM),
                                  .role = cube_role_word(OTF2_REGION_ROLE_ARTIFICIAL)};
    cube_add_path(report->cube, CUBE_NONE, cube_add_region(report->cube, &program), NULL, 0);
    for (int i = 0; i < report->conversion->world->size; i++)
        array_push(&report->senders[i].paths, 0);
}

/* Region 0 and path 0 are the program's, and in no table. */
static void add_path(struct summary_report *report, const struct gather_item *item)
{
    id_array *own = &report->senders[item->sender].paths;
    struct path_item *path = memcpy(xmalloc(item->size), item->bytes, item->size);
    const char *canonical = extras_next_text(path->texts), *file = extras_next_text(canonical);
    const char *site_file = extras_next_text(file);
    uint32_t parent = path->parent = own->items[path->parent], site_line = path->site_line;
    bool folds = report->cube->path_count >= PROFILE_MOST_NODES && path->scope == RECURSION_FUNCTION &&
                 intern_find(&report->paths, path, item->size) == INTERN_NONE;
    uint32_t number = folds ? parent : intern(&report->paths, path, item->size) + 1;
    report->is_full |= folds;
    if (folds)
        *map_at(&report->senders[item->sender].folded, own->count) = true;
    if (number == report->cube->path_count) {
        path->parent = path->site_line = 0;
        uint32_t region = intern(&report->regions, path, (size_t)(site_file - (const char *)path)) + 1;
        if (region == report->cube->region_count)
            cube_add_region(report->cube, &(struct cube_region){path->texts,
                                                                canonical,
                                                                file,
                                                                cube_paradigm_word(path->paradigm),
                                                                cube_role_word(path->role),
                                                                (int)path->line,
                                                                (int)path->last_line,
                                                                {.origin = path->origin}});
        cube_add_path(report->cube, parent, region, site_file, (int)site_line);
    }
    array_push(own, number);
    free(path);
}

static void add_system(struct summary_report *report)
{
    const struct process_list *processes = &report->conversion->processes;
    struct intern hosts = {0};
    char name[64];
    cube_add_node(report->cube, CUBE_NONE, "Linux", "machine");
    ARRAY_EACH (entry, &processes->all) {
        const char *host = *entry->name ? entry->head.host : "unknown";
        uint32_t node = intern_text(&hosts, host) + 1;
        if (node == report->cube->node_count)
            cube_add_node(report->cube, 0, host, "node");
        snprintf(name, sizeof name, "%s %u", processes->run.uses_mpi ? "MPI Rank" : "Process", entry->rank);
        cube_add_process(report->cube, node, name, (int)entry->rank);
    }
    intern_free(&hosts);
    ARRAY_EACH (item, &report->conversion->gather.received) {
        const struct thread_item *thread = item->bytes;
        if (item->tag != GATHER_THREAD)
            continue;
        snprintf(name, sizeof name, "%s thread %u", thread->is_worker ? "OMP" : "Pthread", thread->thread);
        if (*thread->stream)
            cube_add_location(report->cube, item->rank, thread->stream, (int)thread->thread, CUBE_GPU);
        else
            cube_add_location(report->cube, item->rank, thread->thread ? name : "Master thread", (int)thread->thread,
                              CUBE_THREAD);
    }
}

static const struct summary_value *values_end(const struct gather_item *item)
{
    return (const struct summary_value *)((const char *)item->bytes + item->size);
}

/* Beside the standard tree, only the metrics that have values. */
static void add_metrics(struct summary_report *report)
{
    bool is_used[COLUMN_COUNTER] = {0}, has_messages = false;
    cube_add_standard_metrics(report->cube, CUBE_FROM_PROFILE);
    ARRAY_EACH (item, &report->conversion->gather.received) {
        const struct thread_item *thread = item->bytes;
        for (const struct summary_value *value = thread->values; item->tag == GATHER_THREAD && value < values_end(item);
             value++)
            if (value->metric < COLUMN_COUNTER)
                is_used[value->metric] = true;
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        has_messages |= is_used[AMOUNT_SIZE_CLASS + i];
    for (int i = 0; i < SIZE_CLASSES; i++)
        is_used[AMOUNT_SIZE_CLASS + i] = has_messages;
    is_used[AMOUNT_WRITTEN] |= is_used[AMOUNT_TRANSFERS];
    is_used[AMOUNT_READ] |= is_used[AMOUNT_TRANSFERS];
    for (int i = 0; i < COLUMN_COUNTER; i++)
        report->metrics[i] = is_used[i] ? cube_demand_metric(report->cube, column_metrics[i]) : CUBE_NONE;
    ARRAY_EACH (item, &report->conversion->gather.received) {
        if (item->tag != GATHER_COUNTER)
            continue;
        const char *name = item->bytes, *unit = extras_next_text(name);
        array_push(&report->senders[item->sender].counters,
                   cube_add_metric(report->cube, &(struct cube_metric_definition){
                                                     name, NULL, name, extras_next_text(unit), unit, CUBE_INTEGER}));
    }
}

static void add_value(struct summary_report *report, const struct sender *sender, uint32_t location,
                      const struct summary_value *value)
{
    uint32_t path = sender->paths.items[value->path];
    bool is_extreme = value->metric == COLUMN_SHORTEST || value->metric == COLUMN_LONGEST;
    if (value->metric == COLUMN_UNFINISHED)
        cube_add_unfinished(report->cube, path, location, value->value);
    else if (!is_extreme || !map_find(&sender->folded, value->path))
        cube_add_value(report->cube,
                       value->metric < COLUMN_COUNTER ? report->metrics[value->metric]
                                                      : sender->counters.items[value->metric - COLUMN_COUNTER],
                       path, location, value->value);
}

static void add_values(struct summary_report *report)
{
    uint32_t location = 0;
    ARRAY_EACH (item, &report->conversion->gather.received) {
        if (item->tag != GATHER_THREAD)
            continue;
        const struct sender *sender = &report->senders[item->sender];
        for (const struct summary_value *value = ((const struct thread_item *)item->bytes)->values;
             value < values_end(item); value++)
            add_value(report, sender, location, value);
        location++;
    }
}

static void add_run_json(const struct summary_report *report, struct conversion *conversion)
{
    ARRAY(struct gather_item) files = {0};
    ARRAY(struct last_call_path) last_paths = {0};
    uint64_t trace_bytes = 0;
    ARRAY_EACH (item, &conversion->gather.received) {
        if (item->tag == GATHER_MODULE && item->kind == CONVERT_EXTRAS)
            array_push(&files, *item);
        if (item->tag != GATHER_THREAD)
            continue;
        const struct thread_item *thread = item->bytes;
        const struct process_entry *entry = &conversion->processes.all.items[item->rank];
        trace_bytes += thread->trace_bytes;
        if (!thread->thread && *entry->name && !entry->head.has_exited && !entry->head.head.stopped)
            array_push(&last_paths,
                       (struct last_call_path){item->rank, report->senders[item->sender].paths.items[thread->last_path],
                                               (double)thread->last_ns * 1e-9});
    }
    extras_list_files(files.items, files.count, conversion->run);
    json_object_set_new(conversion->run, "expected_trace_bytes", json_integer((json_int_t)trace_bytes));
    if (!conversion->processes.run.ended_normally && last_paths.count)
        json_object_set_new(conversion->run, "standing",
                            summary_last_state(report->cube, last_paths.items, last_paths.count));
    array_free(&files);
    array_free(&last_paths);

    /* The report is one file, so it holds its own copy of what run.json is about to say. */
    struct conversion copy = *conversion;
    copy.run = json_deep_copy(conversion->run);
    run_json_describe(&copy);
    char *text = json_dumps(copy.run, JSON_COMPACT | JSON_REAL_PRECISION(9));
    cube_add_member(report->cube, EXPERIMENT_RUN, text, strlen(text));
    free(text);
    json_decref(copy.run);
}

static bool write_report(struct conversion *conversion, const char *directory, struct error *err)
{
    struct summary_report report = {.cube = cube_create(),
                                    .conversion = conversion,
                                    .senders = xcalloc((size_t)conversion->world->size, sizeof *report.senders)};
    add_program(&report);
    ARRAY_EACH (item, &conversion->gather.received)
        if (item->tag == GATHER_PATH)
            add_path(&report, item);
    if (report.is_full)
        array_push(&conversion->processes.warnings,
                   xstrdup("the run has more than a million call paths, so further ones count as their callers"));
    add_system(&report);
    add_metrics(&report);
    add_values(&report);
    add_run_json(&report, conversion);
    char *file = path_join(directory, EXPERIMENT_SUMMARY);
    bool ok = cube_write(report.cube, file, CUBE_PLAIN, err);
    free(file);
    for (int i = 0; i < conversion->world->size; i++) {
        array_free(&report.senders[i].paths);
        array_free(&report.senders[i].counters);
        map_free(&report.senders[i].folded);
    }
    free(report.senders);
    intern_free(&report.regions);
    intern_free(&report.paths);
    cube_free(report.cube);
    return ok;
}

static void add_name_items(struct conversion *conversion, enum gather_tag tag, struct intern *names)
{
    ARRAY_EACH (name, &names->entries)
        gather_add(&conversion->gather, tag, 0, name->bytes, name->size);
    intern_free(names);
}

bool summary_convert(struct conversion *conversion, const char *directory, struct error *err)
{
    struct summary_names names = {0};
    ARRAY_EACH (entry, &conversion->processes.own) {
        struct process process;
        process_open(&process, conversion, entry);
        summary_add_process(&process, &names);
        process_close(&process);
    }
    add_name_items(conversion, GATHER_PATH, &names.paths);
    add_name_items(conversion, GATHER_COUNTER, &names.counters);
    conversion_gather(conversion);
    return communicator_all_ok(conversion->world, conversion->world->rank || write_report(conversion, directory, err),
                               err);
}
