/* Drives the recorder from many threads at once: teams, tasks, many locks, hooked functions, pauses and spills. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

void POMP2_Off(void);
void POMP2_On(void);

enum { DRIVERS = 2, ROUNDS = 30, REPEATS = 150, MUTEXES = 3000 };

static pthread_mutex_t mutexes[MUTEXES];
static int counts[MUTEXES], entries;
static atomic_int tasks;

static __attribute__((noinline)) void count_all(void)
{
    for (int i = 0; i < MUTEXES; i++) {
        pthread_mutex_lock(&mutexes[i]);
        counts[i]++;
        pthread_mutex_unlock(&mutexes[i]);
    }
}

static void repeat_a_team(void)
{
    for (int i = 0; i < REPEATS; i++) {
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
        }
    }
}

static void *drive(void *pauses)
{
    for (int round = 0; round < ROUNDS; round++) {
        count_all();
        repeat_a_team();
#pragma omp parallel num_threads(2 + round % 2)
        {
#pragma omp task firstprivate(round)
            tasks += round > 0;
#pragma omp barrier
#pragma omp parallel num_threads(2)
#pragma omp critical
            entries++;
        }
        if (pauses && round % 10 == 5)
            POMP2_Off();
        if (pauses && round % 10 == 6)
            POMP2_On();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[DRIVERS];
    for (int i = 0; i < DRIVERS; i++)
        pthread_create(&threads[i], NULL, drive, i ? NULL : threads);
    for (int i = 0; i < DRIVERS; i++)
        pthread_join(threads[i], NULL);
    printf("%d %d %d\n", counts[MUTEXES - 1], entries, tasks);
    return 0;
}
