// An error handler that throws through MPI and its wrappers.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>

static void raise_error(MPI_Comm *, int *code, ...)
{
    throw *code;
}

__attribute__((noinline)) void afterwards()
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    std::puts("went on");
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&argc, 1, MPI_INT, 7, 0, MPI_COMM_WORLD);
    } catch (int) {
        afterwards();
    }
    return MPI_Finalize();
}
