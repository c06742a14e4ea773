/* Times the calls of one rank that sends to itself and, beside them, one timestamp read. No partner can hold it up,
 * and the fastest of many batches counts, so a single read can be told. */
#include <mpi.h>
#include <stdio.h>
#include <x86intrin.h>

enum { BATCHES = 300, ROUNDS = 1000, CALLS_PER_ROUND = 3 };

static double least(double a, double b)
{
    return a < b ? a : b;
}

int main(int argc, char **argv)
{
    double calls = 1, stamps = 1;
    long sum = 0, received;
    MPI_Init(&argc, &argv);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < ROUNDS; i++) {
            MPI_Request request;
            MPI_Irecv(&received, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Send(&sum, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        double middle = MPI_Wtime();
        for (int i = 0; i < ROUNDS; i++)
            sum ^= (long)__rdtsc();
        calls = least(calls, middle - start);
        stamps = least(stamps, MPI_Wtime() - middle);
    }
    printf("ns_per_call %.2f ns_per_stamp %.2f\n", calls * 1e9 / ROUNDS / CALLS_PER_ROUND, stamps * 1e9 / ROUNDS);
    return MPI_Finalize();
}
