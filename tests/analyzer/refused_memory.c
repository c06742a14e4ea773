/* Preloaded: rank 1 cannot open what scout shares on its host, as in a container with its own /dev/shm. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int shm_open(const char *name, int flags, mode_t mode)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (rank && strcmp(rank, "1") == 0 && strstr(name, "tarry")) {
        fputs("refused\n", stderr);
        errno = ENOENT;
        return -1;
    }
    int (*next)(const char *, int, mode_t) = (int (*)(const char *, int, mode_t))dlsym(RTLD_NEXT, "shm_open");
    return next(name, flags, mode);
}
