/* Rank 0 takes two messages in each way, first from a named source and then from any. */
#include "scenes.h"

#define IGNORE MPI_STATUS_IGNORE

static int value, done;
static MPI_Request request;
static MPI_Message message;

static inline __attribute__((always_inline)) void receive(int source)
{
    MPI_Recv(&value, 1, MPI_INT, source, 0, WORLD, IGNORE);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, source, 0, WORLD, IGNORE);
    MPI_Probe(source, 0, WORLD, IGNORE);
    MPI_Mprobe(source, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, source, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, source, 0, WORLD, &request);
    MPI_Waitany(1, &request, &done, IGNORE);
    MPI_Recv_init(&value, 1, MPI_INT, source, 0, WORLD, &request);
    MPI_Start(&request);
    do
        MPI_Test(&request, &done, IGNORE);
    while (!done);
    MPI_Request_free(&request);
}

static SCENE named(void)
{
    receive(1);
}

static SCENE any(void)
{
    receive(MPI_ANY_SOURCE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    for (volatile int round = 0; !rank && round < 2; round++) {
        named();
        any();
    }
    for (int i = 0; rank && i < 24; i++) {
        MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Waitany(1, &request, &done, IGNORE);
    }
    return MPI_Finalize();
}
