/* Makes the calls that GCC makes after version 16. In each function, one of two threads waits 0.3 s. */
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

void GOMP_barrier_ext(int kind);
bool GOMP_barrier_cancel_ext(int kind);
bool GOMP_single_start_with_end(void);
void GOMP_reduction_start(void);
void GOMP_reduction_end(void);
enum { IMPLICIT = 1, EXPLICIT = 2 };

static int count;

static void directive(void)
{
    usleep(300000 * omp_get_thread_num());
    GOMP_barrier_ext(EXPLICIT);
}

static void cancellable(void)
{
    usleep(300000 * omp_get_thread_num());
    if (GOMP_barrier_cancel_ext(EXPLICIT))
        puts("cancelled");
}

static void single(void)
{
    if (GOMP_single_start_with_end()) {
        usleep(300000);
        count += 10;
    }
    GOMP_barrier_ext(IMPLICIT);
}

static void reduction(void)
{
    GOMP_reduction_start();
    usleep(300000);
    count++;
    GOMP_reduction_end();
}

int main(void)
{
#pragma omp parallel num_threads(2)
    {
        directive();
        cancellable();
        single();
        reduction();
    }
    printf("%d\n", count);
    return 0;
}
