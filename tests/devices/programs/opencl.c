/* opencl CASE: one use of OpenCL for each test of the layer. The kernels `spin` and `other` take as long as they are
 * told to. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef WITH_PAUSES
#include <epik_user.h>
#endif

#define CHECK(call) ((call) == CL_SUCCESS ? (void)0 : (printf("failed: %s\n", #call), exit(2)))
#define APART __attribute__((noinline))
enum { LONG = 30000000, SIZE = 4096 };

static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_mem buffer, second;
static int data[SIZE];

static void set_up(void)
{
    const char *source = "#define K(name) kernel void name(global uint *a, int n) "
                         "{ uint x = a[0]; for (int i = 0; i < n || n < 0; i++) { x = x * x + 3; "
                         "if (n < 0) atomic_inc(a + 2); } a[1] = x; }\nK(spin) K(other)";
    cl_platform_id platforms[8];
    cl_uint count = 0;
    CHECK(clGetPlatformIDs(8, platforms, &count));
    while (count-- && clGetDeviceIDs(platforms[count], CL_DEVICE_TYPE_CPU, 1, &device, NULL) != CL_SUCCESS)
        continue;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    second = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
}

static cl_command_queue new_queue(cl_command_queue_properties properties)
{
    return clCreateCommandQueue(context, device, properties, NULL);
}

static APART void launch(cl_command_queue queue, const char *name, int rounds, cl_event *after, cl_event *event)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), strcmp(name, "spin") ? &second : &buffer);
    clSetKernelArg(kernel, 1, sizeof rounds, &rounds);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, after != NULL, after, event));
    clReleaseKernel(kernel);
}

static cl_ulong time_of(cl_event event, cl_profiling_info name)
{
    cl_ulong time;
    CHECK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
    return time;
}

static APART void plain(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_event event;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1024, data, 0, NULL, NULL));
    launch(queue, "spin", LONG, NULL, &event);
    CHECK(clFinish(queue));
    CHECK(clFinish(queue));
    CHECK(clEnqueueFillBuffer(queue, second, data, 4, 0, 64, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, buffer, second, 0, 0, 128, 0, NULL, NULL));
    void *mapped = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_READ, 0, 256, 0, NULL, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, second, mapped, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 512, data, 0, NULL, NULL));
    printf("%llu\n",
           (unsigned long long)(time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START)));
}

static void dependences(void)
{
    cl_command_queue first = new_queue(0), next = new_queue(0), third = new_queue(0);
    cl_event event, marker;
    launch(first, "spin", LONG, NULL, &event);
    launch(next, "other", 1, &event, NULL);
    CHECK(clEnqueueMarker(next, &marker));
    CHECK(clEnqueueBarrierWithWaitList(third, 1, &marker, NULL));
    CHECK(clEnqueueFillBuffer(third, second, data, 4, 0, 64, 0, NULL, NULL));
    CHECK(clWaitForEvents(1, &marker));
    CHECK(clFinish(third));
}

static void out_of_order(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int round = 0; round < 2; round++) {
        launch(queue, "spin", 3 * LONG, NULL, NULL);
        launch(queue, "other", 3 * LONG, NULL, NULL);
        if (round)
            break;
        CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
}

static void *work(void *shared)
{
    for (int i = 0; i < 200; i++) {
        cl_command_queue queue = i % 2 ? shared : new_queue(0);
        launch(queue, "spin", 1000, NULL, NULL);
        CHECK(clFinish(queue));
        if (queue != shared)
            clReleaseCommandQueue(queue);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t handles[3];
    cl_command_queue shared = new_queue(0);
    for (int i = 0; i < 3; i++)
        pthread_create(&handles[i], NULL, work, shared);
    for (int i = 0; i < 3; i++)
        pthread_join(handles[i], NULL);
}

static int is_done(cl_event event)
{
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status == CL_COMPLETE;
}

static void compute(void)
{
    for (volatile int i = 0; i < 3000000; i++)
        continue;
}

/* Spins, sleeps and computes between the polls for three kernels. */
static void polls(void)
{
    cl_command_queue queue = new_queue(0);
    for (int way = 0; way < 3; way++) {
        cl_event event;
        launch(queue, "spin", 4 * LONG, NULL, &event);
        clFlush(queue);
        while (!is_done(event))
            if (way == 1)
                usleep(1000);
            else if (way == 2)
                compute();
        for (int again = 0; again < 100; again++)
            is_done(event);
    }
}

static void show_queue(cl_command_queue queue)
{
    cl_queue_properties properties = 0, list[8] = {0};
    size_t size = 0;
    cl_event event;
    cl_ulong time;
    cl_uint references;
    cl_int error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    printf("properties %d %llu\n", error, (unsigned long long)properties);
    error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("list %d %zu %llu %llu\n", error, size, (unsigned long long)list[0], (unsigned long long)list[1]);
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, "spin", 1, &gate, &event);
    clRetainEvent(event);
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf("references %u\n", references);
    clReleaseEvent(event);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(clFinish(queue));
    clReleaseCommandQueue(queue);
    printf("profiling %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
}

/* All that it prints must be the same without the layer. */
static void appearance(void)
{
    cl_queue_properties lists[][3] = {{0},
                                      {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
                                      {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
    show_queue(new_queue(0));
    show_queue(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int i = 0; i < 3; i++)
        show_queue(clCreateCommandQueueWithProperties(context, device, lists[i], NULL));
    cl_command_queue queue = new_queue(0);
    cl_event untouched = (cl_event)data;
    cl_int error = 0;
    printf("%d\n", !clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){77, 1, 0}, &error));
    printf("%d %d\n", error,
           clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 2 * sizeof data, data, 0, NULL, &untouched));
    printf("%d %d\n", untouched == (cl_event)data, clEnqueueMarker(queue, NULL));
    printf("%d\n", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, data, 1, NULL, NULL));
    printf("%d %d\n", clWaitForEvents(0, NULL), clFinish(NULL));
    printf("%d\n", !clEnqueueMapBuffer(queue, NULL, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &error));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 8, data, 0, NULL, NULL));
    printf("%d, result %d\n", error, data[1]);
}

/* The first kernel ends while the host makes no call, and the second never does. */
static void end_badly(const char *how)
{
    cl_command_queue queue = new_queue(0);
    volatile int *result = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_READ, 0, 16, 0, NULL, NULL, NULL);
    launch(queue, "spin", LONG, NULL, NULL);
    launch(queue, "other", -1, NULL, NULL);
    clFlush(queue);
    while (!result[2])
        usleep(1000);
    usleep(300000);
    if (!strcmp(how, "crash"))
        abort();
    if (!strcmp(how, "exit"))
        exit(0);
    alarm(1);
    clFinish(queue);
}

static void many(int steps)
{
    cl_command_queue queue = new_queue(0), copies = new_queue(0);
    for (int step = 0; step < steps; step++) {
        cl_event event;
        launch(queue, "spin", 10, NULL, NULL);
        launch(queue, "other", 10, NULL, &event);
        CHECK(clEnqueueReadBuffer(copies, second, CL_TRUE, 0, 8, data, 1, &event, NULL));
        clReleaseEvent(event);
    }
}

#ifdef WITH_PAUSES
static void pauses(void)
{
    cl_command_queue queue = new_queue(0);
    cl_event event;
    launch(queue, "spin", LONG, NULL, NULL);
    EPIK_PAUSE_START();
    launch(queue, "other", 1, NULL, &event);
    CHECK(clFinish(queue));
    EPIK_PAUSE_END();
    launch(queue, "spin", 1, &event, NULL);
    CHECK(clFinish(queue));
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"plain", plain},   {"dependences", dependences}, {"out_of_order", out_of_order}, {"threads", threads},
        {"polls", polls},   {"appearance", appearance},
#ifdef WITH_PAUSES
        {"pauses", pauses},
#endif
    };
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    if (argc < 2)
        return 0;
    set_up();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            cases[i].run();
    if (!strcmp(argv[1], "many"))
        many(atoi(argv[2]));
    if (!strcmp(argv[1], "end"))
        end_badly(argv[2]);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
