/* Two threads that only ever work in turn, 1 s in all. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static _Atomic int done;
static pthread_barrier_t barriers[2];

static APART void work(int milliseconds)
{
    usleep(1000 * milliseconds);
    done++;
}

static void *steps(void *works)
{
    for (int i = 0; i < 10; i++) {
        if (works)
            work(100);
        int result = pthread_barrier_wait(&barriers[i % 2]);
        done += result == PTHREAD_BARRIER_SERIAL_THREAD;
    }
    return NULL;
}

static APART void barrier(void)
{
    pthread_t other;
    for (int i = 0; i < 2; i++)
        pthread_barrier_init(&barriers[i], NULL, 2);
    pthread_create(&other, NULL, steps, &other);
    steps(NULL);
    pthread_join(other, NULL);
}

static APART void ordered(void)
{
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 2; round++) {
#pragma omp for ordered schedule(dynamic) nowait
        for (int i = 0; i < 10; i++) {
#pragma omp ordered
            work(50);
        }
#pragma omp barrier
    }
}

/* libgomp keeps the turn until the iteration ends. */
static APART void after_block(void)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 20; i++) {
        if (i % 4) {
#pragma omp ordered
            done++;
        }
        work(50);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
#define SCENE(name) (strcmp(argv[1], #name) ? (void)0 : name())
    SCENE(barrier);
    SCENE(ordered);
    SCENE(after_block);
    printf("%d\n", done);
    return 0;
}
