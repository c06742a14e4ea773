/* Rank 0 comes 0.5 s late to a barrier, after a broadcast. All print the size and what they received.
 * With -DLOADED it finds MPI by dlopen in argv[1]; with -DSESSION it uses sessions alone. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LOADED
static void *library;
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))
#else
#define CALL(name) name
#endif

int main(int argc, char **argv)
{
    static double parameters[1000];
    int rank, size;
    MPI_Comm comm;
#if defined SESSION
    MPI_Session first, session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&first);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "planted", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
#elif defined LOADED
    library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
#ifdef OPEN_MPI
#undef MPI_DOUBLE
#define MPI_DOUBLE dlsym(library, "ompi_mpi_double")
    comm = dlsym(library, "ompi_mpi_comm_world");
#else
    comm = MPI_COMM_WORLD;
#endif
    CALL(MPI_Init)(&argc, &argv);
#else
    comm = MPI_COMM_WORLD;
    MPI_Init(&argc, &argv);
#endif
    CALL(MPI_Comm_rank)(comm, &rank);
    CALL(MPI_Comm_size)(comm, &size);
    parameters[0] = rank ? 0 : 42;
    CALL(MPI_Bcast)(parameters, 1000, MPI_DOUBLE, 0, comm);
    printf("size %d value %g\n", size, parameters[0]);
    usleep(rank ? 0 : 500000);
    CALL(MPI_Barrier)(comm);
#ifdef SESSION
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
#else
    return CALL(MPI_Finalize)();
#endif
}
