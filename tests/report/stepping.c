/* stepping grow|window: 60 steps. Rank 1 takes longer in each, or is slow in steps 20 to 39 only. */
#include "../napping.h"

#include <mpi.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 60; step++) {
        int more = strcmp(argv[1], "grow") == 0 ? 2 * step : step >= 20 && step < 40 ? 100 : 0;
        usleep(1000 * (unsigned)(10 + (rank ? more : 0)));
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
