/* cuda CASE: plays a CUDA program, with the runtime linked in as nvcc does it, and says itself when its operations ran.
 * Times are milliseconds from the start of the case. */
#include "mock_cupti.h"

#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_PAUSES
#include <epik_user.h>
#endif

#define APART __attribute__((noinline))
#define CALL(api, name, until, result, ...) \
    call(CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##name, &(name##_params){__VA_ARGS__}, until, result)
#define RUNTIME(name, until, ...) CALL(RUNTIME, name, until, 0, __VA_ARGS__)
#define STREAM(number) ((cudaStream_t)(uintptr_t)((number) == LEGACY ? 0 : 0x1000 * (number)))
enum { LEGACY = 7, FIRST = 13, SECOND, NON_BLOCKING };

static uint64_t origin;
static uint32_t correlation, graph_id;
static cudaEvent_t event = (cudaEvent_t)&origin;

static uint64_t at(double milliseconds)
{
    return origin + (uint64_t)(milliseconds * 1e6);
}

/* Returns at `until`. A launch or a wait of the runtime's makes the driver's call inside. */
static APART void call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *parameters, double until,
                       int result)
{
    CUpti_CallbackData data = {CUPTI_API_ENTER, .functionParams = parameters, .correlationId = ++correlation};
    cuCtxGetCurrent(&data.context);
    mock_callback(domain, id, &data);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
        correlation--;
        CALL(DRIVER, cuLaunchKernel, 0, 0, .hStream = ((const cudaLaunchKernel_v7000_params *)parameters)->stream);
    }
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020)
        CALL(DRIVER, cuStreamSynchronize, 0, 0, ((const cudaStreamSynchronize_v3020_params *)parameters)->stream);
    while (until && mock_now() < at(until))
        usleep(200);
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    mock_callback(domain, id, &data);
    __asm__ volatile("");
}

static void synchronize(double until)
{
    call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, NULL, until, 0);
}

static void ran(const char *name, uint32_t stream, double start, double end)
{
    CUpti_ActivityKernel10 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     .start = at(start),
                                     .end = at(end),
                                     .deviceId = 1,
                                     .streamId = stream,
                                     .correlationId = correlation,
                                     .name = name,
                                     .graphId = graph_id};
    mock_add(&record, sizeof record);
}

static APART void launch(const char *name, uint32_t stream, double start, double end)
{
    RUNTIME(cudaLaunchKernel_v7000, 0, .stream = STREAM(stream));
    ran(name, stream, start, end);
}

static void copied(uint8_t kind, uint8_t host, uint8_t flags, double start, double end)
{
    CUpti_ActivityMemcpy6 record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                    kind,
                                    host,
                                    host,
                                    flags,
                                    4096,
                                    at(start),
                                    at(end),
                                    .deviceId = 1,
                                    .streamId = LEGACY,
                                    .correlationId = correlation};
    mock_add(&record, sizeof record);
}

static void streams(void)
{
    launch("_Z5firstPfi", FIRST, 100, 150);
    RUNTIME(cudaEventRecord_v3020, 0, event, STREAM(FIRST));
    RUNTIME(cudaStreamWaitEvent_v3020, 0, STREAM(NON_BLOCKING), event, 0);
    launch("_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL_v", NON_BLOCKING, 151, 260);
    launch("beside", SECOND, 100, 170);
    launch("legacy", LEGACY, 169.99, 200); /* too early, by an error of the clock */
    launch("last", FIRST, 201, 220);
    RUNTIME(cudaEventSynchronize_v3020, 155, event);
    RUNTIME(cudaStreamSynchronize_v3020, 219, STREAM(FIRST)); /* the same */
    synchronize(265);
}

static void copies(void)
{
    launch("before", LEGACY, 100, 120);
    RUNTIME(cudaMemcpy_v3020, 135, 0);
    copied(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, 0, 121, 130);
    launch("between", LEGACY, 240, 250);
    RUNTIME(cudaMemcpy_v3020, 255, 0);
    copied(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, 0, 251, 450);
    RUNTIME(cudaMemcpyAsync_v3020, 0, 0);
    copied(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC, 451,
           452);
    CALL(DRIVER, cuMemcpyPeerAsync, 0, 0, 0);
    CUpti_ActivityMemcpyPtoP4 peer = {
        CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = 8, .start = at(453), .end = at(454), .deviceId = 1, .streamId = LEGACY,
        .correlationId = correlation};
    mock_add(&peer, sizeof peer);
    RUNTIME(cudaMemset_v3020, 0, 0);
    CUpti_ActivityMemset4 fill = {
        CUPTI_ACTIVITY_KIND_MEMSET,  .bytes = 16, .start = at(455), .end = at(456), .deviceId = 1, .streamId = LEGACY,
        .correlationId = correlation};
    mock_add(&fill, sizeof fill);
    RUNTIME(cudaFree_v3020, 460, &origin);
    RUNTIME(cudaFree_v3020, 0, NULL);
}

static void graph(void)
{
    launch("before", FIRST, 100, 110);
    RUNTIME(cudaStreamBeginCapture_v10000, 0, .stream = STREAM(FIRST));
    RUNTIME(cudaLaunchKernel_v7000, 0, .stream = STREAM(FIRST));
    RUNTIME(cudaEventRecord_v3020, 0, event, STREAM(FIRST));
    RUNTIME(cudaStreamWaitEvent_v3020, 0, STREAM(SECOND), event, 0);
    RUNTIME(cudaLaunchKernel_v7000, 0, .stream = STREAM(SECOND));
    RUNTIME(cudaStreamEndCapture_v10000, 0, .stream = STREAM(FIRST));
    RUNTIME(cudaGraphLaunch_v10000, 0, .stream = STREAM(FIRST));
    ran("left", FIRST, 111, 130);
    ran("right", FIRST, 112, 140);
    launch("after", FIRST, 141, 150);
    CALL(RUNTIME, cudaLaunchKernel_v7000, 0, cudaErrorInvalidValue, .stream = STREAM(FIRST));
    while (mock_now() < at(151))
        CALL(RUNTIME, cudaStreamQuery_v3020, 0, cudaErrorNotReady, STREAM(FIRST));
    for (int i = 0; i < 100; i++)
        RUNTIME(cudaStreamQuery_v3020, 0, STREAM(FIRST));
}

/* More operations between two calls than the inbox holds. */
static void large_graph(void)
{
    RUNTIME(cudaGraphLaunch_v10000, 0, .stream = STREAM(FIRST));
    for (int node = 0; node < 70000; node++)
        ran("node", FIRST, 100 + node * 1e-3, 100.0005 + node * 1e-3);
    synchronize(171);
}

static void graph_nodes(void)
{
    graph_id = 1;
    large_graph();
}

static APART void host_work(double until)
{
    usleep((useconds_t)((double)(at(until) > mock_now() ? at(until) - mock_now() : 0) * 1e-3));
    __asm__ volatile("");
}

/* The launch returns at once, and the nodes have long gaps between them, as around a host's function. */
static void sparse_graph(void)
{
    graph_id = 1;
    RUNTIME(cudaGraphLaunch_v10000, 0, .stream = STREAM(FIRST));
    for (int node = 0; node < 4; node++)
        ran("node", FIRST, 100 + 200 * node, 150 + 200 * node);
    host_work(300);
    synchronize(751);
}

/* The queue grows long, but each launch takes as long as the first. */
static void long_queue(void)
{
    for (int i = 0; i < 200; i++) {
        RUNTIME(cudaLaunchKernel_v7000, (double)(mock_now() - origin) * 1e-6 + 4, .stream = STREAM(FIRST));
        ran("queued", FIRST, 500 + 4 * i, 504 + 4 * i);
    }
    synchronize(1301);
}

/* A device's clock may be too coarse to tell short kernels apart. */
static void twins(void)
{
    RUNTIME(cudaGraphLaunch_v10000, 0, .stream = STREAM(FIRST));
    for (int node = 0; node < 3; node++)
        ran("node", FIRST, 100, 100);
    synchronize(101);
}

static void crash(void)
{
    launch("delivered", FIRST, 100, 110);
    synchronize(111);
    mock_drop_records();
    mock_deliver();
    abort();
}

static void many(int count)
{
    for (int i = 0; i < count; i++) {
        double now = (double)(mock_now() - origin) * 1e-6;
        launch("small", FIRST, now, now + 0.0001);
        RUNTIME(cudaStreamSynchronize_v3020, 0, STREAM(FIRST));
    }
}

static void ranges(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                        .message.registered = nvtxDomainRegisterStringA(domain, "registered")};
    printf("%d\n", nvtxRangePushA("outer"));
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangeId_t range = nvtxRangeStartW(L"wide");
    nvtxRangeEnd(range);
    nvtxDomainRangePop(domain);
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePushPayload(domain, NULL, 0);
    nvtxDomainRangePop(domain);
    printf("%d\n", nvtxRangePopPayload(domain, NULL, 0));
    nvtxRangeEndPayload(domain, nvtxRangeStartA("started"), NULL, 0);
    printf("%d\n", nvtxRangePop());
    nvtxRangePop();
}

static void CUPTIAPI ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

int main(int argc, char **argv)
{
    CUpti_SubscriberHandle other;
    if (!strcmp(argv[1], "ranges"))
        return ranges(), 0;
    if (!strcmp(argv[1], "second"))
        cuptiSubscribe(&other, ignore, NULL);
    cuInit(0);
    for (int number = FIRST; number <= NON_BLOCKING; number++)
        RUNTIME(cudaStreamCreateWithFlags_v5000, 0, &(cudaStream_t){STREAM(number)}, number == NON_BLOCKING);
    origin = mock_now();
    if (!strcmp(argv[1], "streams"))
        streams();
    if (!strcmp(argv[1], "copies"))
        copies();
    if (!strcmp(argv[1], "graph"))
        graph();
    if (!strcmp(argv[1], "large_graph"))
        large_graph();
    if (!strcmp(argv[1], "graph_nodes"))
        graph_nodes();
    if (!strcmp(argv[1], "sparse_graph"))
        sparse_graph();
    if (!strcmp(argv[1], "long_queue"))
        long_queue();
    if (!strcmp(argv[1], "twins"))
        twins();
    if (!strcmp(argv[1], "crash"))
        crash();
    if (argc > 2)
        many(atoi(argv[2]));
#ifdef WITH_PAUSES
    EPIK_PAUSE_START();
    many(5);
    EPIK_PAUSE_END();
#endif
    return 0;
}
