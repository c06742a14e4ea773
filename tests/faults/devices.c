/* Faults in the use of a device, each with its fix: devices CASE [fixed]. The kernels only sleep. */
#define CL_TARGET_OPENCL_VERSION 120
#include "../napping.h"

#include <CL/cl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { STEPS = 20, TINY_LAUNCHES = 1000, BUFFER_BYTES = 64 << 20 };

/* A kernel cannot call the C library, so it calls the system. */
static const char *source =
    "static void nap(long ms) {\n"
    "    long time[2] = {0, ms * 1000000}, result = -4;\n"
    "    while (ms && result == -4)\n" /* EINTR */
    "#ifdef __x86_64__\n"
    "        __asm__ volatile(\"syscall\" : \"=a\"(result) : \"0\"(35L), \"D\"(time), \"S\"(time)\n"
    "                         : \"rcx\", \"r11\", \"memory\");\n"
    "#else\n"
    "        __asm__ volatile(\"mov x0, %1; mov x1, %1; mov x8, 101; svc 0; mov %0, x0\" : \"=r\"(result) : "
    "\"r\"(time)\n"
    "                         : \"x0\", \"x1\", \"x8\", \"memory\");\n"
    "#endif\n"
    "}\n"
    "kernel void advect(int ms) { nap(ms); }\n"
    "kernel void collide(int ms) { nap(ms); }\n";

static cl_command_queue queue, copy_queue;
static cl_kernel advect, collide;
static cl_mem buffer;
static char *data;
static int rank, calls, pace = 1; /* many calls in short steps make a run that is thinned */
static bool fixed;

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static APART void launch(cl_kernel kernel, int ms)
{
    check(clSetKernelArg(kernel, 0, sizeof ms, &ms));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL));
}

static APART void prepare(int ms)
{
    usleep(1000 * ms);
}

static APART void agree(void)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static APART void count_call(void)
{
    __asm__ volatile("");
}

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* The longer kernel is the even one. */
static APART void uneven(void)
{
    for (int i = 0; i < calls; i++)
        count_call();
    launch(advect, 120 / pace);
    launch(collide, (fixed ? 60 : rank ? 20 : 100) / pace);
    check(clFinish(queue));
    agree();
}

static APART void starved(void)
{
    prepare(fixed ? 5 : 100);
    launch(advect, 20);
    check(clFlush(queue));
}

static APART void early(void)
{
    launch(advect, 80);
    check(clFlush(queue));
    if (!fixed)
        check(clFinish(queue)); /* too early */
    prepare(60);
    if (fixed)
        check(clFinish(queue));
    agree();
}

static APART void copies(void)
{
    for (int i = 0; i < 4; i++)
        check(clEnqueueWriteBuffer(fixed ? copy_queue : queue, buffer, CL_FALSE, 0, BUFFER_BYTES, data, 0, NULL, NULL));
    launch(advect, 200);
    check(clFlush(copy_queue));
    check(clFinish(queue));
    check(clFinish(copy_queue));
}

static APART void tiny(void)
{
    for (int i = 0; i < (fixed ? 1 : TINY_LAUNCHES); i++) {
        launch(advect, 0);
        check(clFinish(queue));
    }
}

static APART void healthy(void)
{
    launch(advect, 50);
    check(clFlush(queue));
    prepare(20);
    check(clFinish(queue));
    agree();
}

static APART void set_up(bool with_buffer)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    copy_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    advect = clCreateKernel(program, "advect", NULL);
    collide = clCreateKernel(program, "collide", NULL);
    if (with_buffer)
        buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BUFFER_BYTES, data, NULL);
    launch(advect, 0);
    launch(collide, 0);
    check(clFinish(queue));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } cases[] = {{"uneven", uneven}, {"starved", starved}, {"early", early},
                 {"copies", copies}, {"tiny", tiny},       {"healthy", healthy}};
    size_t chosen = 0;
    while (count > 1 && chosen < sizeof cases / sizeof *cases && strcmp(cases[chosen].name, words[1]) != 0)
        chosen++;
    if (count < 2 || chosen == sizeof cases / sizeof *cases)
        return 2;
    fixed = count > 2 && strcmp(words[2], "fixed") == 0;
    calls = setting("CALLS", 0);
    pace = calls ? 2 : 1;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    data = calloc(1, BUFFER_BYTES);
    set_up(cases[chosen].step == copies);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int step = 0, steps = setting("STEPS", STEPS); step < steps; step++)
        cases[chosen].step();
    check(clFinish(queue));
    agree();
    if (!rank)
        printf("elapsed %f\n", MPI_Wtime() - start);
    free(data);
    MPI_Finalize();
    return 0;
}
