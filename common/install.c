#include "common/install.h"

#include "common/files.h"

#include <libgen.h>

char *install_path(const char *relative)
{
    char *command = realpath("/proc/self/exe", NULL);
    if (!command) {
        complain("cannot find my own path through /proc/self/exe");
        exit(EXIT_FAILURE);
    }
    char *path = path_join(dirname(dirname(command)), relative);
    free(command);
    return path;
}
