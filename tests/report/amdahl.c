/* amdahl MODE: sleeps, so that its times hold on any number of cores. In a step, `shared` divides
 * 1.6 s among all threads, and 0.4 s are not divided: the serial share is a fifth.
 *   serial      rank 0 spends them alone, while the others wait in MPI_Bcast; two steps
 *   replicated  every rank spends them
 *   openmp      the master spends them outside the parallel region
 *   posix N     it spends them before it starts N threads and joins them
 *   abort       as serial, but ends with an error */
#include "../napping.h"

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 16 };

#define SLEEP(milliseconds) usleep((useconds_t)(1000 * (milliseconds)))

static __attribute__((noinline)) void shared(double milliseconds)
{
    SLEEP(milliseconds);
}

static __attribute__((noinline)) void serial(double milliseconds)
{
    SLEEP(milliseconds);
}

static __attribute__((noinline)) void replicated(void)
{
    SLEEP(400);
}

static void *worker(void *count)
{
    shared(1600.0 / *(int *)count);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, ranks, value = 0, count = argc > 2 ? atoi(argv[2]) : 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &value);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = strcmp(argv[1], "serial") ? 1 : 2;
    for (int step = 0; step < steps; step++) {
        if (!strcmp(argv[1], "replicated"))
            replicated();
        else if (rank == 0)
            serial(400);
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (!strcmp(argv[1], "openmp")) {
#pragma omp parallel
            shared(1600.0 / ranks / omp_get_num_threads());
        } else if (count) {
            pthread_t threads[MOST_THREADS];
            for (int i = 0; i < count; i++)
                pthread_create(&threads[i], NULL, worker, &count);
            for (int i = 0; i < count; i++)
                pthread_join(threads[i], NULL);
        } else {
            shared(1600.0 / ranks);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (!strcmp(argv[1], "abort"))
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
