/* Losses whose size is known, chosen by the argument. All work is sleep, so that a busy machine changes little. */
#include "../napping.h"

#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORK(name)                                     \
    static __attribute__((noinline)) void name(int ms) \
    {                                                  \
        if (ms)                                        \
            usleep(1000 * ms);                         \
    }
WORK(prepare)
WORK(ocean)
WORK(air)
WORK(save)

static int rank;

#define CALLER(name, calls)                          \
    static __attribute__((noinline)) void name(void) \
    {                                                \
        calls;                                       \
    }
#define CALLERS(level, calls) CALLER(level##1, calls) CALLER(level##2, calls) CALLER(level##3, calls)

/* 3 x 4 x 5 call paths, which is more than the analyzer links to one wait. */
CALLERS(inner, ocean(rank == 0 ? 20 : 0))
CALLERS(middle, (inner1(), inner2(), inner3()))
CALLER(middle4, (inner1(), inner2(), inner3()))
CALLERS(outer, (middle1(), middle2(), middle3(), middle4()))
CALLER(outer4, (middle1(), middle2(), middle3(), middle4()))
CALLER(outer5, (middle1(), middle2(), middle3(), middle4()))
CALLER(scatter, (outer1(), outer2(), outer3(), outer4(), outer5()))

static __attribute__((noinline)) void take_single(bool is_inlined)
{
#pragma omp parallel num_threads(3)
    for (int step = 0; step < 3; step++) {
#pragma omp single
        if (is_inlined)
            usleep(300000);
        else
            ocean(300);
        air(10);
    }
}

static void *work_in_thread(void *ms)
{
    ocean(*(int *)ms);
    return NULL;
}

static void join_threads(void)
{
    int ms[] = {100, 1000, 100};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work_in_thread, &ms[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    const char *scene = argv[1], *number = getenv("OMPI_COMM_WORLD_RANK");
    if (strcmp(scene, "before") == 0)
        prepare(number && strcmp(number, "1") == 0 ? 2000 : 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(scene, "limit") == 0 && rank == 0)
        ocean(1500);
    else if (strcmp(scene, "limit") == 0 && rank == 1)
        air(1300);
    else if (strcmp(scene, "scattered") == 0)
        scatter();
    else if (strcmp(scene, "single") == 0 || strcmp(scene, "inlined") == 0)
        take_single(strcmp(scene, "inlined") == 0);
    else if (strcmp(scene, "pthreads") == 0)
        join_threads();
    else
        air(100);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (strcmp(scene, "after") == 0 && rank == 1)
        save(2000);
    return 0;
}
