/* callbacks [enqueue]: each kernel has a callback, which the runtime calls on a thread of its own.
 * callbacks late: a fill that ends over two seconds after its launch. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static cl_command_queue queue;
static cl_mem buffer;
static atomic_int calls;

static void CL_CALLBACK when_done(cl_event event, cl_int status, void *enqueues)
{
    (void)event, (void)status;
    if (enqueues)
        clEnqueueFillBuffer(queue, buffer, &(int){0}, 4, 8, 4, 0, NULL, NULL);
    calls++;
}

static int fill_late(cl_context context)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    clEnqueueFillBuffer(queue, buffer, &(int){0}, 4, 8, 4, 1, &gate, NULL);
    usleep(2100000);
    clSetUserEventStatus(gate, CL_COMPLETE);
    return clFinish(queue) != CL_SUCCESS;
}

int main(int argc, char **argv)
{
    enum { KERNELS = 8 };
    const char *source = "kernel void spin(global uint *a) "
                         "{ uint x = a[0]; for (int i = 0; i < 30000000; i++) x = x * x + 3; a[1] = x; }";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    if (argc > 1 && !strcmp(argv[1], "late"))
        return fill_late(context);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "spin", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    for (int i = 0; i < KERNELS; i++) {
        cl_event event;
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, &event);
        clSetEventCallback(event, CL_COMPLETE, when_done, argc > 1 ? argv[1] : NULL);
        clFinish(queue);
        clReleaseEvent(event);
    }
    while (calls < KERNELS)
        usleep(1000);
    return clFinish(queue) != CL_SUCCESS;
}
