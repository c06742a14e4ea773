/* Rank 0 sleeps in `assemble` while rank 1 waits for its messages. With an argument, both then deadlock. */
#include <mpi.h>
#include <unistd.h>

static __attribute__((noinline)) void assemble(int rank)
{
    usleep(rank == 0 ? 300000 : 1000);
}

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 4; step++) {
        assemble(rank);
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* late */
    }
    if (argc > 1)
        MPI_Recv(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* stuck */
    MPI_Finalize();
    return 0;
}
