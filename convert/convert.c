/* The steps of a conversion, ordered so that it can be interrupted anywhere: the result is written into a staging
 * directory, synced and renamed into place, and only then are the journals removed. */
#include "convert/convert.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "common/progress.h"
#include "common/settings.h"
#include "convert/archive.h"
#include "convert/cleanup.h"
#include "convert/run_json.h"
#include "convert/stretches/stretches.h"
#include "convert/summary/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* A faulty filter, which only a run without scan can have, must not keep the run from being opened. */
static struct filter *load_filter(const char *experiment, string_array *warnings)
{
    struct error err;
    char *path = path_join(experiment, EXPERIMENT_FILTER);
    bool is_present = access(path, F_OK) == 0;
    struct filter *filter = is_present ? filter_load(path, &err) : NULL;
    if (is_present && !filter)
        array_push(warnings, xformat("the filter is not applied: %s", err.message));
    free(path);
    return filter;
}

static bool write_run_json(struct conversion *conversion, const char *staging, struct error *err)
{
    char *text = json_dumps(conversion->run, JSON_COMPACT | JSON_REAL_PRECISION(9));
    bool ok = file_write_text(staging, EXPERIMENT_RUN, text, err);
    free(text);
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(conversion->run, "warnings"), index, warning)
        complain("%s", json_string_value(warning));
    return ok;
}

/* Without its anchor, an archive is one that was being moved into place. */
static bool clear_staging(const char *destination, struct error *err)
{
    return (path_exists(destination, EXPERIMENT_ANCHOR) ||
            (ownership_remove(destination, EXPERIMENT_ARCHIVE, err) &&
             ownership_remove(destination, EXPERIMENT_DEFINITIONS, err))) &&
           ownership_remove(destination, EXPERIMENT_STAGING, err);
}

/* The earlier result goes first, with the report that was made from it. */
static bool publish(const char *staging, const char *destination, bool syncs, struct error *err)
{
    static const char *const earlier[] = {EXPERIMENT_STATISTICS, EXPERIMENT_REPORT,      EXPERIMENT_SUMMARY,
                                          EXPERIMENT_ARCHIVE,    EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR};
    static const char *const results[] = {EXPERIMENT_RUN, EXPERIMENT_SUMMARY, EXPERIMENT_ARCHIVE,
                                          EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR};
    bool ok = true;
    for (size_t i = 0; ok && i < LENGTH(earlier); i++)
        ok = ownership_remove(destination, earlier[i], err);
    for (size_t i = 0; ok && i < LENGTH(results); i++)
        ok = !path_exists(staging, results[i]) ||
             ((!syncs || path_sync(staging, results[i], err)) && path_move(staging, results[i], destination, err));
    return ok && (!syncs || path_sync(destination, ".", err));
}

/* What the earlier result of these journals has and this one lacks, or NULL. The caller frees it. */
static char *find_loss(const struct conversion *conversion, const char *destination)
{
    char *path = path_join(destination, EXPERIMENT_RUN), *loss = NULL;
    bool has_result = path_exists(destination, EXPERIMENT_ANCHOR) || path_exists(destination, EXPERIMENT_SUMMARY);
    json_t *earlier = has_result ? json_load_file(path, 0, NULL) : NULL, *lacked = json_object_get(earlier, "missing"),
           *value;
    const char *key;
    json_object_foreach (json_object_get(conversion->run, "missing"), key, value)
        if (lacked && !loss && !json_object_get(lacked, key))
            loss = xstrdup(key);
    json_decref(earlier);
    free(path);
    return loss;
}

static bool finish(struct conversion *conversion, const char *staging, const char *destination, struct error *err)
{
    bool in_place = conversion->is_in_place;
    run_json_describe(conversion);
    if (conversion->totals)
        run_json_take_totals(conversion->run, conversion->totals);
    progress_begin(NULL);
    bool has_moved = !ownership_holds(destination, EXPERIMENT_RUN); /* a foreign file has taken the name since */
    char *loss = in_place ? find_loss(conversion, has_moved ? conversion->experiment : destination) : NULL;
    if (loss)
        complain("the earlier result stays: a new one would lack the %s", loss);
    bool ok = loss || (write_run_json(conversion, staging, err) && publish(staging, destination, in_place, err));
    free(loss);
    return ok;
}

/* Only the host that wrote a file can make it reach the disk. */
static bool sync_own_locations(const struct conversion *conversion, const char *staging, struct error *err)
{
    static const char *const suffixes[] = {"evt", "def"};
    bool ok = true;
    ARRAY_EACH (entry, &conversion->processes.own) {
        for (size_t i = 0; ok && conversion->has_archive && i < (entry->threads + entry->streams) * LENGTH(suffixes);
             i++) {
            char *name = xformat(EXPERIMENT_ARCHIVE "/%" PRIu64 ".%s",
                                 convert_location_id(entry->rank, (uint32_t)(i / 2)), suffixes[i % 2]);
            ok = path_sync(staging, name, err);
            free(name);
        }
    }
    return ok;
}

/* An archive is larger than its journals, unless a filter thins it. Trying anyway would fill the disk for everybody. */
static bool check_room(const struct conversion *conversion, const char *destination, struct error *err)
{
    enum { LEAST_GROWTH = 2 };
    uint64_t needed = 0;
    ARRAY_EACH (entry, &conversion->processes.all)
        needed += LEAST_GROWTH * entry->size;
    if (conversion->processes.run.is_summary || conversion->processes.run.is_thinned || conversion->symbols.filter ||
        directory_has_room(destination, needed))
        return true;
    errno = ENOSPC;
    return error_errno(err, "cannot write the trace in %s, which would take over %" PRIu64 " MB", destination,
                       needed >> 20);
}

static void forget_gathered(struct conversion *conversion)
{
    for (int kind = 0; kind < OTF2_MAPPING_MAX; kind++) {
        intern_free(&conversion->definitions[kind]);
        for (size_t i = 0; i < conversion->processes.own.count; i++)
            array_free(&conversion->shared_ids[i][kind]);
    }
    gather_free(&conversion->gather, conversion->world);
    conversion->gather = (struct gather){0};
}

/* The totals become a summary, and the stretches an archive. */
static bool convert_thinned(struct conversion *conversion, const char *staging, struct error *err)
{
    struct process_list *processes = &conversion->processes;
    struct common_stretches stretches = stretches_prepare(conversion->world, conversion->experiment, processes);
    stretches_warn(&stretches, processes);
    json_t *run = json_deep_copy(conversion->run);
    bool ok = summary_convert(conversion, staging, err);
    if (ok && stretches.spans.count) {
        if (conversion->world->rank == 0) {
            run_json_describe(conversion);
            json_object_set_new(run, "stretches", stretches_describe(&stretches, processes));
        }
        conversion->totals = conversion->run;
        conversion->run = json_incref(run);
        forget_gathered(conversion);
        conversion->stretches = &stretches;
        ok = archive_convert(conversion, staging, err);
        conversion->stretches = NULL;
    }
    json_decref(run);
    stretches_release(&stretches, processes);
    return ok;
}

static bool convert(struct conversion *conversion, const char *output, struct error *err)
{
    bool in_place = conversion->is_in_place;
    const struct communicator *world = conversion->world;
    struct process_list *processes = &conversion->processes;
    if (in_place && processes->run.is_running)
        return error_set(err, "%s is still running; `square` shows where it stands", conversion->experiment);
    char *destination = world->rank ? NULL : ownership_make_place(output, RESULT_ARCHIVE | RESULT_REPORT, err);
    if (!communicator_all_ok(world, world->rank || destination, err))
        return false;
    destination = communicator_share_text(world, destination);
    char *staging = path_join(destination, EXPERIMENT_STAGING);
    bool ok = communicator_all_ok(
                  world,
                  world->rank || (cleanup_move_other_journals(conversion, err) && clear_staging(destination, err) &&
                                  check_room(conversion, destination, err) && directory_make(staging, err)),
                  err) &&
              (processes->run.is_summary   ? summary_convert
               : processes->run.is_thinned ? convert_thinned
                                           : archive_convert)(conversion, staging, err) &&
              communicator_all_ok(world, !in_place || sync_own_locations(conversion, staging, err), err) &&
              communicator_all_ok(world, world->rank || finish(conversion, staging, destination, err), err);
    struct error ignored;
    if (world->rank == 0)
        clear_staging(destination, &ignored);
    free(staging);
    free(destination);
    return ok && (!in_place || cleanup_journals(conversion, err));
}

static void conversion_free(struct conversion *conversion)
{
    forget_gathered(conversion);
    free(conversion->shared_ids);
    process_list_free(&conversion->processes);
    symbols_free(&conversion->symbols);
    json_decref(conversion->run);
    json_decref(conversion->totals);
}

bool convert_experiment(const struct communicator *world, const char *experiment, const char *output, struct error *err)
{
    uint64_t in_place = !world->rank && path_is_same(experiment, output);
    communicator_reduce_u64(world, REDUCE_MAX, &in_place, 1);
    struct conversion conversion = {
        .world = world, .experiment = experiment, .is_in_place = in_place, .run = json_object()};
    if (!in_place)
        json_object_set_new(conversion.run, "is_copy", json_true());
    progress_begin("converting the journals");
    bool ok = process_list_build(world, experiment, &conversion.processes, err);
    struct filter *filter = load_filter(experiment, &conversion.processes.warnings);
    char *search_path = communicator_share_text(world, xstrdup(setting_text(SETTING_SYMBOL_PATH)));
    symbols_start(&conversion.symbols, filter, search_path);
    free(search_path);
    conversion.shared_ids = xcalloc(conversion.processes.own.count, sizeof *conversion.shared_ids);
    ok = ok && convert(&conversion, output, err);
    conversion_free(&conversion);
    filter_free(filter);
    return ok;
}
