/* Three threads with known waits: 0.6 s of imbalance, 0.6 s for a critical section, 0.6 s idle in serial code. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int entries;

static APART void imbalance(void)
{
#pragma omp parallel for schedule(static) num_threads(3)
    for (int i = 0; i < 3; i++)
        usleep(i == 1 ? 310000 : 10000);
    entries++;
}

static APART void contention(void)
{
#pragma omp parallel num_threads(3)
    {
#pragma omp critical(shared)
        {
            usleep(200000);
            entries++;
        }
    }
    entries++;
}

static APART void serial(void)
{
    usleep(300000);
#pragma omp parallel num_threads(3)
#pragma omp atomic
    entries++;
    entries++;
}

int main(void)
{
    imbalance();
    contention();
    serial();
    printf("%d\n", entries);
    return 0;
}
