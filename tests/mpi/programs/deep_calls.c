/* Few calls, each on a stack that takes long to unwind. */
#include <mpi.h>

static volatile int size;

#pragma GCC diagnostic ignored "-Wattributes" /* they are GCC's, which builds this */
__attribute__((noinline, noipa)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    for (int i = 0; !depth && i < 4000; i++)
        MPI_Comm_size(MPI_COMM_WORLD, (int *)&size);
    size++; /* no tail call */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    descend(20000);
    return MPI_Finalize();
}
