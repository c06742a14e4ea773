#include "common/experiment.h"

#include "common/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { HEARTBEAT_SECONDS = 120 }; /* network file systems cache times for up to a minute */

static bool is_locked(const char *path)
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
    bool alive = pid && stat(path, &status) == 0 && time(NULL) - status.st_mtime < HEARTBEAT_SECONDS;
    if (alive && uname(&system) == 0) {
        *pid++ = '\0';
        alive = strcmp(host, system.nodename) != 0 || getpgid((pid_t)strtol(pid, NULL, 10)) >= 0;
    }
    free(host);
    free(path);
    return alive;
}

bool experiment_is_running(const char *directory)
{
    char *journals = path_join(directory, EXPERIMENT_JOURNALS);
    string_array processes = {0};
    struct error ignored;
    bool running = has_heartbeat(directory);
    directory_list(journals, &processes, &ignored);
    for (size_t i = 0; i < processes.count && !running; i++) {
        char *path = xformat("%s/%s/" EXPERIMENT_PROCESS_FILE, journals, processes.items[i]);
        running = is_locked(path);
        free(path);
    }
    string_array_free(&processes);
    free(journals);
    return running;
}
