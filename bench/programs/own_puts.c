/* Times the puts of one PE to itself and, beside them, one timestamp read. The fastest of many batches counts. */
#include <shmem.h>
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

enum { BATCHES = 300, ROUNDS = 3000 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

int main(void)
{
    double puts = 1e9, stamps = 1e9;
    long sum = 0;
    shmem_init();
    long *target = shmem_malloc(sizeof *target);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (int i = 0; i < ROUNDS; i++)
            shmem_long_p(target, sum, 0);
        double middle = now_ns();
        for (int i = 0; i < ROUNDS; i++)
            sum ^= (long)__rdtsc();
        puts = least(puts, middle - start);
        stamps = least(stamps, now_ns() - middle);
    }
    printf("ns_per_call %.2f ns_per_stamp %.2f\n", puts / ROUNDS, stamps / ROUNDS);
    shmem_finalize();
    return 0;
}
