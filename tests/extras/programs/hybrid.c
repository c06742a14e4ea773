/* Messages, collectives, teams from two call paths, tasks and a pause, for long enough to fill several buffers. */
#include "../../napping.h"

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define FUNCTION static void __attribute__((noinline))

static char buffer[1 << 15];
static volatile _Thread_local int sink;

FUNCTION leaf(void)
{
    sink++;
}

FUNCTION team(int calls)
{
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < calls; i++)
            leaf();
#pragma omp critical
        leaf();
    }
}

FUNCTION through_another(void)
{
    team(7);
}

FUNCTION tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    for (int i = 0; i < 9; i++) {
#pragma omp task
        leaf();
    }
}

FUNCTION exchange(int rank, int bytes)
{
    MPI_Request request;
    MPI_Irecv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(buffer + bytes, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, buffer, 3, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
}

FUNCTION nap(int microseconds)
{
    usleep(microseconds);
}

int main(int argc, char **argv)
{
    int rank, level, found;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        team(20000);
        through_another();
        exchange(rank, step % 2 ? 8 : 10000);
    }
    tasks();
    for (int i = 0; i < 1000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Pcontrol(rank);
    exchange(rank, 100);
    MPI_Pcontrol(1);
    for (int i = 1; i <= 2; i++)
        nap(i * 300000);
    MPI_Finalize();
}
