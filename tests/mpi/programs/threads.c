/* Two ranks. Threads that the recorder has not seen exchange messages at once; then each pauses the recording. */
#include "scenes.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 100, DELAY = 250 };

static SCENE exchange(int tag)
{
    int out = tag, in[ROUNDS];
    MPI_Request requests[2 * ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Irecv(&in[i], 1, MPI_INT, !rank, tag, WORLD, &requests[i]);
        MPI_Isend(&out, 1, MPI_INT, !rank, tag, WORLD, &requests[ROUNDS + i]);
    }
    for (int i = 0; i < 2 * ROUNDS; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK(in[ROUNDS - 1] == tag);
}

static void *work(void *tag)
{
    exchange(*(int *)tag);
    return NULL;
}

static void *late_sender(void *unused)
{
    int value = 0;
    if (rank == 1) {
        doze(DELAY);
        MPI_Send(&value, 1, MPI_INT, 0, 9, WORLD);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 1, 9, WORLD, MPI_STATUS_IGNORE);
    }
    return unused;
}

static void *complete(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void run_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

/* The first message is sent while paused. Matched to the second send, it would look late. */
static SCENE paused(void)
{
    int value = 0;
    if (rank == 0) {
        MPI_Pcontrol(0);
        MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Pcontrol(1);
    doze(rank == 0 ? DELAY : 2 * DELAY);
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
}

static void epoch(MPI_Win window, MPI_Group partner)
{
    MPI_Win_post(partner, 0, window);
    MPI_Win_start(partner, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
}

/* Rank 1 is late for each epoch, and has paused for the first. */
static SCENE paused_epoch(void)
{
    MPI_Win window;
    MPI_Group world, partner;
    int *memory;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &partner);
    MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    for (int i = 0; i < 2; i++) {
        MPI_Pcontrol(rank == 0 || i > 0);
        doze(rank * DELAY / 2);
        epoch(window, partner);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    int provided, value, tags[THREADS] = {0, 1, 2};
    pthread_t threads[THREADS];
    MPI_Request request;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    learn_place();
    CHECK(provided == MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    MPI_Irecv(&value, 1, MPI_INT, !rank, 8, WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, !rank, 8, WORLD);
    run_thread(complete, &request);
    PMPI_Barrier(WORLD);
    run_thread(late_sender, NULL);
    PLAY(paused);
    PLAY(paused_epoch);
    return MPI_Finalize();
}
