/* Rank 1 frees two active receives, of which the second is too short, and then waits 0.5 s for a third message with the
 * same envelope. With an argument it is killed straight afterwards. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static int data[3][2];
    int rank;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; rank && i < 2; i++) { // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
        MPI_Irecv(data[i], 2 - i, MPI_INT, i ? 0 : MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &request); // NOLINT
        MPI_Request_free(&request);
    }
    for (int i = 0; !rank && i < 3; i++) { // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
        usleep(i == 1 ? 0 : 250000);
        MPI_Send(data[i], 2, MPI_INT, 1, 7, MPI_COMM_WORLD);
    }
    if (rank)
        MPI_Recv(data[2], 2, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank && argc > 1)
        raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    fputs("done\n", stdout);
    return MPI_Finalize();
}
