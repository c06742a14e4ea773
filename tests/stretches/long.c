/* Usage: long SCENE, or long chatter STEPS. Runs with far more events than their limit lets them keep. Planted times
 * are sleeps. */
#include "../napping.h"

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
/* The barrier keeps the sleep from being a tail call, which would leave the function out of the stack. */
#define SLEEPER(name)                      \
    static NOINLINE void name(int ms)      \
    {                                      \
        usleep(ms * 1000);                 \
        __asm__ volatile("" ::: "memory"); \
    }
SLEEPER(balanced)
SLEEPER(bottleneck)
SLEEPER(write_checkpoint)

enum { STEPS = 200, CHATTER = 2000, SMALL_TEAMS = 60000 };

static int rank;

static NOINLINE void chatter(int count)
{
    int out = 0, in;
    for (int i = 0; i < count; i++)
        MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static NOINLINE void agree(void)
{
    int value = 0;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static NOINLINE void even_steps(int steps, int messages)
{
    for (int step = 0; step < steps; step++) {
        balanced(5);
        chatter(messages);
        agree();
    }
}

/* Rank 1 works alone for 2 s, in the middle of the run. */
static NOINLINE void late(int messages)
{
    even_steps(STEPS / 2, messages);
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            bottleneck(10);
        chatter(messages / 10);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    even_steps(STEPS / 2, messages);
}

/* Few steps are traced, so the growth must stand out in each from the time slices that a busy machine takes away. */
static NOINLINE void growing(void)
{
    for (int step = 0; step < STEPS; step++) {
        bottleneck(1 + rank * step / 4);
        chatter(CHATTER / 10);
        agree();
    }
}

/* On a busy machine the even steps are uneven too, and evening out each of them must not gain as much. */
static NOINLINE void checkpoint(void)
{
    even_steps(STEPS / 2, CHATTER);
    if (!rank)
        write_checkpoint(1600);
    MPI_Barrier(MPI_COMM_WORLD);
    even_steps(STEPS / 2, CHATTER);
}

static NOINLINE void hybrid(void)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(2)
        bottleneck(omp_get_thread_num() ? 12 : 2);
        for (int i = 0; i < CHATTER / 10; i++) {
#pragma omp parallel num_threads(1)
            __asm__ volatile("");
        }
        chatter(CHATTER / 10);
        agree();
    }
}

/* Rank 0 is always three messages ahead. Every other has a tag of its own, and their lengths tell them apart. */
static NOINLINE void ahead(void)
{
    char text[100] = "";
    for (int step = 0; step < 100 * STEPS + 3; step++) {
        if (!rank && step < 100 * STEPS)
            MPI_Send(text, step % 97, MPI_CHAR, 1, step % 2 ? step : 0, MPI_COMM_WORLD);
        if (rank && step >= 3)
            MPI_Recv(text, sizeof text, MPI_CHAR, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        chatter(10);
        agree();
    }
}

/* A message for each block, with its number as tag. They are received in the opposite order. */
static NOINLINE void blocks(void)
{
    enum { BLOCKS = 400 };
    static char text[BLOCKS][100];
    MPI_Request requests[BLOCKS];
    for (int step = 0; step < 5 * STEPS; step++) {
        for (int i = 0; i < BLOCKS; i++)
            if (rank)
                MPI_Recv(text[i], sizeof *text, MPI_CHAR, 0, BLOCKS - 1 - i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            else
                MPI_Isend(text[i], step % 97, MPI_CHAR, 1, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(rank ? 0 : BLOCKS, requests, MPI_STATUSES_IGNORE);
        agree();
    }
}

static MPI_Group group_of(int count, const int *ranks)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    return group;
}

/* Three ranks, on a window that numbers them backwards. In even steps each exchanges with both others, and in odd ones
 * around a ring. Rank 1 alone works. */
static NOINLINE void epochs(void)
{
    MPI_Comm backwards;
    MPI_Win window;
    int *memory, others[] = {(rank + 1) % 3, (rank + 2) % 3};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    MPI_Win_allocate(3 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, backwards, &memory, &window);
    MPI_Group both = group_of(2, others), next = group_of(1, others), previous = group_of(1, others + 1);
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            bottleneck(20);
        MPI_Win_post(step % 2 ? previous : both, 0, window);
        MPI_Win_start(step % 2 ? next : both, 0, window);
        MPI_Put(&rank, 1, MPI_INT, 2 - others[0], rank, 1, MPI_INT, window);
        MPI_Win_complete(window);
        MPI_Win_wait(window);
        chatter(CHATTER / 5);
    }
    MPI_Win_free(&window);
}

static NOINLINE void small_teams(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
        __asm__ volatile("");
    }
}

static NOINLINE void often(void)
{
    small_teams(SMALL_TEAMS * 3 / 4);
    __asm__ volatile("");
}

static NOINLINE void seldom(void)
{
    small_teams(SMALL_TEAMS / 4);
    __asm__ volatile("");
}

static NOINLINE void one_team(void)
{
#pragma omp parallel num_threads(2)
    for (int i = 0; i < SMALL_TEAMS / 2; i++) {
#pragma omp barrier
#pragma omp task
        __asm__ volatile("");
    }
    __asm__ volatile("");
}

static void *helper(void *unused)
{
    chatter(100 * CHATTER);
    return unused;
}

static NOINLINE void threads(void)
{
    pthread_t thread;
    often();
    seldom();
    one_team();
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
    chatter(100 * CHATTER);
}

static void *take_turns(void *done)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int step = 0; step < STEPS / 2; step++) {
        pthread_mutex_lock(&lock);
        bottleneck(10);
        pthread_mutex_unlock(&lock);
        balanced(1);
    }
    sem_post(done);
    return NULL;
}

/* The master waits throughout: in a join, or else at a semaphore. */
static NOINLINE void joins(int uses_semaphore)
{
    pthread_t both[2];
    sem_t done;
    sem_init(&done, 0, 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&both[i], NULL, take_turns, &done);
    puts("started");
    fflush(stdout);
    if (uses_semaphore)
        sem_wait(&done);
    for (int i = 0; i < 2; i++)
        pthread_join(both[i], NULL);
}

static NOINLINE void deadlock(void)
{
    int value;
    puts("stuck");
    fflush(stdout);
    if (rank)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static NOINLINE void broken(void)
{
    static volatile int *volatile nowhere;
    *nowhere = 0; // NOLINT(clang-analyzer-core.NullDereference)
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(scene, "chatter"))
        chatter(atoi(argv[2]) * CHATTER);
    else if (!strcmp(scene, "growing"))
        growing();
    else if (!strcmp(scene, "joins") || !strcmp(scene, "semaphore"))
        joins(!strcmp(scene, "semaphore"));
    else if (!strcmp(scene, "checkpoint"))
        checkpoint();
    else if (!strcmp(scene, "hybrid"))
        hybrid();
    else if (!strcmp(scene, "ahead"))
        ahead();
    else if (!strcmp(scene, "blocks"))
        blocks();
    else if (!strcmp(scene, "epochs"))
        epochs();
    else if (!strcmp(scene, "threads"))
        threads();
    else
        late(!strcmp(scene, "one") && rank ? CHATTER / 100 : CHATTER);
    if (!strcmp(scene, "hang"))
        deadlock();
    if (!strcmp(scene, "crash") && rank == 1)
        broken();
    while (!strcmp(scene, "crash"))
        chatter(CHATTER);
    MPI_Finalize();
}
