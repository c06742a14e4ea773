/* One process whose time goes to short threads, the kernel or OpenMP's runtime. */
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile double sink;

NOINLINE void work(void)
{
    BURN(0.0027); /* two in turn are not in time with the kernel's ticks */
}

static void *task(void *seconds)
{
    double start = now();
    work();
    *(double *)seconds += now() - start;
    return NULL;
}

static void *napper(void *unused)
{
    usleep(300000);
    sink = 1;
    return unused;
}

static void run_pairs(int pairs, void *(*routine)(void *))
{
    double seconds[2] = {0};
    for (int pair = 0; pair < pairs; pair++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, routine, &seconds[i]);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%f\n", seconds[0] + seconds[1]);
}

NOINLINE void scratch(void)
{
    enum { SIZE = 64 << 20, PAGE = 4096 };
    volatile char *bytes = malloc(SIZE);
#pragma omp parallel for num_threads(2)
    for (long i = 0; i < SIZE; i += PAGE)
        bytes[i] = 1;
    free((char *)bytes);
    sink = 1;
}

NOINLINE void dribble(int file)
{
    char bytes[16384];
    for (int i = 0; i < 1000; i++)
        sink = (double)read(file, bytes, sizeof bytes);
}

static inline long add(long sum, int i)
{
    return sum + i;
}

NOINLINE void tiny_chunks(void)
{
#pragma omp parallel num_threads(2)
    {
        long sum = 0;
#pragma omp for schedule(dynamic, 1) nowait
        for (int i = 0; i < 20000000; i++)
            sum = add(sum, i);
        sink = (double)sum;
    }
    sink = 0;
}

NOINLINE void relax(void)
{
#pragma omp parallel num_threads(2)
    BURN(0.5); /* relax */
    sink = 0;
}

static inline __attribute__((always_inline)) void smooth(void)
{
#pragma omp parallel num_threads(2)
    {
        BURN(0.05);
#pragma omp task
        work();
    }
    sink = 0;
}

NOINLINE void cycle(void)
{
    for (int i = 0; i < 10; i++)
        smooth();
    sink = 1;
}

NOINLINE void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    for (int i = 0; !depth && i < 250; i++)
        work();
    sink = depth;
}

int main(int argc, char **argv)
{
    const char *scene = argv[argc - 1];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (!strcmp(scene, "short"))
        run_pairs(500, task);
    else if (!strcmp(scene, "asleep"))
        run_pairs(2, napper);
    else if (!strcmp(scene, "deep"))
        descend(5000);
    else if (!strcmp(scene, "region"))
        relax();
    else if (!strcmp(scene, "inlined"))
        cycle();
    else
        for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
            if (!strcmp(scene, "faults"))
                scratch();
            else if (!strcmp(scene, "calls"))
                dribble(open("/dev/urandom", O_RDONLY));
            else
                tiny_chunks();
    return 0;
}
