/* Faults in programs with threads, each with its fix. */
#include "harness.h"

#include <omp.h>
#include <pthread.h>

enum { STEPS = 6, THREADS = 4 };

WORK(interior)
WORK(boundary)
WORK(pack)
WORK(update_table)
WORK(leaf)

NAMED void exchange(int bytes)
{
    static char from[1 << 25], to[1 << 25];
    if (!to[0] && bytes > 8)
        memset(to, 1, sizeof to);
    MPI_Sendrecv(to, bytes, MPI_CHAR, !rank, 0, from, bytes, MPI_CHAR, !rank, 0, WORLD, IGNORE);
}

/* The master packs while its workers idle. */
NAMED void serialpack(void)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(THREADS)
        {
            interior(120);
            if (fixed)
                pack(50);
        }
        if (!fixed)
            pack(200);
        exchange(8);
    }
}

/* The master exchanges 32 MiB between parallel regions. */
NAMED void masteronly(void)
{
    for (int step = 0; step < 80; step++) {
        if (!fixed)
            exchange(1 << 25);
#pragma omp parallel num_threads(THREADS)
        {
            if (fixed && omp_get_thread_num() == 0)
                exchange(1 << 25);
#pragma omp for schedule(dynamic)
            for (int tile = 0; tile < 24; tile++)
                interior(2);
        }
    }
}

/* Half the work is in a critical section. */
NAMED void critical(void)
{
#pragma omp parallel num_threads(THREADS)
    for (int step = 0; step < STEPS; step++) {
        interior(70);
        if (fixed) {
            update_table(70);
        } else {
#pragma omp critical
            update_table(70);
        }
    }
}

static void *update_in_thread(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int step = 0; step < STEPS; step++) {
        pthread_mutex_lock(&mutex);
        update_table(fixed ? 0 : 60);
        pthread_mutex_unlock(&mutex);
        interior(fixed ? 80 : 20);
    }
    return unused;
}

/* Most of the work is done under a mutex. */
NAMED void mutex(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, update_in_thread, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The one long task starts last; libgomp works from both ends. */
NAMED void bigtask(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    for (int step = 0; step < 2; step++) {
        for (int i = 0; i < 25; i++) {
            bool is_big = i == (fixed ? 0 : 17);
#pragma omp task
            leaf(is_big ? 640 : 80);
        }
#pragma omp taskwait
    }
}

/* Later rows are longer, and the schedule is static. */
NAMED void triangle(void)
{
    omp_set_schedule(omp_sched_static, fixed);
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for schedule(runtime) num_threads(THREADS)
        for (int row = 0; row < 40; row++)
            interior(3 * row);
    }
}

/* A barrier stands between two independent loops of opposite shapes. */
NAMED void nowait(void)
{
#pragma omp parallel num_threads(THREADS)
    for (int step = 0; step < STEPS; step++) {
        boundary(50 * omp_get_thread_num());
        if (!fixed) {
#pragma omp barrier
        }
        interior(50 * (THREADS - omp_get_thread_num()));
#pragma omp barrier
    }
}

int main(int argc, char **argv)
{
#define FAULT(name) \
    {               \
#name, name \
    }
    static const struct fault faults[] = {FAULT(serialpack), FAULT(masteronly), FAULT(critical), FAULT(mutex),
                                          FAULT(bigtask),    FAULT(triangle),   FAULT(nowait),   {0}};
    return run_case(argc, argv, faults);
}
