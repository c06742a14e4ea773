/* Imbalances whose place is no function with hooks of its own. */
#include "burn.h"

#include <mpi.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void dynamics(void)
{
    BURN(0.1);
}

static inline __attribute__((always_inline)) void chemistry(int rank)
{
    BURN(0.2 * rank);
}

NOINLINE void big(int rank)
{
    BURN(0.3);                /* hottest */
    BURN(rank ? 0.25 : 0.05); /* uneven */
}

NOINLINE void cell(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        continue;
}

/* Short enough on rank 0 to be throttled, and not on rank 1. */
static inline __attribute__((always_inline)) void sweep(int rank)
{
    for (double end = now() + (rank ? 0.3 : 0.2); now() < end;)
        cell(rank ? 20e-6 : 0.5e-6);
}

NOINLINE void parse_input(void)
{
    BURN(1.5);
}

int main(int argc, char **argv)
{
    int rank;
    if (!strcmp(argv[1], "early"))
        parse_input();
    int status;
    if (argc > 2 && fork())
        return wait(&status) < 0 || status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 5; step++) {
        if (!strcmp(argv[1], "inlined")) {
            dynamics();
            chemistry(rank);
        } else if (!strcmp(argv[1], "lines")) {
            big(rank);
        } else if (!strcmp(argv[1], "throttled")) {
            sweep(rank);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
