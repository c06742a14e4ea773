/* Each kind of lock is taken 200,000 times by one thread alone. Then, at the same site, that thread holds it for 0.3 s
 * while the other waits; and at last both compete for it. With an argument, there is only a slow critical section. */
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static omp_lock_t lock;
static omp_nest_lock_t nest_lock;
static atomic_int is_held;
static long count;

static APART void hold(void)
{
    is_held = 1;
    usleep(300000);
    is_held = 2; /* no tail call */
}

/* Volatile, so that the compiler makes only one copy of each site. */
#define ROUNDS(name, before, after)                                 \
    static APART void name(volatile int rounds, volatile int holds) \
    {                                                               \
        while (rounds--) {                                          \
            before                                                  \
            {                                                       \
                count++;                                            \
                if (holds)                                          \
                    hold();                                         \
            }                                                       \
            after                                                   \
        }                                                           \
    }

ROUNDS(simple, omp_set_lock(&lock);, omp_unset_lock(&lock);)
ROUNDS(nested, omp_set_nest_lock(&nest_lock); omp_set_nest_lock(&nest_lock); omp_unset_nest_lock(&nest_lock);
       , omp_unset_nest_lock(&nest_lock);)

static APART void unnamed(volatile int rounds, volatile int holds)
{
    while (rounds--) {
#pragma omp critical
        {
            count++;
            if (holds)
                hold();
        }
    }
}

static APART void named(volatile int rounds, volatile int holds)
{
    while (rounds--) {
#pragma omp critical(name)
        {
            count++;
            if (holds)
                hold();
        }
    }
}

static APART void compete(void (*kind)(int, int))
{
    kind(1000, 0);
    is_held = 0; /* no tail call */
}

static APART void rare(void)
{
#pragma omp critical
    usleep(100000);
}

static void slow(void)
{
    for (int i = 0; i < 6000; i++) {
#pragma omp critical
        for (double start = omp_get_wtime(); omp_get_wtime() < start + 40e-6;)
            continue;
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        slow();
        return 0;
    }
    void (*const kinds[])(int, int) = {simple, nested, unnamed, named};
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
    for (int kind = 0; kind < 4; kind++) {
#pragma omp parallel num_threads(2)
        {
            int is_first = omp_get_thread_num() == 0;
            if (is_first)
                kinds[kind](200000, 0);
#pragma omp barrier
            while (!is_first && !is_held)
                usleep(1000);
            kinds[kind](1, is_first);
#pragma omp barrier
            compete(kinds[kind]);
        }
    }
    rare();
    printf("%ld\n", count);
    return 0;
}
