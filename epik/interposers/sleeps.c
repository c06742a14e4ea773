/* Wraps the calls by which a thread sleeps or gives up its core, as blocking calls, and to add up their time in
 * epk_sleeps. CPU time could not tell a yield from a little work, nor a sleep from waiting for a disk. */
#undef _FORTIFY_SOURCE /* it would define poll */
#include "epik/interposers/interposers.h"
#include "epik/unwind/blocking.h"

#include <poll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

/* Of C11, whose header older C libraries lack. */
int thrd_sleep(const struct timespec *length, struct timespec *left);

static inline bool is_counted(void)
{
    return epk_sleeps.is_counted && epk_recording && !epk_self->library_depth;
}

static inline void count_since(const uint64_t *start)
{
    if (*start)
        epk_sleeps.ticks += epk_now() - *start;
}

#define TIMED(only_sleeps) \
    __attribute__((cleanup(count_since), unused)) const uint64_t start = (only_sleeps) && is_counted() ? epk_now() : 0

#define INTERPOSE_SLEEP(name, result, parameters, arguments, only_sleeps) \
    FIND_REAL_EARLY(name)                                                 \
    OWN(result, name, parameters)                                         \
    {                                                                     \
        TIMED(only_sleeps);                                               \
        BLOCKING_CALL;                                                    \
        return REAL(name) arguments;                                      \
    }

INTERPOSE_SLEEP(sleep, unsigned, (unsigned seconds), (seconds), true)
INTERPOSE_SLEEP(usleep, int, (useconds_t length), (length), true)
INTERPOSE_SLEEP(nanosleep, int, (const struct timespec *length, struct timespec *left), (length, left), true)
INTERPOSE_SLEEP(thrd_sleep, int, (const struct timespec *length, struct timespec *left), (length, left), true)
INTERPOSE_SLEEP(clock_nanosleep, int, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
                (clock, flags, time, left), true)
INTERPOSE_SLEEP(poll, int, (struct pollfd * files, nfds_t count, int timeout), (files, count, timeout), !count)
INTERPOSE_SLEEP(select, int, (int count, fd_set *in, fd_set *out, fd_set *errors, struct timeval *timeout),
                (count, in, out, errors, timeout), !count || (!in && !out && !errors))

#define INTERPOSE_YIELD(name)                                         \
    FIND_REAL_EARLY(name)                                             \
    OWN(int, name, (void))                                            \
    {                                                                 \
        TIMED(true);                                                  \
        return ((int (*)(void))real_function(&real_##name, #name))(); \
    }

INTERPOSE_YIELD(sched_yield)
INTERPOSE_YIELD(thrd_yield)

#include <interposed/sleeps.h>
