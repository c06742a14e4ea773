/* Wraps the calls of the C library in which a thread may wait for a file, a socket, a child or a lock.
 *
 * Each takes at most six words and returns one, so one wrapper that passes on six words serves them all. */
#include "epik/unwind/blocking.h"

#include "epik/interposers/interposers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>

typedef long any_call(long a, ...);

#define INTERPOSE_IF(name, may_block)                                                          \
    FIND_REAL_EARLY(name)                                                                      \
    EPK_EXPORT long own_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
    long own_##name(long a, long b, long c, long d, long e, long f)                            \
    {                                                                                          \
        any_call *real = real_function(&real_##name, #name);                                   \
        if (!epk_self || !(may_block))                                                         \
            return real(a, b, c, d, e, f);                                                     \
        BLOCKING_CALL;                                                                         \
        return real(a, b, c, d, e, f);                                                         \
    }
#define INTERPOSE(name) INTERPOSE_IF(name, true)

/* What a stream's buffer can serve is not worth finding the stack. */
static bool needs_input(long stream, long size)
{
    return stream && ((FILE *)stream)->_IO_read_end - ((FILE *)stream)->_IO_read_ptr < size;
}

static bool needs_output(long stream, long size)
{
    return stream && ((FILE *)stream)->_IO_write_end - ((FILE *)stream)->_IO_write_ptr < size;
}

static bool is_taken(long semaphore)
{
    int value = 0;
    sem_getvalue((sem_t *)semaphore, &value);
    return value <= 0;
}

static bool waits_for_lock(long command)
{
    return (int)command == F_SETLKW || (int)command == F_OFD_SETLKW;
}

#include "epik/interposers/blocking.def"

#ifdef ARCH_HAS_SYSTEM_CALL
static bool system_call_waits(long number, long operation)
{
    int command = (int)operation & FUTEX_CMD_MASK;
    return (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)) ||
           number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_io_getevents;
}

static long with_errno(long result)
{
    enum { LAST_ERROR = 4095 };
    if (result >= 0 || result < -LAST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

/* The locks of C++ and Rust wait through this. Allocators call it as they start, when dlsym must not run yet. */
EPK_EXPORT long own_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long own_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!system_call_waits(number, b) || !epk_self)
        return with_errno(arch_system_call(number, a, b, c, d, e, f));
    BLOCKING_CALL;
    return with_errno(arch_system_call(number, a, b, c, d, e, f));
}
#endif
