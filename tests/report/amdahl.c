/* amdahl MODE: sleeps through 4 steps, so that its times hold on any number of cores. In each, `shared` divides
 * 400 ms among all threads, and 100 ms are not divided: the serial share is a fifth.
 *   serial      rank 0 spends them alone, while the others wait in MPI_Bcast
 *   replicated  every rank spends them
 *   weak        as serial, but every rank brings 100 ms of shared work and 25 ms for rank 0
 *   openmp      the master spends them outside the parallel region
 *   posix N     it spends them before it starts N threads and joins them
 *   abort       as serial, but ends after the first step with an error */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 4, MOST_THREADS = 16 };

#define SLEEP(milliseconds) nanosleep(&(struct timespec){0, (long)(1e6 * (milliseconds))}, NULL)

__attribute__((noinline)) void shared(double milliseconds)
{
    SLEEP(milliseconds);
}

__attribute__((noinline)) void serial(double milliseconds)
{
    SLEEP(milliseconds);
}

__attribute__((noinline)) void replicated(void)
{
    SLEEP(100);
}

static void *worker(void *count)
{
    shared(400.0 / *(int *)count);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, ranks, value = 0, count = argc > 2 ? atoi(argv[2]) : 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &value);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int is_weak = !strcmp(argv[1], "weak");
    for (int step = 0; step < STEPS; step++) {
        if (!strcmp(argv[1], "replicated"))
            replicated();
        else if (rank == 0)
            serial(is_weak ? 25 * ranks : 100);
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (!strcmp(argv[1], "openmp")) {
#pragma omp parallel
            shared(400.0 / ranks / omp_get_num_threads());
        } else if (count) {
            pthread_t threads[MOST_THREADS];
            for (int i = 0; i < count; i++)
                pthread_create(&threads[i], NULL, worker, &count);
            for (int i = 0; i < count; i++)
                pthread_join(threads[i], NULL);
        } else {
            shared(is_weak ? 100 : 400.0 / ranks);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (!strcmp(argv[1], "abort"))
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
