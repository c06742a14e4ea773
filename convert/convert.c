/* The steps of a conversion, ordered so that it can be interrupted anywhere: the result is written beside its place,
 * moved there and synced, and only then do the journals go. */
#include "convert/convert.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "common/settings.h"
#include "convert/retire.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

const struct convert_module *const convert_modules[CONVERT_MODULES] = {
    [CONVERT_MPI] = &convert_mpi, [CONVERT_THREADS] = &convert_threads, [CONVERT_EXTRAS] = &convert_extras};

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

static bool write_facts(struct conversion *conversion, const char *staging, struct error *err)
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
static bool clear_staging(const char *place, struct error *err)
{
    return (path_exists(place, EXPERIMENT_ANCHOR) || (ownership_remove(place, EXPERIMENT_ARCHIVE, err) &&
                                                      ownership_remove(place, EXPERIMENT_DEFINITIONS, err))) &&
           ownership_remove(place, EXPERIMENT_STAGING, err);
}

/* The earlier result goes first, with the report that was made from it. */
static bool publish(const struct conversion *conversion, const char *staging, const char *place, bool syncs,
                    struct error *err)
{
    static const char *const earlier[] = {EXPERIMENT_STATISTICS, EXPERIMENT_REPORT,      EXPERIMENT_SUMMARY,
                                          EXPERIMENT_ARCHIVE,    EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR};
    static const char *const archive[] = {EXPERIMENT_RUN, EXPERIMENT_ARCHIVE, EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR,
                                          NULL};
    static const char *const summary[] = {EXPERIMENT_RUN, EXPERIMENT_SUMMARY, NULL};
    bool ok = true;
    for (size_t i = 0; ok && i < LENGTH(earlier); i++)
        ok = ownership_remove(place, earlier[i], err);
    for (const char *const *name = conversion->census.run.is_summary ? summary : archive; ok && *name; name++)
        ok = (!syncs || path_sync(staging, *name, err)) && path_move(staging, *name, place, err);
    return ok && (!syncs || path_sync(place, ".", err));
}

/* What the earlier result of these journals has and this one lacks, or NULL. The caller frees it. */
static char *find_loss(const struct conversion *conversion, const char *place)
{
    char *path = path_join(place, EXPERIMENT_RUN), *loss = NULL;
    bool has_result = path_exists(place, EXPERIMENT_ANCHOR) || path_exists(place, EXPERIMENT_SUMMARY);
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

static bool finish(struct conversion *conversion, const char *staging, const char *place, bool in_place,
                   struct error *err)
{
    facts_describe(conversion);
    bool has_moved = !ownership_holds(place, EXPERIMENT_RUN); /* a file has come into the way since */
    char *loss = in_place ? find_loss(conversion, has_moved ? conversion->experiment : place) : NULL;
    if (loss)
        complain("the earlier result stays: a new one would lack the %s", loss);
    bool ok = loss || (write_facts(conversion, staging, err) && publish(conversion, staging, place, in_place, err));
    free(loss);
    return ok;
}

/* Only the host that wrote a file can make it reach the disk. */
static bool sync_own_locations(const struct conversion *conversion, const char *staging, struct error *err)
{
    static const char *const suffixes[] = {"evt", "def"};
    bool ok = true;
    ARRAY_EACH (entry, &conversion->census.own) {
        for (size_t i = 0; ok && !conversion->census.run.is_summary && i < entry->threads * LENGTH(suffixes); i++) {
            char *name = xformat(EXPERIMENT_ARCHIVE "/%" PRIu64 ".%s",
                                 convert_location_id(entry->rank, (uint32_t)(i / 2)), suffixes[i % 2]);
            ok = path_sync(staging, name, err);
            free(name);
        }
    }
    return ok;
}

/* An archive is larger than its journals, unless a filter thins it. Trying anyway would fill the disk for everybody. */
static bool check_room(const struct conversion *conversion, const char *place, struct error *err)
{
    enum { LEAST_GROWTH = 2 };
    uint64_t needed = 0;
    ARRAY_EACH (entry, &conversion->census.all)
        needed += LEAST_GROWTH * entry->size;
    if (conversion->census.run.is_summary || conversion->symbols.filter || directory_has_room(place, needed))
        return true;
    errno = ENOSPC;
    return error_errno(err, "cannot write the trace in %s, which would take over %" PRIu64 " MB", place, needed >> 20);
}

static bool convert(struct conversion *conversion, const char *output, bool in_place, struct error *err)
{
    const struct communicator *world = conversion->world;
    struct census *census = &conversion->census;
    if (in_place && census->run.is_running)
        return error_set(err, "%s is still running; `square` shows where it stands", conversion->experiment);
    char *place = world->rank ? NULL : ownership_make_place(output, RESULT_ARCHIVE | RESULT_REPORT, err);
    if (!communicator_all_ok(world, world->rank || place, err))
        return false;
    place = communicator_share_text(world, place);
    char *staging = path_join(place, EXPERIMENT_STAGING);
    bool ok =
        communicator_all_ok(world,
                            world->rank || (retire_others(conversion, in_place, err) && clear_staging(place, err) &&
                                            check_room(conversion, place, err) && directory_make(staging, err)),
                            err) &&
        (census->run.is_summary ? summary_convert : archive_convert)(conversion, staging, err) &&
        communicator_all_ok(world, !in_place || sync_own_locations(conversion, staging, err), err) &&
        communicator_all_ok(world, world->rank || finish(conversion, staging, place, in_place, err), err);
    struct error ignored;
    if (world->rank == 0)
        clear_staging(place, &ignored);
    free(staging);
    free(place);
    return ok && (!in_place || retire_journals(conversion, err));
}

static void conversion_free(struct conversion *conversion)
{
    for (int kind = 0; kind < OTF2_MAPPING_MAX; kind++) {
        intern_free(&conversion->definitions[kind]);
        for (size_t i = 0; i < conversion->census.own.count; i++)
            array_free(&conversion->shared_ids[i][kind]);
    }
    free(conversion->shared_ids);
    census_free(&conversion->census);
    symbols_free(&conversion->symbols);
    array_free(&conversion->outbox);
    array_free(&conversion->mail);
    communicator_free_arrays(conversion->world, conversion->inboxes);
    json_decref(conversion->run);
}

bool convert_experiment(const struct communicator *world, const char *experiment, const char *output, struct error *err)
{
    uint64_t in_place = !world->rank && path_is_same(experiment, output);
    communicator_reduce_u64(world, REDUCE_MAX, &in_place, 1);
    struct conversion conversion = {.world = world, .experiment = experiment, .run = json_object()};
    if (!in_place)
        json_object_set_new(conversion.run, "is_copy", json_true());
    bool ok = census_take(world, experiment, &conversion.census, err);
    struct filter *filter = load_filter(experiment, &conversion.census.warnings);
    char *search_path = communicator_share_text(world, xstrdup(setting_text(SETTING_SYMBOL_PATH)));
    symbols_start(&conversion.symbols, filter, search_path);
    free(search_path);
    conversion.shared_ids = xcalloc(conversion.census.own.count, sizeof *conversion.shared_ids);
    ok = ok && convert(&conversion, output, in_place, err);
    conversion_free(&conversion);
    filter_free(filter);
    return ok;
}
