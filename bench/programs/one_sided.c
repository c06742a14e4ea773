/* Small one-sided calls and queries, 30 frames deep. Arguments: the work between two, and the rounds of four. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 30, CALLS_PER_ROUND = 4 };

static MPI_Win window;
static long steps;
static volatile double sink;

static void work(void)
{
    double x = sink;
    for (long i = 0; i < steps; i++)
        x = x * 0.999 + 1;
    sink = x;
}

static void round_of_calls(int target)
{
    long value = 1, old;
    int size;
    MPI_Type_size(MPI_LONG, &size);
    work();
    MPI_Put(&value, 1, MPI_LONG, target, 0, 1, MPI_LONG, window);
    work();
    MPI_Get(&old, 1, MPI_LONG, target, 1, 1, MPI_LONG, window);
    work();
    MPI_Win_flush_local(target, window);
    work();
}

static double __attribute__((noinline)) descend(int depth, int target, long rounds)
{
    if (depth) {
        double seconds = descend(depth - 1, target, rounds);
        sink = sink + 1; /* no tail call */
        return seconds;
    }
    double start = MPI_Wtime();
    for (long i = 0; i < rounds; i++)
        round_of_calls(target);
    return MPI_Wtime() - start;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    long *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    steps = argc > 1 ? atol(argv[1]) : 0;
    long rounds = argc > 2 ? atol(argv[2]) : 250000;
    MPI_Win_allocate(2 * sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_lock_all(0, window);
    double seconds = descend(DEPTH, (rank + 1) % ranks, rounds);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    if (!rank)
        printf("ns_per_call %.2f\n", seconds * 1e9 / (double)rounds / CALLS_PER_ROUND);
    return MPI_Finalize();
}
