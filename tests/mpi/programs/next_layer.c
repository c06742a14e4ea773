/* A layer that finds the function below it as Darshan does. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int PMPI_Barrier(MPI_Comm comm)
{
    fputs("layer\n", stdout);
    return ((__typeof__(PMPI_Barrier) *)dlsym(RTLD_NEXT, "PMPI_Barrier"))(comm);
}

int MPI_Barrier(MPI_Comm comm)
{
    return PMPI_Barrier(comm);
}
