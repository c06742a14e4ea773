/* launches COUNT BATCH: the time of an OpenCL launch of an empty kernel, with a clFinish after each batch. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    const char *source = "kernel void empty(void) {}";
    cl_platform_id platform;
    cl_device_id device;
    if (argc < 3 || clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);
    long count = strtol(argv[1], NULL, 10), batch = strtol(argv[2], NULL, 10);
    double start = 0;
    for (long i = 0; i <= count; i++) { /* the first compiles the kernel */
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL) != CL_SUCCESS)
            return 1;
        if (i % batch == 0)
            clFinish(queue);
        start = i ? start : now_ns();
    }
    printf("ns each: %.1f\n", (now_ns() - start) / (double)count);
    return 0;
}
