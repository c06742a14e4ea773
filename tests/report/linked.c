/* Runs whose pages have every kind of link, chosen by the argument. All work is sleep. */
#include "../napping.h"

#include <mpi.h>
#include <omp.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline)) void

static int rank, size, value;

FUNCTION flux(int ms)
{
    usleep(1000 * ms);
}

/* Its time lies partly in a callee, which a link must leave out. */
FUNCTION ocean(int ms)
{
    usleep(1000 * ms);
    flux(9);
}

FUNCTION air(int ms)
{
    usleep(1000 * ms);
}

FUNCTION team(void)
{
#pragma omp parallel num_threads(2)
    air(omp_get_thread_num() ? 90 : 6);
}

/* The others wait for rank 0 to send; then it waits for the last one to receive. */
FUNCTION exchange(void)
{
    for (int other = 1; other < size && !rank; other++)
        MPI_Send(&value, 1, MPI_INT, other, 0, MPI_COMM_WORLD);
    if (rank)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == size - 1) {
        air(30);
        MPI_Recv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (!rank) {
        MPI_Ssend(&value, 1, MPI_INT, size - 1, 1, MPI_COMM_WORLD);
    }
}

FUNCTION deadlock(void)
{
    alarm(1);
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 4; step++) {
        ocean(rank || strcmp(argv[1], "even") == 0 ? 30 : 120);
        if (strcmp(argv[1], "hybrid") == 0)
            team();
        exchange();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (strcmp(argv[1], "hang") == 0)
        deadlock();
    MPI_Finalize();
    return 0;
}
