/* Shares one core with three spinning threads for 0.8 s: in MPI_Finalize, and with an argument also before it. */
#define _GNU_SOURCE 1
#include "scenes.h"

#include <pthread.h>
#include <sched.h>

static void *spin(void *unused)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) * 1e-9 < 0.8);
    return unused;
}

static int crowd(MPI_Comm comm, int key, void *attribute, void *state)
{
    (void)comm, (void)key, (void)attribute, (void)state;
    pthread_t others[3];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_setaffinity(0, sizeof one, &one));
    for (int i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, spin, NULL);
    spin(NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    int key;
    MPI_Init(&argc, &argv);
    if (argc > 1)
        crowd(WORLD, 0, NULL, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, crowd, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
