/* What the test programs share. A scene is a function that shows in the call tree and that all ranks start together. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SCENE __attribute__((noinline)) void
#define WORLD MPI_COMM_WORLD
#define CHECK(condition) \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), fflush(stdout), (void)MPI_Abort(WORLD, 3)))
#define PLAY(scene) (PMPI_Barrier(WORLD), scene())

static int rank, size;

static inline void doze(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left))
        continue;
}

static inline void learn_place(void)
{
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}
