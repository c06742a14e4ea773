/* Rank 0 alone calls the library. */
#include <mpi.h>

void driver(void);

static __attribute__((noinline)) int my_solver(int rank)
{
    if (rank == 0)
        driver();
    return MPI_Barrier(MPI_COMM_WORLD) + 1;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return my_solver(rank) + MPI_Finalize() - 1;
}
