/* Rank 0 spends 2 s in react, for which rank 1 waits. Even work would save 1 s. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static __attribute__((noinline)) int react(int rank)
{
    usleep(rank ? 1000 : 500000);
    return rank + 1;
}

int main(int argc, char **argv)
{
    int rank, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 4; step++) {
        int own = react(rank), sum;
        MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        total += sum;
    }
    if (!rank)
        printf("%d\n", total);
    return MPI_Finalize();
}
