#include "common/paging.h"

#include "common/experiment.h"
#include "common/file_heap.h"
#include "common/memory.h"
#include "common/memory_limits.h"
#include "common/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/vfs.h>

enum {
    RESERVED_PART = 4,          /* of the memory stays for libraries, and for the file's pages that are in use */
    MEASUREMENTS = 64,          /* of the memory in use, while as much is allocated as is available */
    LEAST_INTERVAL = 64 << 10,  /* bytes allocated between two of them */
    THREAD_ALLOWANCE = 64 << 20 /* a stack, and libotf2's buffers of up to 16 MB each */
};

static uint64_t available, ceiling; /* the latter is the most that memory_in_use() may reach */
static _Atomic int64_t until_measurement;
static _Atomic bool is_memory_full;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below */
static struct file_heap heap;
static char preferred_directory[PATH_MAX];
static const char *file_directory;
static struct error failure;
static _Atomic bool has_failed;

/* Measuring sees what libraries take as well, but is too slow to do for each block. */
static bool fits_memory(size_t size)
{
    if (size > available)
        return false;
    if (atomic_fetch_sub(&until_measurement, (int64_t)size) > (int64_t)size)
        return !is_memory_full;
    uint64_t interval = available / MEASUREMENTS + LEAST_INTERVAL, reserve = has_failed ? 0 : available / RESERVED_PART;
    bool fits = memory_in_use() + size + reserve <= ceiling;
    is_memory_full = !fits;
    until_measurement = (int64_t)interval;
    return fits;
}

static bool open_in(const char *directory, struct error *err)
{
    struct statfs system;
    if (statfs(directory, &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC))
        return error_set(err, "%s is itself in memory", directory);
    file_directory = directory;
    return file_heap_open(&heap, directory, err);
}

static bool open_file(void)
{
    struct error ignored;
    const char *temporary = getenv("TMPDIR");
    return open_in(preferred_directory, &failure) || (temporary && *temporary && open_in(temporary, &ignored)) ||
           open_in("/var/tmp", &ignored);
}

static void *allocate_in_file(size_t size, bool zeroed)
{
    pthread_mutex_lock(&lock);
    void *block = NULL;
    if (heap.mapped || (!has_failed && open_file())) {
        block = file_heap_allocate(&heap, size, zeroed);
        if (!block)
            error_errno(&failure, "cannot keep more than %zu MB in a file in %s", heap.file_size >> 20, file_directory);
    }
    has_failed = has_failed || !block;
    pthread_mutex_unlock(&lock);
    return block;
}

static _Noreturn void give_up(void)
{
    pthread_mutex_lock(&lock); /* only one thread may exit */
    struct error reason = failure;
    struct rlimit limit;
    if (reason.code == ENOMEM && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        complain("out of memory: `ulimit -v` allows %" PRIu64
                 " MB, and counts what is paged to disk too; raise it, or use more ranks",
                 (uint64_t)limit.rlim_cur >> 20);
    else
        complain("out of memory, with %" PRIu64 " MB for this rank: %s", available >> 20, reason.message);
    exit(reason.code == ENOSPC || reason.code == EDQUOT ? EXPERIMENT_STATUS_NO_ROOM : EXIT_FAILURE);
}

/* The linker's names. */
void __real_free(void *block); /* NOLINT(*-reserved-identifier,cert-dcl*) */
void __wrap_free(void *block); /* NOLINT(*-reserved-identifier,cert-dcl*) */

__attribute__((used)) void __wrap_free(void *block) /* NOLINT(*-reserved-identifier,cert-dcl*) */
{
    if (!file_heap_contains(&heap, block)) {
        __real_free(block);
        return;
    }
    pthread_mutex_lock(&lock);
    file_heap_free(&heap, block);
    pthread_mutex_unlock(&lock);
}

static void *allocate_in_memory(size_t size, bool zeroed)
{
    return !fits_memory(size) ? NULL : zeroed ? calloc(1, size) : malloc(size);
}

static void *allocate(size_t size, bool zeroed)
{
    void *block = allocate_in_memory(size, zeroed);
    if (block || (block = allocate_in_file(size, zeroed)))
        return block;
    until_measurement = 0; /* now that the file has failed, the reserve may be used */
    if (!(block = allocate_in_memory(size, zeroed)))
        give_up();
    return block;
}

static void *reallocate(void *block, size_t size)
{
    if (!block)
        return allocate(size, false);
    size_t held;
    void *resized;
    if (file_heap_contains(&heap, block)) {
        pthread_mutex_lock(&lock);
        held = file_heap_usable_size(block);
        resized = file_heap_resize(&heap, block, size) ? block : NULL;
        pthread_mutex_unlock(&lock);
    } else {
        held = malloc_usable_size(block);
        resized = size <= held || fits_memory(size - held) ? realloc(block, size) : NULL;
    }
    if (resized)
        return resized;
    resized = memcpy(allocate(size, false), block, held < size ? held : size);
    __wrap_free(block);
    return resized;
}

void paging_start(const char *directory, unsigned sharers)
{
    static const struct allocator allocator = {allocate, reallocate};
    if (!heap.mapped)
        snprintf(preferred_directory, sizeof preferred_directory, "%s", directory);
    if (ceiling)
        return;
    uint64_t wanted = setting_size(SETTING_ANALYSIS_MEMORY);
    available = memory_available(sharers);
    available = wanted && wanted < available ? wanted : available;
    ceiling = memory_in_use() + available;
    memory_set_allocator(&allocator);
}

int paging_most_threads(void)
{
    uint64_t threads = available / THREAD_ALLOWANCE;
    return threads < 1 ? 1 : threads > INT_MAX ? INT_MAX : (int)threads;
}

uint64_t paging_file_size(void)
{
    pthread_mutex_lock(&lock);
    uint64_t size = heap.file_size;
    pthread_mutex_unlock(&lock);
    return size;
}
