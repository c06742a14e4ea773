/* scenes SCENE: CUDA's ways to launch, order and await work, for a real GPU. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define APART __attribute__((noinline))
#define CHECK(call)                                                            \
    do {                                                                       \
        if (cudaError_t error = (call)) {                                      \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error));     \
            exit(1);                                                           \
        }                                                                      \
    } while (0)

static __device__ void spin(int ms)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ms * 1000000ULL);
}

#define KERNEL(name)             \
    __global__ void name(int ms) \
    {                            \
        spin(ms);                \
    }
KERNEL(first)
KERNEL(beside)
KERNEL(joined)
KERNEL(legacy)
KERNEL(last)
KERNEL(small)

static cudaStream_t one, two, non_blocking;
static cudaEvent_t event;

static APART void streams()
{
    first<<<1, 1, 0, one>>>(50);
    CHECK(cudaEventRecord(event, one));
    CHECK(cudaStreamWaitEvent(non_blocking, event));
    joined<<<1, 1, 0, non_blocking>>>(200);
    beside<<<1, 1, 0, two>>>(70);
    legacy<<<1, 1>>>(30);
    last<<<1, 1, 0, one>>>(20);
    CHECK(cudaEventSynchronize(event));
    CHECK(cudaStreamSynchronize(one));
    CHECK(cudaDeviceSynchronize());
}

static APART void copies()
{
    enum { SIZE = 1 << 26 };
    char *on_device, *pinned, *pageable = (char *)calloc(SIZE, 1);
    CHECK(cudaMalloc(&on_device, 2 * SIZE));
    CHECK(cudaMallocHost(&pinned, SIZE));
    first<<<1, 1>>>(50);
    CHECK(cudaMemcpy(pageable, on_device, SIZE, cudaMemcpyDeviceToHost));
    beside<<<1, 1>>>(50);
    CHECK(cudaMemcpy(on_device, pageable, SIZE, cudaMemcpyHostToDevice));
    joined<<<1, 1>>>(50);
    CHECK(cudaMemcpyAsync(pinned, on_device, SIZE, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(on_device + SIZE, on_device, SIZE, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset(on_device, 0, SIZE));
    CHECK(cudaFree(on_device));
}

static APART void graph()
{
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal));
    first<<<1, 1, 0, one>>>(20);
    CHECK(cudaEventRecord(event, one));
    CHECK(cudaStreamWaitEvent(two, event));
    beside<<<1, 1, 0, two>>>(60);
    small<<<1, 1, 0, one>>>(10);
    CHECK(cudaEventRecord(event, two));
    CHECK(cudaStreamWaitEvent(one, event));
    joined<<<1, 1, 0, one>>>(20);
    CHECK(cudaStreamEndCapture(one, &captured));
    CHECK(cudaGraphInstantiate(&ready, captured));
    for (int step = 0; step < 3; step++) {
        CHECK(cudaGraphLaunch(ready, one));
        last<<<1, 1, 0, one>>>(10);
        while (cudaStreamQuery(one) == cudaErrorNotReady)
            continue;
    }
}

static APART void threads()
{
    auto work = [](void (*kernel)(int), int ms) {
        kernel<<<1, 1, 0, cudaStreamPerThread>>>(ms);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    };
    std::thread left(work, first, 100), right(work, beside, 200);
    left.join();
    right.join();
}

static APART void other_launches()
{
    int ms = 20;
    void *arguments[] = {&ms}, *pooled, *managed;
    cudaLaunchConfig_t config = {1, 1, 0, two};
    CHECK(cudaMallocAsync(&pooled, 1 << 20, one));
    CHECK(cudaLaunchCooperativeKernel((void *)first, 1, 1, arguments, 0, one));
    CHECK(cudaLaunchKernelEx(&config, beside, 60));
    CHECK(cudaFreeAsync(pooled, one));
    CHECK(cudaStreamSynchronize(one));
    CHECK(cudaStreamSynchronize(two));
    CHECK(cudaMallocManaged(&managed, 1 << 20));
    CHECK(cudaMemset(managed, 1, 1 << 20));
    CHECK(cudaFree(managed));
}

/* The host runs ahead until the device's queue is full. */
static APART void full_queue()
{
    for (int i = 0; i < 1500; i++)
        small<<<1, 1, 0, one>>>(1);
    CHECK(cudaStreamSynchronize(one));
}

static APART void ending(const char *how)
{
    first<<<1, 1>>>(50);
    CHECK(cudaDeviceSynchronize());
    if (!strcmp(how, "reset"))
        CHECK(cudaDeviceReset());
    if (!strcmp(how, "fork") && (fork() ? wait(NULL) < 0 : (exit(0), 0)))
        exit(1);
    last<<<1, 1>>>(50);
    if (!strcmp(how, "crash"))
        abort();
    if (strcmp(how, "unawaited"))
        CHECK(cudaDeviceSynchronize());
}

int main(int, char **argv)
{
    const char *scene = argv[1];
    CHECK(cudaStreamCreate(&one));
    CHECK(cudaStreamCreate(&two));
    CHECK(cudaStreamCreateWithFlags(&non_blocking, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&event));
    cudaFuncAttributes attributes; /* loads them, which would otherwise wait for the device at their first launch */
    for (auto kernel : {first, beside, joined, legacy, last, small})
        CHECK(cudaFuncGetAttributes(&attributes, kernel));
    if (!strcmp(scene, "streams"))
        streams();
    else if (!strcmp(scene, "copies"))
        copies();
    else if (!strcmp(scene, "graph"))
        graph();
    else if (!strcmp(scene, "threads"))
        threads();
    else if (!strcmp(scene, "other_launches"))
        other_launches();
    else if (!strcmp(scene, "full_queue"))
        full_queue();
    else
        ending(scene);
    return 0;
}
