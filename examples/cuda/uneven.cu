/* A kernel that is uneven across ranks. In each of 20 steps, `relax` takes 60 ms on the last rank and 20 ms on the
 * others. So the last rank waits 1.2 s for its GPU, and the others 0.4 s for theirs and 0.8 s for the last rank.
 *
 *     make && scan mpirun -np 2 ./uneven
 *
 * `./uneven even` gives all ranks the mean. */
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

enum { STEPS = 20, SHORT_MS = 20, LONG_MS = 60 };

/* By the GPU's own clock, so that it takes as long on any GPU. */
__global__ void relax(unsigned long long nanoseconds, double *residual)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
    *residual = 1;
}

static void check(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "uneven: %s\n", cudaGetErrorString(error));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
    int rank, ranks, devices;
    double *on_device, residual, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    check(cudaGetDeviceCount(&devices));
    check(cudaSetDevice(rank % devices));
    check(cudaMalloc(&on_device, sizeof residual));
    double ms = argc > 1 ? SHORT_MS + (double)(LONG_MS - SHORT_MS) / ranks : rank == ranks - 1 ? LONG_MS : SHORT_MS;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        relax<<<1, 1>>>((unsigned long long)(ms * 1e6), on_device);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
        check(cudaMemcpy(&residual, on_device, sizeof residual, cudaMemcpyDeviceToHost));
        MPI_Allreduce(&residual, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        nvtxRangePop();
    }
    check(cudaFree(on_device));
    if (rank == 0)
        printf("residual %g\n", total);
    MPI_Finalize();
    return 0;
}
