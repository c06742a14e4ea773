/* Which file a descriptor stands for. /proc/self/fd is read once after each opening, so inherited and duplicated
 * descriptors and relative paths need no care. Paths are numbered in a lock-free hash table. Safe in a signal
 * handler. */
#include "epik/io/io.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { CACHED_DESCRIPTORS = 1 << 16, MOST_PROBES = 64, OTHER_FILES = 0 };

static _Atomic uint32_t file_by_descriptor[CACHED_DESCRIPTORS]; /* plus 1 */
static _Atomic uint64_t path_hashes[EXTRAS_MOST_FILES];         /* by number */

/* Whether the number is that of this path, which may have taken it just now. */
static bool claim(uint32_t number, uint64_t hash, const char *path)
{
    uint64_t found = 0;
    if (!atomic_compare_exchange_strong(&path_hashes[number], &found, hash))
        return found == hash;
    epk_define(EXTRAS_DEFINE_FILE, EPK_FIELDS(number), path, strlen(path));
    return true;
}

static uint32_t number_of(const char *path)
{
    uint64_t hash = hash_bytes(path, strlen(path)) | 1ULL << 63;
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t number = 1 + (uint32_t)((hash + probe) % (EXTRAS_MOST_FILES - 1));
        if (claim(number, hash, path))
            return number;
    }
    claim(OTHER_FILES, 1, "(other files)");
    return OTHER_FILES;
}

static uint32_t __attribute__((noinline)) look_up(int descriptor)
{
    static const char *const standard[] = {"(standard input)", "(standard output)", "(standard error)"};
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int saved_errno = errno;
    ssize_t length = readlink(link, path, sizeof path - 1);
    errno = saved_errno;
    if (length < 0)
        return IO_NO_FILE;
    path[length] = '\0';
    if (descriptor <= STDERR_FILENO && (*path != '/' || !strncmp(path, "/dev/", strlen("/dev/"))))
        return number_of(standard[descriptor]);
    return number_of(*path == '/' ? path : "(pipes and sockets)");
}

uint32_t io_file_of(int descriptor)
{
    if (descriptor < 0)
        return IO_NO_FILE;
    if (descriptor >= CACHED_DESCRIPTORS)
        return look_up(descriptor);
    uint32_t known = atomic_load_explicit(&file_by_descriptor[descriptor], memory_order_relaxed);
    if (known)
        return known - 1;
    uint32_t file = look_up(descriptor);
    if (file != IO_NO_FILE)
        file_by_descriptor[descriptor] = file + 1;
    return file;
}

void io_forget(int descriptor)
{
    if (descriptor >= 0 && descriptor < CACHED_DESCRIPTORS)
        atomic_store_explicit(&file_by_descriptor[descriptor], 0, memory_order_relaxed);
}
