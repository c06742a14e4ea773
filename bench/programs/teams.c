/* Times empty parallel regions, barriers or timestamp reads: teams region|barrier|stamp ROUNDS.
 * It gives the median of short batches, as a thread that loses its core holds up the team a thousand times longer. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 100 };

static void regions(void)
{
    for (int round = 0; round < BATCH; round++) {
#pragma omp parallel
        __asm__ volatile("");
    }
}

static void barriers(void)
{
#pragma omp parallel
    for (int round = 0; round < BATCH; round++) {
#pragma omp barrier
    }
}

static void stamps(void)
{
    for (int round = 0; round < BATCH; round++) {
#ifdef __x86_64__
        __builtin_ia32_rdtsc();
#else
        omp_get_wtime();
#endif
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments)
{
    size_t batches = count == 3 ? strtoul(arguments[2], NULL, 10) / BATCH : 0;
    double *seconds = batches ? calloc(batches, sizeof *seconds) : NULL;
    if (!seconds)
        return 2;
    void (*batch)(void) = !strcmp(arguments[1], "region")    ? regions
                          : !strcmp(arguments[1], "barrier") ? barriers
                                                             : stamps;
    for (size_t i = 0; i < batches; i++) {
        double start = omp_get_wtime();
        batch();
        seconds[i] = omp_get_wtime() - start;
    }
    qsort(seconds, batches, sizeof *seconds, compare);
    printf("ns_per_round %.2f\n", seconds[batches / 2] * 1e9 / BATCH);
    free(seconds);
    return 0;
}
