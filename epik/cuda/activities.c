/* CUPTI's activity records, which it delivers in buffers on a thread of its own or in a flush. Each is posted at once,
 * so it outlives a crash. */
#include "common/region.h"
#include "epik/cuda/cuda.h"
#include "epik/user/named.h"
#include "journal/extras.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_SIZE = 1 << 16, /* small, as only a full one comes by itself */
    FLUSH_INTERVAL_NS = 10000000,
    LONGEST_INTERVAL_NS = 200000000,
    RUN_PER_FLUSH = 200, /* a flush takes up to a millisecond, in which the device has nothing to do */
    REMEMBERED_CALLS = 1 << 22,
    STREAMS_PER_DEVICE = 256, /* CUPTI never reuses an id, so later streams share the locations of earlier ones */
};

/* What the kinds of record have in common. */
struct cuda_activity {
    uint64_t start, end, bytes;
    uint32_t device, stream, correlation, graph;
    struct epk_region *region;
    enum devices_certainty blocks;
};

#define ACTIVITY(record, ...)                                                                               \
    (struct cuda_activity)                                                                                  \
    {                                                                                                       \
        (record)->start, (record)->end, .device = (record)->deviceId, .stream = (record)->streamId,         \
                                        .correlation = (record)->correlationId, .graph = (record)->graphId, \
                                        __VA_ARGS__                                                         \
    }

DEVICE_COPY(CUDA, to_device, "copy to device");
DEVICE_COPY(CUDA, to_host, "copy to host");
DEVICE_COPY(CUDA, on_device, "copy on device");
DEVICE_COPY(CUDA, on_host, "copy on host");
DEVICE_COPY(CUDA, between_devices, "copy between devices");
DEVICE_COPY(CUDA, fill, "fill");

static _Atomic uint64_t ignored[REMEMBERED_CALLS / 64];

void cuda_set_ignored(uint32_t correlation, bool is_ignored)
{
    _Atomic uint64_t *word = &ignored[correlation % REMEMBERED_CALLS / 64];
    uint64_t bit = UINT64_C(1) << correlation % 64;
    if (is_ignored)
        *word |= bit;
    else
        *word &= ~bit;
}

static bool is_ignored(uint32_t correlation)
{
    return ignored[correlation % REMEMBERED_CALLS / 64] >> correlation % 64 & 1;
}

/* NCCL's are ncclKernel_*, ncclDevKernel_* and the like, mangled or not. */
static struct epk_region *kernel_named(const char *name)
{
    const char *plain = strncmp(name, "_Z", 2) ? name : name + 2 + strspn(name + 2, "0123456789");
    bool communicates = !strncmp(plain, "nccl", strlen("nccl")) && strstr(plain, "Kernel");
    struct epk_region like = {name, communicates ? "CUDA_COMMUNICATION" : "CUDA_KERNEL", .paradigm = OTF2_PARADIGM_CUDA,
                              .role = OTF2_REGION_ROLE_FUNCTION};
    return epk_named_region(&like, strlen(name));
}

/* A copy to the host, or from pinned memory, holds up a call that is not asynchronous. One that goes through a staging
 * buffer may hold up any call. */
static struct cuda_activity read_copy(const CUpti_ActivityMemcpy6 *copy)
{
    bool is_asynchronous = copy->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC || copy->graphId;
    bool is_staged =
        copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    struct cuda_activity activity = ACTIVITY(copy, .bytes = copy->bytes, .region = &on_device);
    switch (copy->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        activity.region = &to_device;
        activity.blocks = is_asynchronous ? DEVICES_NEVER : is_staged ? DEVICES_PERHAPS : DEVICES_SURELY;
        break;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        activity.region = copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH ? &on_host : &to_host;
        activity.blocks = !is_asynchronous              ? DEVICES_SURELY
                          : is_staged && !copy->graphId ? DEVICES_PERHAPS
                                                        : DEVICES_NEVER;
        break;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        activity.region = &between_devices;
        break;
    default:
        break;
    }
    return activity;
}

static struct cuda_activity read_activity(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel10 *kernel = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *set = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return ACTIVITY(kernel, .region = kernel_named(kernel->name ? kernel->name : "unnamed kernel"));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return read_copy((const void *)record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return ACTIVITY(peer_copy, .bytes = peer_copy->bytes, .region = &between_devices);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return ACTIVITY(set, .bytes = set->bytes, .region = &fill);
    default:
        return (struct cuda_activity){0};
    }
}

static uint32_t device_number(uint32_t id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint32_t numbers[DEVICES_MOST_DEVICES];
    pthread_mutex_lock(&lock);
    uint32_t *known = &numbers[id % DEVICES_MOST_DEVICES];
    uint32_t number = *known = *known ? *known : epk_device_define(OTF2_PARADIGM_CUDA, id, "");
    pthread_mutex_unlock(&lock);
    return number;
}

/* In ever larger batches, so that a long run writes few records, and none lacks more than a sixteenth. */
static void count_graph_node(void)
{
    static _Atomic uint64_t nodes;
    uint64_t count = ++nodes, batch = UINT64_C(1) << (63 - __builtin_clzll((count - 1) / 16 | 1));
    if (count % batch == 0)
        epk_define(EXTRAS_DEFINE_OVERHEAD, EPK_FIELDS(batch * CUDA_GRAPH_NODE_NS), NULL, 0);
}

/* `now` is later than the activity. A forced flush also delivers records that have no times yet. */
static void post(struct cuda_activity activity, const struct journal_clock *now)
{
    if (!activity.region || !activity.start || activity.end < activity.start || is_ignored(activity.correlation))
        return;
    if (activity.graph)
        count_graph_node();
    const struct journal_clock *first = &epk_process()->first_clock;
    double ticks_per_ns = (double)(now->ticks - first->ticks) / (double)(now->monotonic_ns - first->monotonic_ns);
    int64_t ago = (int64_t)((double)(int64_t)(now->monotonic_ns - activity.end) * ticks_per_ns);
    const uint64_t fields[] = {[OPERATION_TAG] = devices_driver_tag(activity.correlation),
                               [OPERATION_DEVICE] = device_number(activity.device),
                               [OPERATION_STREAM] = activity.stream % STREAMS_PER_DEVICE,
                               [OPERATION_REGION] = epk_region_number(activity.region),
                               [OPERATION_BYTES] = activity.bytes,
                               [OPERATION_BLOCKS] = activity.blocks,
                               [OPERATION_NANOSECONDS] = activity.end - activity.start,
                               [OPERATION_END] = now->ticks - (uint64_t)ago};
    epk_post(DEVICES_OPERATION, sizeof fields / sizeof *fields, fields);
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE); /* aligned as records must be */
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    (void)size;
    struct journal_clock now = epk_read_clocks();
    CUpti_Activity *record = NULL;
    while (used && epk_recording && cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        post(read_activity(record), &now);
    free(buffer);
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped && !atomic_flag_test_and_set(&has_warned))
        epk_device_warn("the trace lacks kernels or copies whose records CUPTI has dropped");
}

/* CUPTI_ACTIVITY_KIND_KERNEL would make kernels run one at a time. The clock must be set before anything is enabled. */
CUptiResult cuda_start_activities(void)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    CUptiResult result = cupti.cuptiActivityRegisterTimestampCallback(epk_monotonic_ns);
    if (result == CUPTI_SUCCESS)
        result = cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    size_t tried = 0;
    while (result == CUPTI_SUCCESS && tried < sizeof kinds / sizeof *kinds)
        result = cupti.cuptiActivityEnable(kinds[tried++]);
    while (result != CUPTI_SUCCESS && tried)
        cupti.cuptiActivityDisable(kinds[--tried]);
    return result;
}

/* So that a crash loses little, and a stretch of a long run has its operations. It waits for nothing on the device. */
void cuda_flush_now_and_then(struct epk_thread *thread)
{
    static _Atomic uint64_t next;
    uint64_t now = epk_monotonic_ns(), due = next;
    if (now < due || !atomic_compare_exchange_strong(&next, &due, now + FLUSH_INTERVAL_NS))
        return;
    bool was_busy = epk_set_busy(thread, true); /* so that it counts as a cost of recording */
    cupti.cuptiActivityFlushAll(0);
    epk_set_busy(thread, was_busy);
    uint64_t pause = (epk_monotonic_ns() - now) * RUN_PER_FLUSH;
    next = now + (pause < FLUSH_INTERVAL_NS     ? FLUSH_INTERVAL_NS
                  : pause < LONGEST_INTERVAL_NS ? pause
                                                : LONGEST_INTERVAL_NS);
}
