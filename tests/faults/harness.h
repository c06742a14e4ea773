/* harness.h - modelled work, and the command line "CASE [fixed]" of the programs with known faults. */
#define SPIN_NS 0 /* ranks outnumber cores, and must stay off the run queue */
#include "../napping.h"

#include <errno.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define NAMED static __attribute__((noinline, used)) /* keeps its name in a report */
#define INLINE static inline __attribute__((always_inline, no_instrument_function))
#define WORK(name)             \
    NAMED void name(double ms) \
    {                          \
        work(ms);              \
    }

struct fault {
    const char *name;
    void (*run)(void);
};

static int rank, size, in, out;
static bool fixed;

/* Work needs no core, so that 8 ranks fit on 2. */
INLINE void work(double ms)
{
    struct timespec left = {(time_t)(ms / 1000), (long)(ms * 1e6) % 1000000000};
    while (ms > 0 && nanosleep(&left, &left) && errno == EINTR)
        continue;
}

INLINE void sum(MPI_Comm comm)
{
    double x = 1;
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, comm);
}

/* The list ends with a fault that has no name. */
INLINE int run_case(int argc, char **argv, const struct fault *fault)
{
    while (fault->name && (argc < 2 || strcmp(fault->name, argv[1]) != 0))
        fault++;
    if (!fault->name)
        return 2;
    fixed = argc > 2;
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    fault->run();
    MPI_Barrier(WORLD);
    if (!rank)
        printf("elapsed %.3f\n", MPI_Wtime() - start);
    return MPI_Finalize();
}
