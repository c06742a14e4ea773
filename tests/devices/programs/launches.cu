/* The ways in which nvcc's code and CUDA's headers come between a program's line and the runtime. */
#include <nvtx3/nvToolsExt.h>

#define APART __attribute__((noinline))

__global__ void run_kernel(float *)
{
}
static __global__ void internal(float *)
{
}
extern "C" __global__ void unmangled(float *)
{
}
namespace grid
{
template <typename T> __global__ void generic(T *)
{
}
} // namespace grid

namespace elsewhere
{
__global__ void run(float *);
}

APART void run(float *field)
{
    run_kernel<<<1, 1>>>(field);     // launch
    run_kernel<<<2, 1>>>(field);     // launch
    internal<<<1, 1>>>(field);       // launch
    unmangled<<<1, 1>>>(field);      // launch
    grid::generic<<<1, 1>>>(field);  // launch
    elsewhere::run<<<1, 1>>>(field); // launch
    __asm__ volatile("");
}

int main()
{
    float *field = nullptr;
    cudaMalloc(&field, sizeof *field); // allocation
    nvtxRangePushA("step");            // range
    run(field);
    nvtxRangePop();
    return 0;
}
