/* A POSIX thread, and a team within a team. */
#include <omp.h>
#include <pthread.h>

static volatile _Thread_local int sink;

static void __attribute__((noinline)) leaf(void)
{
    sink++;
}

static void __attribute__((noinline)) inner(void)
{
#pragma omp parallel num_threads(2)
    leaf();
}

static void *alone(void *unused)
{
    leaf();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, alone, NULL);
    pthread_join(thread, NULL);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    inner();
}
