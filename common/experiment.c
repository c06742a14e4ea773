#include "common/experiment.h"

#include "common/files.h"

#include <fcntl.h>
#include <unistd.h>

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

bool experiment_is_running(const char *directory)
{
    char *journals = path_join(directory, EXPERIMENT_JOURNALS);
    string_array processes = {0};
    struct error ignored;
    bool running = false;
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
