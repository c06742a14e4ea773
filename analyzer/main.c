/* scout's main: finds the trace or the journals that the command line means, has the journals converted, and starts
 * the analysis or the export. */
#include "analyzer/findings/what_if.h"
#include "analyzer/run.h"
#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "common/paging.h"
#include "common/progress.h"
#include "convert/convert.h"

#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <malloc.h>
#include <omp.h>
#include <sys/stat.h>
#include <unistd.h>

/* Rank 0 looks and tells the others, whose view of a shared file system may lag. */
static bool broadcast_flag(const struct communicator *world, bool answer)
{
    uint64_t shared = world->rank == 0 && answer;
    communicator_reduce_u64(world, REDUCE_MAX, &shared, 1);
    return shared;
}

static bool prepare_output(const struct communicator *world, const char *directory, struct error *err)
{
    bool ok = world->rank || (directory_make(directory, err) && (access(directory, W_OK | X_OK) == 0 ||
                                                                 error_errno(err, "cannot write to %s", directory)));
    return communicator_all_ok(world, ok, err);
}

/* traces.otf2, or else the directory's only anchor file. NULL on failure. */
static char *find_anchor(const char *directory, struct error *err)
{
    if (path_exists(directory, EXPERIMENT_ANCHOR))
        return path_join(directory, EXPERIMENT_ANCHOR);
    string_array names = {0};
    if (!directory_list(directory, &names, err))
        return NULL;
    const char *found = NULL;
    int count = 0;
    ARRAY_EACH (name, &names) {
        const char *suffix = strrchr(*name, '.');
        if (suffix && strcmp(suffix, ".otf2") == 0) {
            found = *name;
            count++;
        }
    }
    char *anchor = count == 1 ? path_join(directory, found) : NULL;
    if (!anchor)
        error_set(err,
                  count ? "%s holds several traces; name the .otf2 file of one"
                        : "%s holds no trace (" EXPERIMENT_ANCHOR ")",
                  directory);
    string_array_free(&names);
    return anchor;
}

/* The directory that holds Tarry's trace or summary, if there is one. The caller frees it. */
static char *find_results(const struct communicator *world, const char *directory)
{
    char *results = world->rank ? NULL : ownership_results(directory);
    if (results && !path_exists(results, EXPERIMENT_ANCHOR) && !path_exists(results, EXPERIMENT_SUMMARY)) {
        free(results);
        results = xstrdup(directory);
    }
    return communicator_share_text(world, results);
}

static bool process_locked(const struct communicator *world, const struct scout_options *options,
                           const struct ana_patterns *patterns, const char *directory, bool is_anchor,
                           struct error *err)
{
    const char *output = options->output ? options->output : directory;
    if (!is_anchor && broadcast_flag(world, experiment_has_journals(directory))) {
        if (!prepare_output(world, output, err) || !convert_experiment(world, directory, output, err))
            return false;
        directory = output;
    }
    char *results = find_results(world, directory), *anchor = NULL;
    /* The converter has done all there is to do for a summary. */
    bool is_summary = !is_anchor && broadcast_flag(world, path_exists(results, EXPERIMENT_SUMMARY) &&
                                                              !path_exists(results, EXPERIMENT_ANCHOR));
    if (!is_summary)
        anchor = is_anchor ? xstrdup(options->input) : find_anchor(results, err);
    bool ok = communicator_all_ok(world, is_summary || anchor, err);
    if (ok && anchor && options->action == SCOUT_ANALYSE)
        ok = prepare_output(world, output, err) && ana_run(world, options, patterns, anchor, output, err);
    if (ok && anchor && options->action == SCOUT_EXPORT)
        ok = communicator_all_ok(
            world, world->rank || chrome_export(anchor, &options->chrome, &options->ranks, options->correction, err),
            err);
    free(anchor);
    free(results);
    return ok;
}

/* A trace that an earlier -o has put there is only a copy. */
static bool check_output(const char *directory, const char *output, struct error *err)
{
    char *theirs = ownership_results(output), *ours = ownership_results(directory),
         *path = path_join(theirs, EXPERIMENT_RUN);
    json_t *run = json_load_file(path, 0, NULL);
    bool is_experiment = ownership_holds(output, EXPERIMENT_LOG) || experiment_has_journals(output) ||
                         (ownership_holds(theirs, EXPERIMENT_RUN) && !json_object_get(run, "is_copy"));
    bool ok = !is_experiment || path_is_same(theirs, ours) ||
              error_set(err, "%s is the experiment of another run; name another directory for the output", output);
    json_decref(run);
    free(path);
    free(ours);
    free(theirs);
    return ok;
}

static void limit_memory(const struct communicator *world, const char *output)
{
    paging_start(output, (unsigned)world->others_on_host + 1);
    json_set_alloc_funcs(xmalloc, free); /* the timeline's text takes megabytes */
    if (omp_get_max_threads() > paging_most_threads())
        omp_set_num_threads(paging_most_threads());
}

/* A second scout waits for the first, and then finds the journals converted. */
static bool process(const struct communicator *world, const struct scout_options *options,
                    const struct ana_patterns *patterns, const char *directory, bool is_anchor, struct error *err)
{
    const char *output = options->output ? options->output : directory;
    if (options->output && !(communicator_all_ok(world, world->rank || check_output(directory, output, err), err) &&
                             prepare_output(world, output, err)))
        return false;
    limit_memory(world, output);
    int lock = world->rank ? -1 : experiment_lock(output, true);
    bool ok = process_locked(world, options, patterns, directory, is_anchor, err);
    experiment_unlock(output, lock);
    return ok;
}

/* One that fails does not keep the others from their analysis. */
static bool process_further_jobs(const struct communicator *world, const struct scout_options *options,
                                 const struct ana_patterns *patterns, const char *directory, struct error *err)
{
    string_array jobs = world->rank ? (string_array){0} : experiment_list_jobs(directory);
    bool ok = true;
    for (size_t i = 0; broadcast_flag(world, i < jobs.count); i++) {
        struct error later;
        char *job = communicator_share_text(world, world->rank ? NULL : path_join(directory, jobs.items[i]));
        if (broadcast_flag(world, experiment_has_journals(job) || path_exists(job, EXPERIMENT_ANCHOR)))
            ok &= process(world, options, patterns, job, false, ok ? err : &later);
        free(job);
    }
    string_array_free(&jobs);
    return ok;
}

static bool run(const struct communicator *world, const struct scout_options *options, struct error *err)
{
    if (scout_only_prints(options->action)) {
        if (world->rank == 0)
            fputs(options->action == SCOUT_HELP ? scout_help : "scout (Tarry) " TARRY_VERSION "\n", stdout);
        return true;
    }
    struct ana_patterns patterns;
    ana_patterns_start(&patterns);
    struct stat status = {0};
    bool ok = stat(options->input, &status) == 0 || error_errno(err, "cannot read %s", options->input);
    ARRAY_EACH (file, &options->pattern_files)
        ok = ok && ana_patterns_load(&patterns, *file, err);
    ARRAY_EACH (question, &options->what_ifs)
        ok = ok && ana_check_question(*question, err);
    ARRAY_EACH (list, &options->skipped)
        ok = ok && ana_patterns_skip(&patterns, *list, err);
    if (!communicator_all_ok(world, ok, err))
        return false;
    char *input = xstrdup(options->input);
    ok = process(world, options, &patterns, S_ISDIR(status.st_mode) ? input : dirname(input), !S_ISDIR(status.st_mode),
                 err);
    if (ok && S_ISDIR(status.st_mode) && !options->output && options->action != SCOUT_EXPORT)
        ok = process_further_jobs(world, options, &patterns, input, err);
    free(input);
    return ok;
}

int main(int argc, char **argv)
{
    /* libotf2 allocates its buffers anew for each file. Keeping them in the heap saves their page faults,
     * while the larger arrays still return to the system as soon as they are freed. */
    mallopt(M_MMAP_THRESHOLD, 5 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    struct scout_options options;
    struct error err;
    bool ok = scout_parse_options(argc, argv, &options, &err);
    struct communicator world = communicator_start(options.mpi_library);
    if (ok && world.rank == 0)
        progress_start(options.progress || isatty(STDERR_FILENO), PROGRESS_QUIET_SECONDS);
    ok = ok && run(&world, &options, &err);
    progress_stop();
    if (!ok && world.rank == 0)
        complain("%s", err.message);
    array_free(&options.pattern_files);
    array_free(&options.skipped);
    array_free(&options.ranks);
    array_free(&options.what_ifs);
    communicator_end(&world);
    return ok ? EXIT_SUCCESS : err.code == ENOSPC || err.code == EDQUOT ? EXPERIMENT_STATUS_NO_ROOM : EXIT_FAILURE;
}
