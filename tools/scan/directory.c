#include "tools/scan/directory.h"

#include "common/experiment.h"
#include "tools/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LAUNCH_FORMAT = 1 };
enum attempt { CLAIMED, AGAIN, BUSY, FAILED };
enum contents { EMPTY, EXPERIMENT, FOREIGN };

/* An empty log is that of a run which is claiming the directory just now. */
static enum contents look_into(const char *name)
{
    static const char marks[] = EXPERIMENT_LOG " " EXPERIMENT_ANCHOR " scorep.cfg";
    string_array entries = {0};
    struct error ignored;
    enum contents contents = directory_list(name, &entries, &ignored) && !entries.count ? EMPTY : FOREIGN;
    ARRAY_EACH (entry, &entries)
        if (is_among(*entry, marks) || (entries.count == 1 && is_among(*entry, EXPERIMENT_JOURNALS " *.cubex")))
            contents = EXPERIMENT;
    if (entries.count == 1 && !strcmp(entries.items[0], EXPERIMENT_LOG)) {
        struct stat log;
        char *path = path_join(name, EXPERIMENT_LOG);
        if (stat(path, &log) == 0 && log.st_size == 0)
            contents = EMPTY;
        free(path);
    }
    string_array_free(&entries);
    return contents;
}

static bool move_aside(const char *name, bool overwrite, struct error *err)
{
    struct stat old;
    char stamp[32];
    time_t changed = stat(name, &old) == 0 ? old.st_mtime : time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime(&changed));
    char *aside = xformat("%s.%s", name, stamp);
    for (int number = 2; lstat(aside, &old) == 0; number++) {
        free(aside);
        aside = xformat("%s.%s-%d", name, stamp, number);
    }
    bool ok = rename(name, aside) == 0 || error_errno(err, "cannot move the earlier experiment %s aside", name);
    if (ok && overwrite)
        ok = tree_remove(aside, err);
    if (ok && overwrite)
        complain("removed the earlier experiment %s, as SCAN_OVERWRITE asks", name);
    else if (ok)
        complain("moved the earlier experiment %s to %s", name, aside);
    free(aside);
    return ok;
}

static bool is_same_file(int file, const char *path)
{
    struct stat opened, named;
    return fstat(file, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

/* Whoever holds the lock on the log may use the directory, or move it. */
static enum attempt try_claim(struct directory *directory, bool overwrite, struct error *err)
{
    const char *name = directory->name;
    directory->was_made = access(name, F_OK) != 0;
    if (!directory_make(name, err))
        return FAILED;
    if (look_into(name) == FOREIGN) {
        if (access(name, F_OK) != 0)
            return AGAIN;
        error_set(err, "%s exists and is not an experiment; choose another directory with -e", name);
        return FAILED;
    }
    char *path = path_join(name, EXPERIMENT_LOG);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    enum attempt attempt = AGAIN;
    if (log < 0) {
        attempt = errno == ENOENT && access(name, F_OK) != 0 ? AGAIN : FAILED;
        error_errno(err, "cannot write to %s", name);
    } else if ((flock(log, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || experiment_is_running(name)) {
        attempt = BUSY;
    } else if (is_same_file(log, path)) {
        if (look_into(name) == EMPTY)
            attempt = CLAIMED;
        else if (!move_aside(name, overwrite, err))
            attempt = FAILED;
    }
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
    enum attempt attempt;
    for (int number = 2; (attempt = try_claim(directory, overwrite, err)) != CLAIMED;) {
        if (attempt == FAILED)
            return false;
        if (attempt == BUSY && exact)
            return error_set(err, "%s is in use by another run", name);
        if (attempt == BUSY) {
            free(directory->name);
            directory->name = xformat("%.*s_%d", length, name, number++);
        }
    }
    directory->path = realpath(directory->name, NULL);
    if (!directory->path || !directory->log)
        return error_errno(err, "cannot use %s", directory->name);
    directory->heartbeat = path_join(directory->path, EXPERIMENT_HEARTBEAT);
    return true;
}

void directory_abandon(struct directory *directory)
{
    static const char *const files[] = {EXPERIMENT_JOURNALS, EXPERIMENT_LAUNCH, EXPERIMENT_FILTER, EXPERIMENT_HEARTBEAT,
                                        EXPERIMENT_LOG};
    struct error ignored;
    for (size_t i = 0; i < LENGTH(files); i++) {
        char *path = path_join(directory->path, files[i]);
        tree_remove(path, &ignored);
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
    log_launch(directory->log, command, ending);

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_t *words = json_array();
    ARRAY_EACH (word, command)
        json_array_append_new(words, json_word(*word));
    json_t *launch = json_pack("{si so so si sf}", "format", LAUNCH_FORMAT, "command", words, "host", json_word(host),
                               "pid", (int)getpid(), "started", directory->started);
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
