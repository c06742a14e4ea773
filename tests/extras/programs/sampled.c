/* Computes three times as long in one function as in the other. */
#include <mpi.h>

static volatile double sink;

static void __attribute__((noinline)) heavy(void)
{
    for (int i = 0; i < 300000; i++)
        sink = sink * 0.5 + 1;
}

static void __attribute__((noinline)) light(void)
{
    for (int i = 0; i < 100000; i++)
        sink = sink * 0.5 + 2;
}

static void __attribute__((noinline)) meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    sink = 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 1200; i++) {
        heavy();
        light();
        meet();
    }
    MPI_Finalize();
}
