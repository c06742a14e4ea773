/* Usage: hangs WAY. Three ranks that never finish. Each says "stuck" shortly before it is. */
#include "scenes.h"

#include <pthread.h>

static int value;

static SCENE stuck(void)
{
    puts("stuck");
    fflush(stdout);
}

static SCENE compute_forever(void)
{
    for (;;)
        doze(1000);
}

/* Of each rank's two receives, the one with tag 1 has been answered. */
static SCENE cycle(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int values[2];
    MPI_Irecv(&values[0], 1, MPI_INT, (rank + 2) % size, 1, WORLD, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, (rank + 1) % size, 7, WORLD, &requests[1]);
    MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 1, WORLD);
    stuck();
    MPI_Waitall(2, requests, statuses);
}

/* Rank 0 polls for rank 1, which waits in a collective for rank 2. */
static SCENE chain(void)
{
    MPI_Comm pair;
    MPI_Request request;
    MPI_Comm_split(WORLD, rank > 0, -rank, &pair);
    MPI_Comm_set_name(pair, "pair");
    stuck();
    if (rank == 0)
        MPI_Irecv(&value, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, &request);
    for (int done = 0; rank == 0 && !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Barrier(pair);
    compute_forever();
}

static SCENE test_any(MPI_Request *request, int *done)
{
    MPI_Testany(1, request, &value, done, MPI_STATUS_IGNORE);
}

/* Rank 1 polls through a helper, and rarely. */
static SCENE sleepy_cycle(void)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % size, 2, WORLD, &request);
    stuck();
    for (int done = 0; !done; doze(rank == 1 ? 50 : 1))
        if (rank == 1)
            test_any(&request, &done);
        else
            MPI_Testany(1, &request, &value, &done, MPI_STATUS_IGNORE);
}

static void *answer_some_day(void *unused)
{
    compute_forever();
    return unused;
}

/* Each rank has a second thread, which might yet send what the next one waits for. */
static SCENE threaded_cycle(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, answer_some_day, NULL);
    stuck();
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 3, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 has been in this function for long, but has only just left MPI when it is stuck. */
static SCENE old_function(void)
{
    doze(2000);
    MPI_Comm_size(WORLD, &value);
    puts("stuck");
    fflush(stdout);
    while (rank == 0)
        doze(1000);
    MPI_Barrier(WORLD);
}

static SCENE mismatch(void)
{
    MPI_Barrier(WORLD);
    stuck();
    if (rank == 2)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    else
        MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_SUM, !rank, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

static SCENE unreceived(void)
{
    stuck();
    if (rank == 1)
        MPI_Ssend(&value, 1, MPI_INT, 2, 4, WORLD);
}

int main(int argc, char **argv)
{
    int is_threaded = !strcmp(argv[1], "threaded");
    MPI_Init_thread(&argc, &argv, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &value);
    learn_place();
    if (!strcmp(argv[1], "cycle"))
        cycle();
    else if (!strcmp(argv[1], "chain"))
        chain();
    else if (!strcmp(argv[1], "sleepy"))
        sleepy_cycle();
    else if (is_threaded)
        threaded_cycle();
    else if (!strcmp(argv[1], "old"))
        old_function();
    else if (!strcmp(argv[1], "mismatch"))
        mismatch();
    else
        unreceived();
    return MPI_Finalize();
}
