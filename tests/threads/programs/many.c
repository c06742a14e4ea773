/* More threads, locks and atomics than are worth recording one by one. The argument chooses. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static APART void *job(void *argument)
{
    usleep(1000);
    return argument;
}

static void threads(void)
{
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, job, NULL);
        pthread_join(thread, NULL);
        usleep(10000);
    }
}

static APART void *spin(void *argument)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return argument;
}

/* One thread computes for 0.1 s; then, one after another, a thousand sleep for over a second in all. */
static void successors(void)
{
    for (int i = 0; i <= 1000; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, i ? job : spin, NULL);
        pthread_join(thread, NULL);
    }
}

static APART void hold(omp_lock_t *lock)
{
    omp_set_lock(lock);
    usleep(400000);
    omp_unset_lock(lock);
}

/* Each thread takes its own lock a million times; then one waits 0.4 s for the other. */
static void locks(void)
{
    omp_lock_t locks[3];
    long count = 0;
    for (int i = 0; i < 3; i++)
        omp_init_lock(&locks[i]);
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < 1000000; i++) {
            omp_set_lock(&locks[omp_get_thread_num()]);
#pragma omp atomic
            count++;
            omp_unset_lock(&locks[omp_get_thread_num()]);
        }
#pragma omp barrier
        hold(&locks[2]);
    }
    printf("%ld\n", count);
}

/* One thread takes a free lock a million times while the other waits for a different one. */
static void two_locks(void)
{
    omp_lock_t held, unwanted;
    omp_init_lock(&held);
    omp_init_lock(&unwanted);
#pragma omp parallel num_threads(2)
    {
        if (!omp_get_thread_num())
            omp_set_lock(&held);
#pragma omp barrier
        if (omp_get_thread_num())
            omp_set_lock(&held);
        else
            for (int i = 0; i < 1000000; i++) {
                omp_set_lock(&unwanted);
                omp_unset_lock(&unwanted);
            }
        omp_unset_lock(&held);
    }
}

int main(int count, char **arguments)
{
    if (count > 1 && !strcmp(arguments[1], "threads"))
        threads();
    else if (count > 1 && !strcmp(arguments[1], "successors"))
        successors();
    else if (count > 1 && !strcmp(arguments[1], "two_locks"))
        two_locks();
    else
        locks();
    return 0;
}
