/* Thread 1 of rank 0 takes 0.4 s longer than all others; rank 1 waits for that in MPI_Barrier. */
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

int main(void)
{
    int provided, rank;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
#pragma omp parallel num_threads(2 + rank)
    usleep(!rank && omp_get_thread_num() ? 410000 : 10000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
