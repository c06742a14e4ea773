/* repeats STEPS [vary | pause | kill | spin | rare]: short teams in quick succession, which are recorded in short
 * forms. Prints how many teams each thread was part of, by its own count. */
#include <epik_user.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4, PHASE = 50 };

static long visits[MOST_THREADS];
static volatile int sink;

static __attribute__((noinline)) void leaf(void)
{
    sink = 1;
}

static __attribute__((noinline)) void step(int weight, int is_parallel)
{
#pragma omp parallel if (is_parallel)
    {
        visits[omp_get_thread_num()] += weight;
#pragma omp barrier
#pragma omp barrier
    }
}

/* The body's data now lies elsewhere. */
static __attribute__((noinline)) void deeper_step(void)
{
    step(1, 1);
    leaf();
}

static void spin(void)
{
    for (double start = omp_get_wtime(); omp_get_wtime() < start + 2e-6;)
        ;
}

static void spinning_step(void)
{
    spin();
#pragma omp parallel
    {
        spin();
#pragma omp barrier
        spin();
    }
}

static void many_teams_of_one(void)
{
    for (int i = 0; i < 1 << 16; i++) {
#pragma omp parallel num_threads(1)
        sink = 1;
    }
}

/* libgomp would shrink a dynamic team to one thread on a busy machine. */
__attribute__((no_instrument_function)) int getloadavg(double *loads, int count)
{
    memset(loads, 0, (size_t)count * sizeof *loads);
    return count;
}

static void vary(long phase)
{
    omp_set_num_threads((int[]){2, 3, 2, 1, 4}[phase % 5]);
    omp_set_dynamic(phase % 7 == 6);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    int varies = !strcmp(mode, "vary"), pauses = !strcmp(mode, "pause"), is_paused = 0;
    for (long i = 0, steps = atol(argv[1]); i < steps; i++) {
        if (varies && i % PHASE == 0)
            vary(i / PHASE);
        if (pauses && i % PHASE == 20) {
            EPIK_PAUSE_START();
            is_paused = 1;
        }
        if (pauses && i % PHASE == 23) {
            EPIK_PAUSE_END();
            is_paused = 0;
        }
        if (!strcmp(mode, "rare") && i == steps / 2)
            many_teams_of_one();
        if (!strcmp(mode, "spin"))
            spinning_step();
        else if (varies && i % 11 == 0)
            deeper_step();
        else
            step(!is_paused, !varies || i % 13);
    }
    printf("%ld %ld %ld %ld\n", visits[0], visits[1], visits[2], visits[3]);
    if (!strcmp(mode, "kill")) {
        fflush(stdout);
        raise(SIGKILL);
    }
    return 0;
}
