/* Computes three parts in heavy() to one in light(), with an MPI call after each round. Usage: split ROUNDS WORK. */
#include <mpi.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
static volatile double sink;

#define SPIN(steps)                    \
    double x = sink;                   \
    for (long i = 0; i < (steps); i++) \
        x = x * 0.999 + 1;             \
    sink = x

KEEP static void heavy(long work)
{
    SPIN(3 * work);
}

KEEP static void light(long work)
{
    SPIN(work);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* first */
    MPI_Barrier(MPI_COMM_WORLD); /* second */
}

KEEP static void step(long work)
{
    heavy(work);
    light(work);
    inlined();
    sink = 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
        step(strtol(argv[2], NULL, 10));
    MPI_Finalize();
    return 0;
}
