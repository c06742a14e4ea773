#include "common/ownership.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/journal_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPORT_SIGNATURE "<attr key=\"Creator\" value=\"Tarry "
#define PAGE_SIGNATURE "<title>Tarry report</title>"
#define STAGED_ANCHOR EXPERIMENT_STAGING "/" EXPERIMENT_ANCHOR /* while an archive is being moved into place */

enum { HEAD_SIZE = 4096, WHOLE_FILE = 1 << 28 };

/* A file comes before its witnesses, so that an interrupted removal leaves the rest provable. */
static const struct own_file {
    const char *name;
    unsigned kind;
    const char *signature;    /* in its first HEAD_SIZE bytes, or `reach` */
    const char *witnesses[3]; /* the first of them that exists must be Tarry's */
    size_t reach;
} own_files[] = {
    {EXPERIMENT_PAGE, RESULT_PAGE, .signature = PAGE_SIGNATURE},
    {EXPERIMENT_COMPARISON, RESULT_PAGE, .signature = PAGE_SIGNATURE},
    {EXPERIMENT_SCALING, RESULT_PAGE, .signature = PAGE_SIGNATURE},
    {EXPERIMENT_STATISTICS, RESULT_REPORT, "PatternName", .witnesses = {EXPERIMENT_REPORT, EXPERIMENT_ANCHOR}},
    {EXPERIMENT_REPORT, RESULT_REPORT, .signature = REPORT_SIGNATURE},
    {EXPERIMENT_SUMMARY, RESULT_ARCHIVE, .signature = REPORT_SIGNATURE},
    {EXPERIMENT_ARCHIVE, RESULT_ARCHIVE, .witnesses = {EXPERIMENT_ANCHOR, STAGED_ANCHOR}},
    {EXPERIMENT_DEFINITIONS, RESULT_ARCHIVE, .witnesses = {EXPERIMENT_ANCHOR, STAGED_ANCHOR}},
    {EXPERIMENT_ANALYSIS_LOG, .witnesses = {EXPERIMENT_LOG}},
    {EXPERIMENT_FILTER, .witnesses = {EXPERIMENT_LOG, EXPERIMENT_JOB_MARK}},
    {EXPERIMENT_HEARTBEAT, .witnesses = {EXPERIMENT_LAUNCH}},
    {EXPERIMENT_ANCHOR, RESULT_ARCHIVE, .signature = "Tarry "},
    {STAGED_ANCHOR, .signature = "Tarry "},
    {EXPERIMENT_RUN, RESULT_ARCHIVE, "\"runqueue_seconds\"", .reach = WHOLE_FILE},
    {EXPERIMENT_LAUNCH, .signature = "{\n \"format\": 1,\n \"command\": ["},
    {EXPERIMENT_JOB_MARK, .signature = ""},
    {EXPERIMENT_LOG, .signature = "Tarry "},
};

static bool has_signature(const char *directory, const struct own_file *own)
{
    char *path = path_join(directory, own->name);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    size_t reach = own->reach ? own->reach : HEAD_SIZE;
    struct stat status = {0};
    fstat(file, &status);
    reach = (size_t)status.st_size < reach ? (size_t)status.st_size : reach;
    char *bytes = xmalloc(reach + 1);
    ssize_t size = pread(file, bytes, reach, 0);
    bool found = size >= 0 && memmem(bytes, (size_t)size, own->signature, strlen(own->signature));
    if (file >= 0)
        close(file);
    free(bytes);
    free(path);
    return found;
}

static bool is_present(const char *directory, const char *name)
{
    struct stat status;
    char *path = path_join(directory, name);
    bool present = lstat(path, &status) == 0;
    free(path);
    return present;
}

static bool is_witnessed(const char *directory, const struct own_file *own)
{
    for (const char *const *witness = own->witnesses; *witness; witness++)
        if (is_present(directory, *witness))
            return ownership_holds(directory, *witness);
    return !own->witnesses[0];
}

static string_array list(const char *directory, const char *name)
{
    string_array names = {0};
    struct error ignored; /* what cannot be listed is not shown to be Tarry's */
    char *path = path_join(directory, name);
    directory_list(path, &names, &ignored);
    free(path);
    return names;
}

static bool is_location_file(const char *name)
{
    return fnmatch("+([0-9]).@(evt|def)", name, FNM_EXTMATCH) == 0;
}

static bool is_staged_file(const char *name)
{
    return fnmatch("@(" EXPERIMENT_ARCHIVE "|" EXPERIMENT_DEFINITIONS "|" EXPERIMENT_ANCHOR "|" EXPERIMENT_RUN
                   "|" EXPERIMENT_SUMMARY ")?(.*.tmp)",
                   name, FNM_EXTMATCH) == 0;
}

/* The number of entries for which the answer is `wanted`. */
static size_t count_entries(const char *directory, const char *name, bool (*is_own)(const char *), bool wanted)
{
    string_array names = list(directory, name);
    size_t count = 0;
    ARRAY_EACH (entry, &names)
        count += is_own(*entry) == wanted;
    string_array_free(&names);
    return count;
}

bool ownership_holds(const char *directory, const char *name)
{
    if (!strcmp(name, EXPERIMENT_JOURNALS))
        return path_exists(directory, EXPERIMENT_UNWARNED) || path_exists(directory, EXPERIMENT_CONVERTED) ||
               count_entries(directory, name, journal_files_are_named, true);
    for (const struct own_file *own = own_files; own < own_files + LENGTH(own_files); own++)
        if (!strcmp(name, own->name))
            return is_present(directory, name) && (!own->signature || has_signature(directory, own)) &&
                   is_witnessed(directory, own);
    return !strcmp(name, EXPERIMENT_STAGING) && is_present(directory, name) &&
           !count_entries(directory, name, is_staged_file, false);
}

bool ownership_is_page(const char *directory, const char *name)
{
    return has_signature(directory, &(struct own_file){name, .signature = PAGE_SIGNATURE});
}

/* Those that are experiments themselves. */
static string_array list_inner(const char *directory)
{
    static const char *const fixed[] = {EXPERIMENT_RESULTS, EXPERIMENT_LEFT_OVER};
    string_array names = experiment_list_jobs(directory);
    for (size_t i = 0; i < LENGTH(fixed); i++) {
        char *path = path_join(directory, fixed[i]);
        if (is_present(directory, fixed[i]) && ownership_holds_any(path))
            array_push(&names, xstrdup(fixed[i]));
        free(path);
    }
    return names;
}

/* In the order of removal. The log is last: its lock keeps other runs out until then. */
static string_array list_own(const char *directory)
{
    string_array names = {0};
    if (ownership_holds(directory, EXPERIMENT_JOURNALS))
        array_push(&names, xstrdup(EXPERIMENT_JOURNALS));
    for (const struct own_file *own = own_files; own < own_files + LENGTH(own_files); own++) {
        const char *name = strcmp(own->name, STAGED_ANCHOR) ? own->name : EXPERIMENT_STAGING;
        if (ownership_holds(directory, name))
            array_push(&names, xstrdup(name));
    }
    return names;
}

bool ownership_holds_any(const char *directory)
{
    string_array own = list_own(directory), inner = list_inner(directory);
    bool any = own.count || inner.count;
    string_array_free(&own);
    string_array_free(&inner);
    return any;
}

char *ownership_results(const char *directory)
{
    return path_exists(directory, EXPERIMENT_RESULTS) ? path_join(directory, EXPERIMENT_RESULTS) : xstrdup(directory);
}

static const char *find_obstacle(const char *directory, unsigned kinds)
{
    for (const struct own_file *own = own_files; own < own_files + LENGTH(own_files); own++)
        if ((own->kind & kinds) && is_present(directory, own->name) && !ownership_holds(directory, own->name))
            return own->name;
    if (!(kinds & RESULT_ARCHIVE))
        return NULL;
    return count_entries(directory, EXPERIMENT_ARCHIVE, is_location_file, false) ? EXPERIMENT_ARCHIVE
           : count_entries(directory, EXPERIMENT_STAGING, is_staged_file, false) ? EXPERIMENT_STAGING
                                                                                 : NULL;
}

char *ownership_make_place(const char *directory, unsigned kinds, struct error *err)
{
    char *place = ownership_results(directory);
    const char *obstacle = find_obstacle(place, kinds);
    if (!obstacle)
        return place;
    char *inner = path_join(place, EXPERIMENT_RESULTS);
    bool ok = strcmp(place, directory)
                  ? error_set(err, "%s/%s is not Tarry's, and is in the way of its results; move it", place, obstacle)
                  : directory_make(inner, err);
    if (ok)
        complain("%s/%s is not Tarry's, so it stays; the results go to %s", directory, obstacle, inner);
    else
        free(inner);
    free(place);
    return ok ? inner : NULL;
}

static const char *const journal_marks[] = {EXPERIMENT_UNWARNED, EXPERIMENT_MPI_LIBRARY, EXPERIMENT_UNMEASURED,
                                            EXPERIMENT_KEPT, EXPERIMENT_CONVERTED};

void ownership_remove_journals(const char *directory, const string_array *names)
{
    ARRAY_EACH (name, names) {
        char *entry = xformat("%s/" EXPERIMENT_JOURNALS "/%s", directory, *name);
        if (journal_files_are_named(*name))
            journal_files_remove(entry);
        free(entry);
    }
    for (size_t i = 0; i < LENGTH(journal_marks); i++) {
        char *mark = path_join(directory, journal_marks[i]);
        unlink(mark);
        free(mark);
    }
    char *journals = path_join(directory, EXPERIMENT_JOURNALS);
    rmdir(journals); /* unless it holds other files too */
    free(journals);
}

static bool remove_location_files(const char *directory, struct error *err)
{
    string_array names = list(directory, EXPERIMENT_ARCHIVE);
    bool ok = true;
    ARRAY_EACH (name, &names) {
        char *path = xformat("%s/" EXPERIMENT_ARCHIVE "/%s", directory, *name);
        ok = ok && (!is_location_file(*name) || unlink(path) == 0 || error_errno(err, "cannot remove %s", path));
        free(path);
    }
    string_array_free(&names);
    return ok;
}

static bool remove_own(const char *directory, const char *name, struct error *err)
{
    char *path = path_join(directory, name);
    bool ok = true;
    if (!strcmp(name, EXPERIMENT_JOURNALS)) {
        string_array names = list(directory, name);
        ownership_remove_journals(directory, &names);
        string_array_free(&names);
    } else if (!strcmp(name, EXPERIMENT_ARCHIVE)) {
        ok = remove_location_files(directory, err);
        rmdir(path);
    } else {
        ok = strcmp(name, EXPERIMENT_STAGING) ? unlink(path) == 0 || error_errno(err, "cannot remove %s", path)
                                              : tree_remove(path, err);
    }
    free(path);
    return ok;
}

bool ownership_remove(const char *directory, const char *name, struct error *err)
{
    return !ownership_holds(directory, name) || remove_own(directory, name, err);
}

bool ownership_remove_all(const char *directory, struct error *err)
{
    string_array inner = list_inner(directory), own = list_own(directory);
    bool ok = true;
    ARRAY_EACH (name, &inner) {
        char *path = path_join(directory, *name);
        ok = ok && ownership_remove_all(path, err);
        rmdir(path);
        free(path);
    }
    ARRAY_EACH (name, &own)
        ok = ok && remove_own(directory, *name, err);
    string_array_free(&inner);
    string_array_free(&own);
    return ok;
}

static bool move_own(const char *directory, const char *name, const char *to, struct error *err)
{
    bool is_journals = !strcmp(name, EXPERIMENT_JOURNALS);
    bool (*is_own)(const char *) = is_journals ? journal_files_are_named : is_location_file;
    if ((!is_journals && strcmp(name, EXPERIMENT_ARCHIVE) != 0) || !count_entries(directory, name, is_own, false))
        return path_move(directory, name, to, err);
    string_array names = list(directory, name);
    char *source = path_join(directory, name), *target = path_join(to, name);
    bool ok = directory_make(target, err);
    ARRAY_EACH (entry, &names)
        ok = ok && (!is_own(*entry) || path_move(source, *entry, target, err));
    for (size_t i = 0; is_journals && i < LENGTH(journal_marks); i++)
        ok = ok && (!path_exists(directory, journal_marks[i]) || path_move(directory, journal_marks[i], to, err));
    free(source);
    free(target);
    string_array_free(&names);
    return ok;
}

bool ownership_move_all(const char *directory, const char *to, struct error *err)
{
    string_array inner = list_inner(directory), own = list_own(directory);
    bool ok = true;
    ARRAY_EACH (name, &inner) {
        char *source = path_join(directory, *name), *target = path_join(to, *name);
        ok = ok && directory_make(target, err) && ownership_move_all(source, target, err);
        rmdir(source);
        free(source);
        free(target);
    }
    ARRAY_EACH (name, &own)
        ok = ok && move_own(directory, *name, to, err);
    string_array_free(&inner);
    string_array_free(&own);
    return ok;
}

bool ownership_adopt_report(const char *directory, const char *elsewhere, struct error *err)
{
    static const char *const names[] = {EXPERIMENT_REPORT, EXPERIMENT_STATISTICS, EXPERIMENT_SUMMARY};
    char *place = ownership_make_place(directory, RESULT_REPORT | RESULT_ARCHIVE, err);
    bool ok = place != NULL;
    for (size_t i = 0; ok && i < LENGTH(names); i++) {
        char *from = path_join(elsewhere, names[i]), *to = path_join(place, names[i]);
        ok = !path_exists(elsewhere, names[i]) || file_copy(from, to, err);
        free(from);
        free(to);
    }
    ok = ok && (!experiment_has_journals(directory) || file_write_text(directory, EXPERIMENT_KEPT, "", err));
    free(place);
    return ok;
}
