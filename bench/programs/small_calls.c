/* Times calls of two tiny functions, and a timestamp read. Prints the fastest batch of each, which no other process
 * has disturbed. */
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

enum { BATCH = 100000, BATCHES = 300, WAYS = 3 };

double values[1024];

/* Aligned, as a call takes longer wherever the linker lays the function across two cache lines. */
#define TINY __attribute__((noinline, aligned(64)))

/* Not static, so that they keep the calling convention. */
double *element(int index);
double blend(double a, double b, double weight);
void integers(void), reals(void), stamps(void);

TINY double *element(int index)
{
    return values + (index & 1023);
}

/* Its arguments are in registers that no call keeps. */
TINY double blend(double a, double b, double weight)
{
    return a * weight + b;
}

TINY void integers(void)
{
    for (int i = 0; i < BATCH; i++)
        *element(i) += 1;
}

TINY void reals(void)
{
    double sum = 0;
    for (int i = 0; i < BATCH; i++)
        sum = blend(sum, values[1], 0.5);
    values[0] = sum;
}

TINY void stamps(void)
{
    for (int i = 0; i < BATCH; i++)
        __rdtsc();
}

int main(void)
{
    void (*const ways[WAYS])(void) = {integers, reals, stamps};
    double fastest[WAYS] = {1e9, 1e9, 1e9};
    for (int batch = 0; batch < BATCHES * WAYS; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        ways[batch % WAYS]();
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns = ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / BATCH;
        if (ns < fastest[batch % WAYS])
            fastest[batch % WAYS] = ns;
    }
    printf("ns_integers %.3f ns_reals %.3f ns_stamp %.3f\n", fastest[0], fastest[1], fastest[2]);
    return 0;
}
