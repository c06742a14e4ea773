/* Rank 0 unifies what all ranks of scout have named, and writes summary.cubex. */
#include "common/experiment.h"
#include "common/files.h"
#include "convert/extras/extras.h"
#include "convert/summary/summary.h"
#include "cube_writer/otf2_words.h"
#include "cube_writer/tree.h"
#include "cube_writer/write.h"

static const struct cube_metric_definition metrics[METRIC_COUNTER] = {
    [AMOUNT_SENT] = {.name = "bytes_sent"},
    [AMOUNT_RECEIVED] = {.name = "bytes_rcvd"},
    [AMOUNT_COLLECTIVE_OUT] = {.name = "bytes_cout"},
    [AMOUNT_COLLECTIVE_IN] = {.name = "bytes_cin"},
    [AMOUNT_PUT] = {.name = "bytes_put"},
    [AMOUNT_GOT] = {.name = "bytes_get"},
    [METRIC_TIME] = {.name = "time"},
    [METRIC_VISITS] = {.name = "visits"},
#define OWN(name, title, description, unit, type)        \
    {                                                    \
        name, NULL, title, description, unit, type, NULL \
    }
    [AMOUNT_WRITTEN] = OWN("io_bytes_written", "File bytes written", "Bytes written to files.", "bytes", CUBE_INTEGER),
    [AMOUNT_READ] = OWN("io_bytes_read", "File bytes read", "Bytes read from files.", "bytes", CUBE_INTEGER),
    [AMOUNT_TRANSFERS] = OWN("io_operations", "File operations", "Reads and writes of files.", "occ", CUBE_INTEGER),
    [AMOUNT_ALLOCATIONS] = OWN("memory_allocations", "Allocations", "Allocations on the heap.", "occ", CUBE_INTEGER),
    [AMOUNT_ALLOCATED] =
        OWN("memory_bytes_allocated", "Bytes allocated", "Bytes that allocations asked for.", "bytes", CUBE_INTEGER),
    [AMOUNT_HIGH_WATER] = OWN("memory_high_water", "Heap high-water mark",
                              "The process's largest heap after an allocation here.", "bytes", CUBE_MAXIMUM),
    [METRIC_SHORTEST] = OWN("min_time", "Shortest visit", "The shortest visit, with its callees.", "sec", CUBE_MINIMUM),
    [METRIC_LONGEST] = OWN("max_time", "Longest visit", "The longest visit, with its callees.", "sec", CUBE_MAXIMUM),
#define SIZE_CLASS(name, title)                                                                      \
    {                                                                                                \
        "messages_" name, "messages", title, "Messages sent of this size.", NULL, CUBE_INTEGER, NULL \
    }
    [AMOUNT_SIZE_CLASS] = SIZE_CLASS("to_64", "Up to 64 bytes"),
    SIZE_CLASS("to_1k", "Up to 1 KiB"),
    SIZE_CLASS("to_16k", "Up to 16 KiB"),
    SIZE_CLASS("to_256k", "Up to 256 KiB"),
    SIZE_CLASS("to_4m", "Up to 4 MiB"),
    SIZE_CLASS("larger", "Larger"),
};

static const struct cube_metric_definition messages = {
    "messages", NULL, "Messages by size", "Point-to-point messages sent.", "occ", CUBE_INTEGER, CUBE_SUM_OF_CHILDREN};

/* What one rank of scout's numbers stand for. */
struct sender {
    id_array paths, counters;
};

struct report {
    struct cube *cube;
    const struct conversion *conversion;
    struct sender *senders;
    struct intern regions, paths;
    uint32_t metrics[METRIC_COUNTER];
};

static void add_program(struct report *report)
{
    const char *name = "unknown";
    for (size_t i = report->conversion->mail.count; i--;)
        if (report->conversion->mail.items[i].tag == MAIL_COMMAND)
            name = basename((const char *)report->conversion->mail.items[i].bytes);
    struct cube_region program = {name,
                                  name,
                                  "",
                                  cube_paradigm_word(OTF2_PARADIGM_MEASUREMENT_SYSTEM),
                                  cube_role_word(OTF2_REGION_ROLE_ARTIFICIAL),
                                  0,
                                  0};
    cube_add_path(report->cube, CUBE_NONE, cube_add_region(report->cube, &program), NULL, 0);
    for (int i = 0; i < report->conversion->world->size; i++)
        array_push(&report->senders[i].paths, 0);
}

/* Region 0 and path 0 are the program's, and in no table. */
static void add_path(struct report *report, const struct mail *mail)
{
    id_array *own = &report->senders[mail->sender].paths;
    struct path_mail *path = memcpy(xmalloc(mail->size), mail->bytes, mail->size);
    const char *canonical = extras_next_text(path->texts), *file = extras_next_text(canonical);
    const char *site_file = extras_next_text(file);
    uint32_t parent = path->parent = own->items[path->parent], site_line = path->site_line;
    uint32_t number = intern(&report->paths, path, mail->size) + 1;
    if (number == report->cube->path_count) {
        path->parent = path->site_line = 0;
        uint32_t region = intern(&report->regions, path, (size_t)(site_file - (const char *)path)) + 1;
        if (region == report->cube->region_count)
            cube_add_region(report->cube,
                            &(struct cube_region){path->texts, canonical, file, cube_paradigm_word(path->paradigm),
                                                  cube_role_word(path->role), (int)path->line, (int)path->last_line});
        cube_add_path(report->cube, parent, region, site_file, (int)site_line);
    }
    array_push(own, number);
    free(path);
}

static void add_system(struct report *report)
{
    const struct census *census = &report->conversion->census;
    struct intern hosts = {0};
    char name[64];
    cube_add_node(report->cube, CUBE_NONE, "Linux", "machine");
    ARRAY_EACH (entry, &census->all) {
        const char *host = *entry->name ? entry->head.host : "unknown";
        uint32_t node = intern_text(&hosts, host) + 1;
        if (node == report->cube->node_count)
            cube_add_node(report->cube, 0, host, "node");
        snprintf(name, sizeof name, "%s %u", census->run.uses_mpi ? "MPI Rank" : "Process", entry->rank);
        cube_add_process(report->cube, node, name, (int)entry->rank);
    }
    intern_free(&hosts);
    ARRAY_EACH (mail, &report->conversion->mail) {
        const struct thread_mail *thread = mail->bytes;
        if (mail->tag != MAIL_THREAD)
            continue;
        snprintf(name, sizeof name, "%s thread %u", thread->is_worker ? "OMP" : "Pthread", thread->thread);
        cube_add_location(report->cube, mail->rank, thread->thread ? name : "Master thread", (int)thread->thread,
                          CUBE_THREAD);
    }
}

static const struct cell *cells_end(const struct mail *mail)
{
    return (const struct cell *)((const char *)mail->bytes + mail->size);
}

/* Beside the standard tree, only the metrics that have values. */
static void add_metrics(struct report *report)
{
    bool is_used[METRIC_COUNTER] = {0}, has_messages = false;
    cube_add_standard_metrics(report->cube, CUBE_FROM_PROFILE);
    ARRAY_EACH (mail, &report->conversion->mail) {
        const struct thread_mail *thread = mail->bytes;
        for (const struct cell *cell = thread->cells; mail->tag == MAIL_THREAD && cell < cells_end(mail); cell++)
            if (cell->metric < METRIC_COUNTER)
                is_used[cell->metric] = true;
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        has_messages |= is_used[AMOUNT_SIZE_CLASS + i];
    for (int i = 0; i < METRIC_COUNTER; i++) {
        if (i == AMOUNT_SIZE_CLASS && has_messages)
            cube_add_metric(report->cube, &messages);
        bool is_wanted = is_used[i] || metrics[i].parent ||
                         (i >= AMOUNT_WRITTEN && i < AMOUNT_TRANSFERS && is_used[AMOUNT_TRANSFERS]);
        report->metrics[i] = metrics[i].title && is_wanted ? cube_add_metric(report->cube, &metrics[i])
                                                           : cube_find_metric(report->cube, metrics[i].name);
    }
    ARRAY_EACH (mail, &report->conversion->mail) {
        if (mail->tag != MAIL_COUNTER)
            continue;
        const char *name = mail->bytes, *unit = extras_next_text(name);
        array_push(&report->senders[mail->sender].counters,
                   cube_add_metric(report->cube, &(struct cube_metric_definition)OWN(name, name, extras_next_text(unit),
                                                                                     unit, CUBE_INTEGER)));
    }
}

static void add_values(struct report *report)
{
    uint32_t location = 0;
    ARRAY_EACH (mail, &report->conversion->mail) {
        if (mail->tag != MAIL_THREAD)
            continue;
        const struct sender *sender = &report->senders[mail->sender];
        for (const struct cell *cell = ((const struct thread_mail *)mail->bytes)->cells; cell < cells_end(mail); cell++)
            cube_add_value(report->cube,
                           cell->metric < METRIC_COUNTER ? report->metrics[cell->metric]
                                                         : sender->counters.items[cell->metric - METRIC_COUNTER],
                           sender->paths.items[cell->path], location, cell->value);
        location++;
    }
}

static void add_facts(const struct report *report, struct conversion *conversion)
{
    ARRAY(struct convert_note) files = {0};
    ARRAY(struct standing_place) places = {0};
    uint64_t trace_bytes = 0;
    ARRAY_EACH (mail, &conversion->mail) {
        if (mail->tag == CONVERT_EXTRAS)
            array_push(&files, (struct convert_note){mail->rank, mail->bytes, mail->size});
        if (mail->tag != MAIL_THREAD)
            continue;
        const struct thread_mail *thread = mail->bytes;
        const struct census_entry *entry = &conversion->census.all.items[mail->rank];
        trace_bytes += thread->trace_bytes;
        if (!thread->thread && *entry->name && !entry->head.has_exited && !entry->head.head.stopped)
            array_push(&places, (struct standing_place){
                                    mail->rank, report->senders[mail->sender].paths.items[thread->standing_path],
                                    (double)thread->standing_ns * 1e-9});
    }
    extras_list_files(files.items, files.count, conversion->run);
    json_object_set_new(conversion->run, "expected_trace_bytes", json_integer((json_int_t)trace_bytes));
    if (!conversion->census.run.ended_normally && places.count)
        json_object_set_new(conversion->run, "standing", summary_standing(report->cube, places.items, places.count));
    array_free(&files);
    array_free(&places);

    /* The report is one file, so it holds its own copy of what run.json is about to say. */
    struct conversion copy = *conversion;
    copy.run = json_deep_copy(conversion->run);
    facts_describe(&copy);
    char *text = json_dumps(copy.run, JSON_COMPACT | JSON_REAL_PRECISION(9));
    cube_add_member(report->cube, EXPERIMENT_RUN, text, strlen(text));
    free(text);
    json_decref(copy.run);
}

static bool write_report(struct conversion *conversion, const char *directory, struct error *err)
{
    struct report report = {.cube = cube_create(),
                            .conversion = conversion,
                            .senders = xcalloc((size_t)conversion->world->size, sizeof *report.senders)};
    add_program(&report);
    ARRAY_EACH (mail, &conversion->mail)
        if (mail->tag == MAIL_PATH)
            add_path(&report, mail);
    add_system(&report);
    add_metrics(&report);
    add_values(&report);
    add_facts(&report, conversion);
    char *file = path_join(directory, EXPERIMENT_SUMMARY);
    bool ok = cube_write(report.cube, file, CUBE_PLAIN, err);
    free(file);
    for (int i = 0; i < conversion->world->size; i++) {
        array_free(&report.senders[i].paths);
        array_free(&report.senders[i].counters);
    }
    free(report.senders);
    intern_free(&report.regions);
    intern_free(&report.paths);
    cube_free(report.cube);
    return ok;
}

static void post_names(struct conversion *conversion, uint32_t tag, struct intern *names)
{
    ARRAY_EACH (name, &names->entries)
        mail_post(conversion, tag, 0, name->bytes, name->size);
    intern_free(names);
}

bool summary_convert(struct conversion *conversion, const char *directory, struct error *err)
{
    struct summary_names names = {0};
    ARRAY_EACH (entry, &conversion->census.own) {
        struct process process;
        process_open(&process, conversion, entry);
        summary_post_process(&process, &names);
        process_close(&process);
    }
    post_names(conversion, MAIL_PATH, &names.paths);
    post_names(conversion, MAIL_COUNTER, &names.counters);
    mail_deliver(conversion);
    return communicator_all_ok(conversion->world, conversion->world->rank || write_report(conversion, directory, err),
                               err);
}
