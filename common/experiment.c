#include "common/experiment.h"

#include "common/files.h"
#include "common/journal_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { HEARTBEAT_SECONDS = 120 }; /* network file systems cache times for up to a minute */

bool experiment_file_is_locked(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    bool locked = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return locked;
}

/* Locks do not reach other hosts on every file system. */
static bool has_heartbeat(const char *directory)
{
    struct error ignored;
    struct stat status;
    struct utsname system;
    char *path = path_join(directory, EXPERIMENT_HEARTBEAT), *host = file_read(path, NULL, &ignored);
    char *pid = host ? strchr(host, ' ') : NULL;
    bool alive = pid && path_exists(directory, EXPERIMENT_LAUNCH) && stat(path, &status) == 0 &&
                 time(NULL) - status.st_mtime < HEARTBEAT_SECONDS;
    if (alive && uname(&system) == 0) {
        *pid++ = '\0';
        alive = strcmp(host, system.nodename) != 0 || getpgid((pid_t)strtol(pid, NULL, 10)) >= 0;
    }
    free(host);
    free(path);
    return alive;
}

static bool has_live_worker(const char *journals, const char *process)
{
    char *directory = path_join(journals, process);
    string_array files = {0};
    struct error ignored;
    bool running = false;
    directory_list(directory, &files, &ignored);
    ARRAY_EACH (file, &files) {
        char *path = path_join(directory, *file);
        running = running || (journal_files_is_of_worker(*file) && experiment_file_is_locked(path));
        free(path);
    }
    string_array_free(&files);
    free(directory);
    return running;
}

bool experiment_has_live_process(const char *directory)
{
    char *journals = path_join(directory, EXPERIMENT_JOURNALS);
    string_array processes = {0};
    struct error ignored;
    bool running = false;
    directory_list(journals, &processes, &ignored);
    for (size_t i = 0; i < processes.count && !running; i++) {
        char *path = xformat("%s/%s/" EXPERIMENT_PROCESS_FILE, journals, processes.items[i]);
        running = experiment_file_is_locked(path) || has_live_worker(journals, processes.items[i]);
        free(path);
    }
    string_array_free(&processes);
    free(journals);
    return running;
}

bool experiment_is_running(const char *directory)
{
    return has_heartbeat(directory) || experiment_has_live_process(directory);
}

/* The file goes with its lock, so whoever has waited for that must see if it is still the one with the name. */
int experiment_lock(const char *directory, bool may_wait)
{
    char *path = path_join(directory, EXPERIMENT_LOCK);
    int file;
    while ((file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        int failure = fcntl(file, may_wait ? F_OFD_SETLKW : F_OFD_SETLK, &lock) == 0 ? 0 : errno;
        if (failure == EAGAIN || failure == EACCES) {
            close(file);
            file = EXPERIMENT_IS_LOCKED;
            break;
        }
        if (failure ? failure != ESTALE && failure != EINTR : file_is_at(file, path))
            break;
        close(file);
    }
    free(path);
    return file;
}

void experiment_unlock(const char *directory, int lock)
{
    if (lock < 0)
        return;
    char *path = path_join(directory, EXPERIMENT_LOCK);
    unlink(path);
    close(lock);
    free(path);
}

bool experiment_has_journals(const char *directory)
{
    char *journals = path_join(directory, EXPERIMENT_JOURNALS);
    string_array names = {0};
    struct error err;
    /* Whoever tries to convert journals that cannot be listed will name the cause. */
    bool any = !directory_list(journals, &names, &err) && err.code != ENOENT && err.code != ENOTDIR;
    ARRAY_EACH (name, &names)
        any |= journal_files_are_named(*name);
    string_array_free(&names);
    free(journals);
    return any && !path_exists(directory, EXPERIMENT_CONVERTED);
}

string_array experiment_list_jobs(const char *directory)
{
    string_array names = {0}, jobs = {0};
    struct error ignored;
    directory_list(directory, &names, &ignored);
    ARRAY_EACH (name, &names) {
        char *path = path_join(directory, *name);
        if (fnmatch(EXPERIMENT_JOB "+([0-9])", *name, FNM_EXTMATCH) == 0 && path_exists(path, EXPERIMENT_JOB_MARK))
            array_push(&jobs, xstrdup(*name));
        free(path);
    }
    string_array_free(&names);
    return jobs;
}
