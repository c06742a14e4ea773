/* Both families of macros, with regions that overlap, and a pause on rank 0 only. */
#include <epik_user.h>
#include <mpi.h>
#include <scorep/SCOREP_User.h>
#include <stdio.h>
#include <unistd.h>

SCOREP_USER_GLOBAL_REGION_DEFINE(whole)

static void step(void)
{
    EPIK_FUNC_START();
    SCOREP_USER_REGION_DEFINE(inner)
    for (int i = 0; i < 3; i++) {
        SCOREP_USER_REGION_BEGIN(inner, "inner", SCOREP_USER_REGION_TYPE_LOOP | SCOREP_USER_REGION_TYPE_PHASE)
        SCOREP_USER_PARAMETER_INT64("i", i)
        SCOREP_USER_REGION_END(inner)
    }
    EPIK_FUNC_END();
}

static void exchange(int rank)
{
    int number = 0;
    if (rank == 0)
        MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EPIK_USER_REG(loop, "time loop");
    SCOREP_USER_REGION_INIT(whole, "whole", SCOREP_USER_REGION_TYPE_COMMON)
    SCOREP_USER_REGION_ENTER(whole)
    EPIK_USER_START(loop);
    for (int i = 0; i < 5; i++)
        step();
    EPIK_USER_END(loop);
    SCOREP_USER_REGION_BY_NAME_BEGIN("overlap", SCOREP_USER_REGION_TYPE_COMMON)
    SCOREP_USER_REGION_END(whole)
    SCOREP_USER_REGION_BY_NAME_END("overlap")
    SCOREP_USER_REGION_BY_NAME_END("never begun")

    /* Were the unseen send left out, the second receive would seem to be served before it was sent. */
    if (rank == 0)
        EPIK_PAUSE_START();
    printf("rank %d records: %d\n", rank, SCOREP_RECORDING_IS_ON());
    step();
    exchange(rank);
    if (rank == 0)
        EPIK_PAUSE_END();
    usleep(rank == 0 ? 500000 : 1000000);
    exchange(rank);
    MPI_Finalize();
}
