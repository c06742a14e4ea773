/* Planted work. It lasts for a span of the wall clock, so a busy machine does not change it. */
#include <time.h>

#define NOINLINE static __attribute__((noinline, used))

static inline __attribute__((always_inline)) double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* All on the line of its use. */
#define BURN(seconds)                                   \
    for (double end = now() + (seconds); now() < end;)  \
        for (volatile int turn = 0; turn < 300; turn++) \
    continue
