/* For programs that wait long in Open MPI. Its ranks spin and yield, which frees the core only for their own session.
 * With this they nap instead, so that the tests beside them keep their planted times. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* How long a wait goes without a nap. */
#ifndef SPIN_NS
#define SPIN_NS 200000
#endif

static inline __attribute__((always_inline, no_instrument_function)) long long nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A nap adds little to the wait so far. */
__attribute__((no_instrument_function)) int sched_yield(void)
{
    enum { SAME_WAIT_NS = 100000, SHARE = 64, SHORTEST_NS = 50000, LONGEST_NS = 500000 };
    static _Thread_local long long began, returned;
    long long now = nanoseconds_now();
    if (now - returned > SAME_WAIT_NS)
        began = now;
    long long nap = SHORTEST_NS + (now - began) / SHARE;
    if (now - began >= SPIN_NS)
        syscall(SYS_nanosleep, &(struct timespec){0, nap < LONGEST_NS ? nap : LONGEST_NS}, NULL);
    else
        syscall(SYS_sched_yield);
    returned = nanoseconds_now();
    return 0;
}
