/* A PMPI layer that changes results: it halves the world, and makes a broadcast of messages. */
#include <mpi.h>

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    int result = PMPI_Comm_size(comm, size);
    *size /= 2;
    return result;
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return rank == root ? PMPI_Send(buffer, count, type, 1 - root, 0, comm)
                        : PMPI_Recv(buffer, count, type, root, 0, comm, MPI_STATUS_IGNORE);
}
