/* Wraps the calls of the C library in which a thread may wait for a file, a socket, a child or a lock.
 *
 * Each takes at most six words and returns one, so one wrapper that passes on six words serves them all. */
#include "epik/unwind/blocking.h"

#include "epik/interposers/interposers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

typedef long any_call(long a, ...);

#define SIX_WORDS (long a, long b, long c, long d, long e, long f)
#define PASS_ON(name, may_block)                             \
    {                                                        \
        any_call *real = real_function(&real_##name, #name); \
        if (!epk_self || !(may_block))                       \
            return real(a, b, c, d, e, f);                   \
        BLOCKING_CALL;                                       \
        return real(a, b, c, d, e, f);                       \
    }
#define INTERPOSE_IF(name, may_block) \
    FIND_REAL_EARLY(name)             \
    OWN(long, name, SIX_WORDS) PASS_ON(name, may_block)
#define INTERPOSE(name) INTERPOSE_IF(name, true)

/* The adapter for threads passes these on by their name alone. */
#define WRAP_BY_NAME(name, may_block)                    \
    FIND_REAL_EARLY(name)                                \
    EPK_EXPORT long own_##name SIX_WORDS __asm__(#name); \
    long own_##name SIX_WORDS PASS_ON(name, may_block)

/* `parameters` end in `format`, which the arguments of the call with a va_list follow. */
#define INTERPOSE_FORMAT(name, with_list, parameters, arguments, may_block)                         \
    FIND_REAL_EARLY(with_list)                                                                      \
    OWN(int, name, parameters)                                                                      \
    {                                                                                               \
        va_list rest;                                                                               \
        va_start(rest, format);                                                                     \
        BLOCKING_CALL_IF(may_block);                                                                \
        int result = ((int (*)(FILE *, ...))real_function(&real_##with_list, #with_list))arguments; \
        va_end(rest);                                                                               \
        return result;                                                                              \
    }

enum { USUAL_LINE = 256 };

/* What a stream's buffer can serve will not block. */
static bool needs_input(long stream, long size)
{
    return stream && ((FILE *)stream)->_IO_read_end - ((FILE *)stream)->_IO_read_ptr < size;
}

static bool needs_output(long stream, long size)
{
    return stream && ((FILE *)stream)->_IO_write_end - ((FILE *)stream)->_IO_write_ptr < size;
}

static bool has_output(long stream)
{
    return !stream || ((FILE *)stream)->_IO_write_ptr != ((FILE *)stream)->_IO_write_base;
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

#include <interposed/blocking.h>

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
