/* Runs that are long, paused, threaded, shared with MPI, or end badly. The first argument says which. */
#include <mpi.h>
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long flag, counter, sync_array[SHMEM_SYNC_SIZE];
static int me, pes;

static void stand_still(void)
{
    for (;;)
        pause();
}

static void with_mpi(void)
{
    int total;
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    shmem_long_p(&flag, me + 1, (me + 1) % pes);
    shmem_barrier_all();
    shmem_broadcast64(&counter, &flag, 1, 0, 0, 0, pes, sync_array);
    MPI_Allreduce(&(int){(int)flag}, &total, 1, MPI_INT, MPI_SUM, copy);
    printf("total %d\n", total);
}

static void steps(int count)
{
    for (int step = 1; step <= count; step++) {
        shmem_long_p(&flag, step, (me + 1) % pes);
        shmem_quiet();
        shmem_long_wait_until(&flag, SHMEM_CMP_GE, step);
        if (step % 16 == 0)
            usleep(100);
        shmem_barrier_all();
    }
}

static void pause_one(void)
{
    if (me == 1)
        MPI_Pcontrol(0);
    steps(3);
    MPI_Pcontrol(1);
    shmem_long_p(&counter, 1, me);
    shmem_barrier_all();
}

static void allocate(void)
{
    void *too_large = shmem_malloc((size_t)1 << 40), *object = shmem_realloc(shmem_align(64, 8), 800);
    printf("null %d %d\n", !too_large, !object);
    shmem_free(object);
}

static void *add(void *unused)
{
    for (int i = 0; i < 100; i++)
        shmem_long_atomic_inc(&counter, 0);
    shmem_quiet();
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, add, NULL);
    add(NULL);
    pthread_join(thread, NULL);
    shmem_barrier_all();
    if (!me)
        printf("counter %ld\n", counter);
}

/* A lock in static data needs progress on its home PE, which does not make any while it polls. */
static void poll_lock(void)
{
    long *lock = shmem_calloc(1, sizeof *lock);
    if (!me)
        shmem_set_lock(lock);
    shmem_barrier_all();
    if (!me)
        usleep(200000);
    while (me && shmem_test_lock(lock))
        ;
    shmem_clear_lock(lock);
}

/* PE 0 ends the run after a while, as a batch system would. */
static void fail(const char *how)
{
    shmem_barrier_all();
    if (!me && strcmp(how, "crash") != 0)
        alarm(1);
    if (!strcmp(how, "deadlock")) {
        if (me)
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        shmem_barrier_all();
    } else if (!strcmp(how, "polling")) {
        while (me && !shmem_long_test(&flag, SHMEM_CMP_EQ, 1))
            ;
        stand_still();
    } else if (!strcmp(how, "absent")) {
        if (me != 2)
            shmem_barrier(me ? 1 : 0, me ? 0 : 1, 2, sync_array);
        stand_still();
    } else {
        if (!me) {
            usleep(300000);
            raise(SIGKILL);
        }
        shmem_barrier_all();
    }
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    int provided;
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        sync_array[i] = SHMEM_SYNC_VALUE;
    if (!strcmp(how, "mpi_first"))
        MPI_Init(&argc, &argv);
    shmem_init_thread(strcmp(how, "threads") ? SHMEM_THREAD_SINGLE : SHMEM_THREAD_MULTIPLE, &provided);
    me = shmem_my_pe();
    pes = shmem_n_pes();
    if (strstr(how, "_first"))
        with_mpi();
    else if (!strcmp(how, "steps"))
        steps((int)strtol(argv[2], NULL, 10));
    else if (!strcmp(how, "allocate"))
        allocate();
    else if (!strcmp(how, "pause"))
        pause_one();
    else if (!strcmp(how, "threads"))
        threads();
    else if (!strcmp(how, "poll_lock"))
        poll_lock();
    else if (!strcmp(how, "global_exit") && me == 1)
        shmem_global_exit(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 7);
    else if (!strcmp(how, "global_exit"))
        stand_still();
    else
        fail(how);
    shmem_finalize();
    return 0;
}
