#include "tools/scan/directory.h"

#include "common/experiment.h"
#include "common/ownership.h"
#include "common/secrets.h"
#include "tools/command/command.h"
#include "tools/scan/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LAUNCH_FORMAT = 1 };
enum attempt { CLAIMED, AGAIN, BUSY, FAILED };
enum contents { EMPTY, EXPERIMENT, FOREIGN };

static bool has_empty_log(const char *name)
{
    struct stat log;
    char *path = path_join(name, EXPERIMENT_LOG);
    bool is_empty = stat(path, &log) == 0 && log.st_size == 0;
    free(path);
    return is_empty;
}

/* An empty log is that of a run which is claiming the directory just now. Once an earlier experiment has been cleared
 * away, what the user kept beside it may stay, unless scan would write over it. */
static enum contents look_into(const char *name, bool was_cleared)
{
    static const char *const written[] = {EXPERIMENT_LOG, EXPERIMENT_LAUNCH, EXPERIMENT_HEARTBEAT, EXPERIMENT_FILTER};
    bool is_claimed = has_empty_log(name);
    for (size_t i = is_claimed; i < LENGTH(written); i++)
        if (path_exists(name, written[i]) && !ownership_holds(name, written[i]))
            return FOREIGN;
    if (ownership_holds_any(name))
        return EXPERIMENT;
    string_array entries = {0};
    struct error ignored;
    bool is_free = directory_list(name, &entries, &ignored) && (was_cleared || entries.count == is_claimed);
    string_array_free(&entries);
    return is_free ? EMPTY : FOREIGN;
}

/* Without the lock, another run's files come and go during a look, so only a lasting answer counts. */
static bool is_foreign(const char *name, bool was_cleared)
{
    enum { LOOKS = 3, PAUSE_MICROSECONDS = 20000 };
    for (int look = 0; look < LOOKS; look++) {
        if (look_into(name, was_cleared) != FOREIGN)
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

/* The start of the name for an earlier experiment: beside the directory, or inside it where that is another disk. */
static char *choose_aside(const char *name)
{
    struct stat link, inner, outer;
    bool is_plain = lstat(name, &link) == 0 && !S_ISLNK(link.st_mode) && !is_among(basename(name), ". ..");
    char *parent = path_join(name, ".."), *real = is_plain ? NULL : realpath(name, NULL);
    bool is_beside = stat(name, &inner) == 0 && stat(parent, &outer) == 0 && inner.st_dev == outer.st_dev &&
                     access(parent, W_OK) == 0;
    char *start = is_beside ? xstrdup(real ? real : name) : path_join(name, "earlier");
    free(parent);
    free(real);
    return start;
}

/* The directory itself stays, with all in it that is not Tarry's. */
static bool move_aside(const char *name, struct error *err)
{
    struct stat old;
    char stamp[32];
    time_t changed = stat(name, &old) == 0 ? old.st_mtime : time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime(&changed));
    char *start = choose_aside(name), *aside = xformat("%s.%s", start, stamp);
    bool is_made;
    for (int number = 2; !(is_made = mkdir(aside, 0777) == 0) && errno == EEXIST; number++) {
        free(aside);
        aside = xformat("%s.%s-%d", start, stamp, number);
    }
    bool ok = is_made ? ownership_move_all(name, aside, err)
                      : error_errno(err, "cannot move the earlier experiment %s aside", name);
    if (ok)
        complain("moved the earlier experiment %s to %s", name, aside);
    free(aside);
    free(start);
    return ok;
}

static bool clear(const char *name, bool overwrite, struct error *err)
{
    if (!overwrite)
        return move_aside(name, err);
    bool ok = ownership_remove_all(name, err);
    if (ok)
        complain("removed the earlier experiment %s, as SCAN_OVERWRITE asks", name);
    return ok;
}

static bool is_of_concurrent_job(const char *name)
{
    char *path = path_join(name, EXPERIMENT_LAUNCH);
    json_t *launch = json_load_file(path, 0, NULL);
    bool is_concurrent = job_is_concurrent(json_object_get(launch, "slurm"));
    json_decref(launch);
    free(path);
    return is_concurrent;
}

/* Whoever holds the lock on the log may use the directory, or move it. */
static enum attempt try_claim(struct directory *directory, bool overwrite, bool *was_cleared, struct error *err)
{
    const char *name = directory->name;
    directory->was_made = access(name, F_OK) != 0;
    if (!directory_make(name, err))
        return FAILED;
    if (is_foreign(name, *was_cleared)) {
        if (access(name, F_OK) != 0)
            return AGAIN;
        error_set(err, "%s exists and is not an experiment of Tarry's; choose another directory with -e", name);
        return FAILED;
    }
    char *path = path_join(name, EXPERIMENT_LOG);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    int lock = log < 0 ? -1 : experiment_lock(name, false); /* an analysis of the earlier run may be under way */
    enum attempt attempt = AGAIN;
    if (log < 0) {
        attempt = errno == ENOENT && access(name, F_OK) != 0 ? AGAIN : FAILED;
        error_errno(err, "cannot write to %s", name);
    } else if (lock == EXPERIMENT_IS_LOCKED || (flock(log, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
               experiment_is_running(name) || is_of_concurrent_job(name)) {
        attempt = BUSY;
    } else if (file_is_at(log, path)) {
        enum contents contents = look_into(name, *was_cleared);
        if (contents == EMPTY)
            attempt = CLAIMED;
        else if (contents == EXPERIMENT && !(*was_cleared = clear(name, overwrite, err)))
            attempt = FAILED;
    }
    experiment_unlock(name, lock);
    if (attempt == CLAIMED)
        directory->log = fdopen(log, "a");
    else if (log >= 0)
        close(log);
    free(path);
    return attempt;
}

bool directory_claim(struct directory *directory, const char *name, bool exact, bool overwrite, struct error *err)
{
    int length = (int)strlen(name);
    while (length > 1 && name[length - 1] == '/')
        length--;
    *directory = (struct directory){.name = xformat("%.*s", length, name)};
    char *label = job_label(), *stem = xstrdup(directory->name);
    bool was_cleared = false, was_busy = false;
    enum attempt attempt;
    for (int number = label ? 1 : 2; (attempt = try_claim(directory, overwrite, &was_cleared, err)) != CLAIMED;) {
        if (attempt == BUSY && exact && !label)
            error_set(err, "%s is in use by another run", name);
        if (attempt == FAILED || (attempt == BUSY && exact && !label))
            break;
        if (attempt != BUSY)
            continue;
        free(directory->name);
        directory->name = number > 1 ? xformat("%s_%d", stem, number) : xformat("%s_%s", stem, label);
        if (number++ == 1) {
            free(stem);
            stem = xstrdup(directory->name);
        }
        was_busy = true;
        was_cleared = false;
    }
    if (attempt == CLAIMED && was_busy && label)
        complain("%s is in use by another run; this one goes to %s", name, directory->name);
    free(label);
    free(stem);
    if (attempt != CLAIMED)
        return false;
    directory->path = realpath(directory->name, NULL);
    if (!directory->path || !directory->log)
        return error_errno(err, "cannot use %s", directory->name);
    directory->heartbeat = path_join(directory->path, EXPERIMENT_HEARTBEAT);
    return true;
}

void directory_abandon(struct directory *directory)
{
    static const char *const files[] = {EXPERIMENT_UNWARNED,     EXPERIMENT_MPI_LIBRARY, EXPERIMENT_UNMEASURED,
                                        EXPERIMENT_JOURNALS "/", EXPERIMENT_HEARTBEAT,   EXPERIMENT_LAUNCH,
                                        EXPERIMENT_FILTER,       EXPERIMENT_LOG};
    for (size_t i = 0; i < LENGTH(files); i++) {
        char *path = path_join(directory->path, files[i]);
        remove(path); /* the journals' directory only if it is empty */
        free(path);
    }
    if (directory->was_made)
        rmdir(directory->path);
}

/* JSON holds only UTF-8. */
static json_t *json_word(const char *word)
{
    json_t *text = json_string(word);
    if (text)
        return text;
    char *ascii = xstrdup(word);
    for (char *letter = ascii; *letter; letter++)
        if (*letter & 0x80)
            *letter = '?';
    text = json_string(ascii);
    free(ascii);
    return text;
}

static void log_launch(FILE *log, const string_array *command, const struct ending *ending)
{
    if (ending) {
        fprintf(log, "Exit status: %d\n", ending->status);
    } else {
        fputs("Tarry " TARRY_VERSION "\nCommand: ", log);
        command_print(log, command);
        for (char **entry = environ; *entry; entry++)
            if (starts_with(*entry, "EPK_"))
                fprintf(log, "Setting: %s\n", *entry);
    }
    fflush(log);
}

bool directory_note_launch(struct directory *directory, const string_array *command, const struct ending *ending,
                           struct error *err)
{
    struct timespec clock;
    clock_gettime(CLOCK_REALTIME, &clock);
    double now = clock.tv_sec + clock.tv_nsec * 1e-9;
    if (!ending)
        directory->started = now;
    string_array masked = secrets_mask_list(command);
    log_launch(directory->log, &masked, ending);

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_t *words = json_array();
    ARRAY_EACH (word, &masked)
        json_array_append_new(words, json_word(*word));
    string_array_free(&masked);
    json_t *launch =
        json_pack("{si so so si sf so*}", "format", LAUNCH_FORMAT, "command", words, "host", json_word(host), "pid",
                  (int)getpid(), "started", directory->started, "slurm", job_describe());
    if (ending)
        json_object_update_new(
            launch, json_pack("{sf si si}", "ended", now, "status", ending->status, "signal", ending->signal));
    char *text = json_dumps(launch, JSON_INDENT(1)), *path = path_join(directory->path, EXPERIMENT_LAUNCH);
    bool ok = text ? file_write(path, text, strlen(text), err) : error_set(err, "no memory to write %s", path);
    char *owner = xformat("%s %d", host, (int)getpid());
    ok = ok && (ending || file_write(directory->heartbeat, owner, strlen(owner), err));
    free(owner);
    free(path);
    free(text);
    json_decref(launch);
    return ok;
}
