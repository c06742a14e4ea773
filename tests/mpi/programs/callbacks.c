/* Functions of the program that MPI calls. */
#include "scenes.h"

#include <sched.h>

static int value;

/* Open MPI calls this while it waits, under mpi_yield_when_idle. */
int sched_yield(void)
{
    doze(1);
    return 0;
}

static SCENE compute(int milliseconds)
{
    doze(milliseconds);
}

static SCENE imbalance(void)
{
    for (int step = 0; step < 4; step++) {
        compute(rank ? 50 : 250);
        MPI_Barrier(WORLD);
    }
}

static SCENE polling(void)
{
    MPI_Request request;
    if (rank == 1) {
        compute(250);
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* The loop does not begin as one that only waits, and each of its polls leaves the caches cold. */
static SCENE polling_after_work(void)
{
    MPI_Request request;
    if (rank == 1) {
        compute(250);
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    for (int done = 0, work = 50000; !done; work /= 100) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        for (volatile int i = 0; i < work; i++)
            continue;
    }
}

static void slow_sum(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    compute(250);
    *(int *)out += *(int *)in;
}

static SCENE reduction(void)
{
    MPI_Op sum;
    MPI_Op_create(slow_sum, 1, &sum);
    MPI_Reduce_local(&rank, &value, 1, MPI_INT, sum);
}

static int slow_delete(MPI_Comm comm, int key, void *attribute, void *state)
{
    (void)comm, (void)key, (void)attribute, (void)state;
    doze(250);
    return rank ? MPI_Send(&value, 1, MPI_INT, 0, 1, WORLD) : MPI_SUCCESS;
}

static SCENE attribute(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, slow_delete, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    MPI_Comm_delete_attr(WORLD, key);
    if (!rank)
        MPI_Recv(&value, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
}

static void slow_handler(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    doze(250);
}

static SCENE error(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(slow_handler, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);
}

static int slow_query(void *state, MPI_Status *status)
{
    (void)state;
    doze(250);
    MPI_Status_set_cancelled(status, 0);
    return MPI_SUCCESS;
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static SCENE successful_poll(void)
{
    MPI_Request request;
    MPI_Grequest_start(slow_query, release, NULL, NULL, &request);
    MPI_Grequest_complete(request);
    MPI_Test(&request, &value, &(MPI_Status){0});
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    void (*const scenes[])(void) = {imbalance, polling, polling_after_work, reduction,
                                    attribute, error,   successful_poll};
    for (size_t i = 0; i < (argc > 1 ? 1 : sizeof scenes / sizeof *scenes); i++)
        PLAY(scenes[i]);
    return MPI_Finalize();
}
