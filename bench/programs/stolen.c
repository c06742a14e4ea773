/* Reads the clock in a loop, deep in the stack, and adds up the short gaps: the time that interruptions take.
 * That resolves a cost far below the noise of whole runs. Long gaps are other processes, and do not count. */
#include <stdio.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static __attribute__((noinline)) double stolen(int depth)
{
    volatile double sum = 0;
    if (depth) {
        sum = stolen(depth - 1);
        return sum;
    }
    for (double last = now(), end = last + 1; last < end;) {
        double next = now();
        if (next - last > 5e-7 && next - last < 5e-4)
            sum += next - last;
        last = next;
    }
    return sum;
}

int main(void)
{
    printf("percent_stolen %.4f\n", 100 * stolen(20));
    return 0;
}
