/* Times a lock and a critical section that no other thread wants, and a timestamp read. Prints the fastest batch of
 * each, which no other process has disturbed. */
#include <omp.h>
#include <stdio.h>
#include <x86intrin.h>

enum { BATCH = 10000, BATCHES = 100, WAYS = 3 };

static omp_lock_t lock;
static volatile int sink;

static void locks(void)
{
    for (int i = 0; i < BATCH; i++) {
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
}

static void criticals(void)
{
    for (int i = 0; i < BATCH; i++) {
#pragma omp critical
        sink = i;
    }
}

static void stamps(void)
{
    for (int i = 0; i < BATCH; i++)
        __rdtsc();
}

int main(void)
{
    void (*const ways[WAYS])(void) = {locks, criticals, stamps};
    double fastest[WAYS] = {1e9, 1e9, 1e9};
    omp_init_lock(&lock);
    for (int batch = 0; batch < BATCHES * WAYS; batch++) {
        double start = omp_get_wtime();
        ways[batch % WAYS]();
        double ns = (omp_get_wtime() - start) * 1e9 / BATCH;
        if (ns < fastest[batch % WAYS])
            fastest[batch % WAYS] = ns;
    }
    printf("ns_lock %.2f ns_critical %.2f ns_stamp %.2f\n", fastest[0], fastest[1], fastest[2]);
    return 0;
}
