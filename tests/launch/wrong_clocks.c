/* Preloaded, it puts the wall clock OFFSET seconds ahead, and makes it and the monotonic one run fast by DRIFT. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef OFFSET
#define OFFSET 0
#define DRIFT 0
#endif

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static long long starts[2];
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result != 0 || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return result;
    long long now = time->tv_sec * 1000000000LL + time->tv_nsec, *start = &starts[clock == CLOCK_REALTIME];
    *start = *start ? *start : now;
    now += (long long)((double)(now - *start) * DRIFT + (clock == CLOCK_REALTIME) * (double)OFFSET * 1e9);
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}
