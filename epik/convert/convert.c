/* The steps of a conversion, ordered so that it can be interrupted anywhere: the result is written beside its place
 * and moved there, and only then do the journals go. */
#include "epik/convert/convert.h"

#include "common/experiment.h"
#include "common/files.h"
#include "epik/convert/conversion.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGING ".converting"
#define CONVERTED ".converted"
#define LEFT_OVER "unconverted"

const struct convert_module *const convert_modules[CONVERT_MODULES] = {
    [CONVERT_MPI] = &convert_mpi, [CONVERT_THREADS] = &convert_threads, [CONVERT_EXTRAS] = &convert_extras};

static bool is_same_directory(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool remove_in(const char *directory, const char *name, struct error *err)
{
    char *path = path_join(directory, name);
    bool ok = tree_remove(path, err);
    free(path);
    return ok;
}

static bool move(const char *from, const char *name, const char *to, const char *new_name, struct error *err)
{
    char *source = path_join(from, name), *target = path_join(to, new_name);
    bool ok = tree_remove(target, err) && (rename(source, target) == 0 || error_errno(err, "cannot write %s", target));
    free(source);
    free(target);
    return ok;
}

static bool load_filter(const char *experiment, struct filter **filter, struct error *err)
{
    char *path = path_join(experiment, EXPERIMENT_FILTER);
    bool ok = access(path, F_OK) != 0 || (*filter = filter_load(path, err));
    free(path);
    return ok;
}

static bool write_facts(struct conversion *conversion, const char *staging, struct error *err)
{
    facts_describe(conversion);
    char *text = json_dumps(conversion->run, JSON_COMPACT | JSON_REAL_PRECISION(9));
    char *path = path_join(staging, EXPERIMENT_RUN);
    bool ok = file_write(path, text, strlen(text), err);
    free(path);
    free(text);
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(conversion->run, "warnings"), index, warning)
        complain("%s", json_string_value(warning));
    return ok;
}

static bool publish(const struct conversion *conversion, const char *staging, const char *output, struct error *err)
{
    static const char *const archive[] = {EXPERIMENT_RUN, EXPERIMENT_ARCHIVE, EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR,
                                          NULL};
    static const char *const summary[] = {EXPERIMENT_RUN, EXPERIMENT_SUMMARY, NULL};
    bool ok = conversion->census.run.is_summary || remove_in(output, EXPERIMENT_ANCHOR, err);
    for (const char *const *name = conversion->census.run.is_summary ? summary : archive; ok && *name; name++)
        ok = move(staging, *name, output, *name, err);
    return ok;
}

/* What was not converted becomes an experiment of its own inside this one. */
static bool retire_journals(const struct conversion *conversion, struct error *err)
{
    const char *experiment = conversion->experiment;
    char *journals = path_join(experiment, EXPERIMENT_JOURNALS);
    char *kept = path_join(experiment, LEFT_OVER "/" EXPERIMENT_JOURNALS);
    bool ok = !conversion->census.left_over.count || directory_make(kept, err);
    ARRAY_EACH (name, &conversion->census.left_over)
        ok = ok && move(journals, *name, kept, *name, err);
    free(journals);
    free(kept);
    return ok && remove_in(experiment, EXPERIMENT_HEARTBEAT, err) &&
           move(experiment, EXPERIMENT_JOURNALS, experiment, CONVERTED, err);
}

/* Only the files that a journal consists of: a link may lead anywhere. */
static void remove_process(const char *experiment, const struct census_entry *entry)
{
    char *link = xformat("%s/" CONVERTED "/%s", experiment, entry->name), *directory = realpath(link, NULL);
    int place = directory ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (place >= 0) {
        char name[16];
        for (uint32_t thread = 0; thread < entry->threads; thread++) {
            snprintf(name, sizeof name, "%u", thread);
            unlinkat(place, name, 0);
        }
        unlinkat(place, EXPERIMENT_PROCESS_FILE, 0);
        close(place);
        rmdir(directory);
    }
    free(directory);
    free(link);
}

static bool remove_journals(const struct conversion *conversion, struct error *err)
{
    const struct team *team = conversion->team;
    if (!team_all_ok(team, team->rank || retire_journals(conversion, err), err))
        return false;
    ARRAY_EACH (entry, &conversion->census.own)
        if (*entry->name)
            remove_process(conversion->experiment, entry);
    return team_all_ok(team, true, err) &&
           team_all_ok(team, team->rank || remove_in(conversion->experiment, CONVERTED, err), err);
}

static bool convert(struct conversion *conversion, const char *output, bool in_place, struct error *err)
{
    const struct team *team = conversion->team;
    struct census *census = &conversion->census;
    if (in_place && census->run.is_running)
        return error_set(err, "%s is still running; `square` shows where it stands", conversion->experiment);
    if (in_place && census->left_over.count)
        array_push(&census->warnings,
                   xformat("other processes (%zu) are not analysed; their journals are the experiment %s/" LEFT_OVER,
                           census->left_over.count, output));
    char *staging = path_join(output, STAGING);
    bool ok =
        team_all_ok(team, team->rank || (tree_remove(staging, err) && directory_make(staging, err)), err) &&
        (census->run.is_summary ? summary_convert : archive_convert)(conversion, staging, err) &&
        team_all_ok(team,
                    team->rank || (write_facts(conversion, staging, err) && publish(conversion, staging, output, err)),
                    err);
    struct error ignored;
    if (team->rank == 0)
        tree_remove(staging, &ignored);
    free(staging);
    return ok && (!in_place || remove_journals(conversion, err));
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
    team_free_arrays(conversion->team, conversion->inboxes);
    json_decref(conversion->run);
}

bool epik_convert(const struct team *team, const char *experiment, const char *output, struct error *err)
{
    /* A second conversion waits for the first, and then finds nothing left to do. */
    int lock = team->rank ? -1 : open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    uint64_t state[] = {!team->rank && is_same_directory(experiment, output),
                        !team->rank && path_exists(experiment, EXPERIMENT_JOURNALS)};
    team_reduce_u64(team, TEAM_MAX, state, LENGTH(state));
    bool in_place = state[0], ok = true;
    if (!in_place || state[1]) {
        struct filter *filter = NULL;
        struct conversion conversion = {.team = team, .experiment = experiment, .run = json_object()};
        ok = team_all_ok(team, load_filter(experiment, &filter, err), err) &&
             census_take(team, experiment, &conversion.census, err);
        conversion.symbols.filter = filter;
        conversion.shared_ids = xcalloc(conversion.census.own.count, sizeof *conversion.shared_ids);
        ok = ok && convert(&conversion, output, in_place, err);
        conversion_free(&conversion);
        filter_free(filter);
    }
    if (lock >= 0)
        close(lock);
    return ok;
}
