/* Computes three times as long in one function as in the other. */
#include <mpi.h>

static volatile double sink;

static void __attribute__((noinline)) heavy(int work)
{
    for (int i = 0; i < 3 * work; i++)
        sink = sink * 0.5 + 1;
}

static void __attribute__((noinline)) light(int work)
{
    for (int i = 0; i < work; i++)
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
        /* A rank loses its core mostly in meet. With rounds of one length, its next sample would have a fixed place. */
        int work = 20000 + i * 61803 % 160000;
        heavy(work);
        light(work);
        meet();
    }
    MPI_Finalize();
}
