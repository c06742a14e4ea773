/* Files, spin locks, memory and warnings by raw system calls, which bypass the adapters' wrappers and malloc. */
#include "epik/core/core.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int system_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

void system_close(int file)
{
    KEEP_ERRNO;
    syscall(SYS_close, file);
}

bool system_write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        long written = syscall(SYS_pwrite64, file, (const char *)bytes + done, size - done, offset + done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool system_read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = EIO;
        long count = syscall(SYS_pread64, file, (char *)bytes + done, size - done, offset + done);
        if (count <= 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

void system_truncate(int file, uint64_t size)
{
    syscall(SYS_ftruncate, file, size);
}

bool system_read_text(const char *path, char *text, size_t size, size_t *length)
{
    int file = system_open(path, O_RDONLY);
    if (file < 0)
        return false;
    long count;
    for (*length = 0; (count = syscall(SYS_read, file, text + *length, size - 1 - *length)) > 0;)
        *length += (size_t)count;
    system_close(file);
    text[*length] = '\0';
    return count >= 0;
}

uint64_t system_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t system_cpu_ns(const struct rusage *usage)
{
    return (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
           (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

uint64_t system_runqueue_ns(const char *schedstat)
{
    char statistics[96]; /* time on a core, time waiting for one, slices */
    size_t length;
    const char *waiting =
        system_read_text(schedstat, statistics, sizeof statistics, &length) ? strchr(statistics, ' ') : 0;
    return waiting ? strtoull(waiting, NULL, 10) : 0;
}

int system_signal_stack(const stack_t *wanted, stack_t *earlier)
{
    return (int)syscall(SYS_sigaltstack, wanted, earlier);
}

enum { MOST_LOCKS = 32 };

static atomic_flag *_Atomic used_locks[MOST_LOCKS];

static void note_used(atomic_flag *lock)
{
    for (size_t i = 0; i < MOST_LOCKS; i++) {
        atomic_flag *found = used_locks[i];
        if ((!found && atomic_compare_exchange_strong(&used_locks[i], &found, lock)) || found == lock)
            return;
    }
}

void system_free_locks(void)
{
    for (size_t i = 0; i < MOST_LOCKS && used_locks[i]; i++)
        atomic_flag_clear(used_locks[i]);
}

void system_lock(atomic_flag *lock)
{
    note_used(lock);
    jump_guard_begin();
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire))
        sched_yield();
}

bool system_try_lock(atomic_flag *lock)
{
    note_used(lock);
    jump_guard_begin();
    bool is_taken = atomic_flag_test_and_set_explicit(lock, memory_order_acquire);
    if (is_taken)
        jump_guard_end();
    return !is_taken;
}

void system_unlock(atomic_flag *lock)
{
    atomic_flag_clear_explicit(lock, memory_order_release);
    jump_guard_end();
}

/* These bypass the C library. UCX rewrites its mmap and munmap, which meanwhile begin with an endless loop: a sample
 * that interrupts this must not call them. ThreadSanitizer, which allows no samples, has to see them. */
void __tsan_init(void) __attribute__((weak));

void *epk_allocate(size_t size)
{
    KEEP_ERRNO;
    long protection = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *pages = __tsan_init ? mmap(NULL, size, (int)protection, (int)flags, -1, 0)
                              : (void *)syscall(SYS_mmap, NULL, size, protection, flags, -1L, 0L);
    return pages == MAP_FAILED ? NULL : pages;
}

void epk_release(void *pages, size_t size)
{
    KEEP_ERRNO;
    if (pages && __tsan_init)
        munmap(pages, size);
    else if (pages)
        syscall(SYS_munmap, pages, size);
}

void epk_warn(const char *format, ...)
{
    KEEP_ERRNO;
    char line[2048] = "tarry: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length);
}
