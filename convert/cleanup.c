#include "convert/cleanup.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/journal_files.h"
#include "common/ownership.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool move_journals(const char *experiment, const string_array *names, const char *inner, const char *id,
                          struct error *err)
{
    char *from = path_join(experiment, EXPERIMENT_JOURNALS), *to = path_join(inner, EXPERIMENT_JOURNALS);
    char *filter = path_join(experiment, EXPERIMENT_FILTER), *copy = path_join(inner, EXPERIMENT_FILTER);
    bool ok = directory_make(inner, err) && file_write_text(inner, EXPERIMENT_JOB_MARK, id, err) &&
              directory_make(to, err) &&
              (access(filter, F_OK) != 0 || access(copy, F_OK) == 0 || file_copy(filter, copy, err));
    ARRAY_EACH (name, names)
        ok = ok && path_move(from, *name, to, err);
    free(from);
    free(to);
    free(filter);
    free(copy);
    return ok;
}

/* Part of the job may be there already, after an interrupted conversion or because a journal came late. */
static bool can_hold_job(const char *inner, const char *id)
{
    struct error ignored;
    char *path = path_join(inner, EXPERIMENT_JOB_MARK), *mark = file_read(path, NULL, &ignored);
    bool can_hold = mark ? !strcmp(mark, id) : access(inner, F_OK) != 0;
    free(mark);
    free(path);
    return can_hold;
}

static bool move_job(const char *experiment, const struct other_job *job, struct error *err)
{
    char *id = xformat("%" PRIx64, job->id), *inner = NULL;
    for (int number = 2; !inner || !can_hold_job(inner, id); number++) {
        free(inner);
        inner = xformat("%s/" EXPERIMENT_JOB "%d", experiment, number);
    }
    bool ok = move_journals(experiment, &job->journals, inner, id, err);
    free(inner);
    free(id);
    return ok;
}

static void warn_of_other_journals(struct process_list *processes, const char *experiment, bool were_moved)
{
    string_array jobs = experiment_list_jobs(experiment);
    size_t others = jobs.count + (were_moved ? 0 : processes->other_jobs.count);
    if (jobs.count)
        array_push(&processes->warnings,
                   xformat("the run had %zu MPI jobs; this is the longest, and the others are the "
                           "experiments " EXPERIMENT_JOB "* inside it",
                           others + 1));
    else if (others)
        array_push(&processes->warnings,
                   xformat("the run had %zu MPI jobs, and only the longest is analysed", others + 1));
    if (processes->left_over.count && were_moved)
        array_push(
            &processes->warnings,
            xformat(
                "other processes (%zu) are not analysed; their journals are the experiment %s/" EXPERIMENT_LEFT_OVER,
                processes->left_over.count, experiment));
    if (processes->unread.count && !processes->run.is_running)
        array_push(&processes->warnings,
                   xformat("the journals of %zu process%s, such as %s, cannot be read or lie on another host's disk",
                           processes->unread.count, processes->unread.count == 1 ? "" : "es",
                           processes->unread.items[0]));
    string_array_free(&jobs);
}

bool cleanup_move_other_journals(struct conversion *conversion, struct error *err)
{
    struct process_list *processes = &conversion->processes;
    const char *experiment = conversion->experiment;
    /* A journal on another host's disk may belong to any job, and must not be parted from it. */
    bool moves = conversion->is_in_place, ok = true;
    ARRAY_EACH (name, &processes->unread) {
        struct stat status;
        char *entry = xformat("%s/" EXPERIMENT_JOURNALS "/%s", experiment, *name);
        moves &= lstat(entry, &status) == 0 && !S_ISLNK(status.st_mode);
        free(entry);
    }
    ARRAY_EACH (job, &processes->other_jobs)
        ok = ok && (!moves || move_job(experiment, job, err));
    char *inner = path_join(experiment, EXPERIMENT_LEFT_OVER);
    ok = ok &&
         (!moves || !processes->left_over.count || move_journals(experiment, &processes->left_over, inner, "", err));
    free(inner);
    warn_of_other_journals(processes, experiment, moves);
    return ok;
}

/* Another job may have joined the directory since, and a network file system may show a name late. */
static bool has_new_journals(const struct conversion *conversion)
{
    struct intern known = {0};
    string_array names = {0};
    struct error ignored;
    char *journals = path_join(conversion->experiment, EXPERIMENT_JOURNALS);
    bool any = !directory_list(journals, &names, &ignored);
    ARRAY_EACH (name, &conversion->processes.listed)
        intern_text(&known, *name);
    ARRAY_EACH (name, &names)
        any |= intern_find(&known, *name, strlen(*name)) == INTERN_NONE && journal_files_are_named(*name);
    free(journals);
    string_array_free(&names);
    intern_free(&known);
    return any;
}

/* Leaves a mark among the journals that says what was decided, unless new ones have come. */
static bool decide(const struct conversion *conversion, uint64_t *removes, struct error *err)
{
    const char *experiment = conversion->experiment;
    if (has_new_journals(conversion))
        return true;
    if (json_object_size(json_object_get(conversion->run, "missing")) || conversion->processes.unread.count) {
        complain("the journals are kept; `square -F` converts them again when what is missing is at hand");
        return file_write_text(experiment, EXPERIMENT_KEPT, "", err);
    }
    *removes = true;
    return file_write_text(experiment, EXPERIMENT_CONVERTED, "", err) &&
           ownership_remove(experiment, EXPERIMENT_HEARTBEAT, err);
}

bool cleanup_journals(const struct conversion *conversion, struct error *err)
{
    const struct communicator *world = conversion->world;
    uint64_t removes = false;
    if (!communicator_all_ok(world, world->rank || decide(conversion, &removes, err), err))
        return false;
    communicator_reduce_u64(world, REDUCE_MAX, &removes, 1);
    ARRAY_EACH (own, &conversion->processes.own) {
        char *entry = process_directory(conversion->experiment, own);
        if (*own->name && removes)
            journal_files_remove(entry);
        else if (*own->name && !journal_files_fetch(entry)) /* a host's own disk is often wiped after the job */
            complain("cannot copy %s from its host's disk: %s", entry, strerror(errno));
        free(entry);
    }
    communicator_all_ok(world, true, err); /* waits for all */
    if (world->rank == 0 && removes)
        ownership_remove_journals(conversion->experiment, &conversion->processes.listed);
    return communicator_all_ok(world, true, err);
}
