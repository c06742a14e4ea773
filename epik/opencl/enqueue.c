/* The calls that put a command into a queue. enqueue.def describes them. */
#include "epik/opencl/layer.h"
#include "epik/user/named.h"

#include <string.h>

struct opencl_enqueue {
    struct device_call call;
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event; /* the program's, or `own`, or NULL */
    cl_event own;
    bool blocks;
    /* Known after the call has succeeded */
    struct epk_region *operation; /* NULL for a marker or a barrier */
    uint64_t bytes;
    enum devices_order order; /* in an out-of-order queue */
};

DEVICE_COPY(OPENCL, to_device, "copy to device");
DEVICE_COPY(OPENCL, to_host, "copy to host");
DEVICE_COPY(OPENCL, on_device, "copy on device");
DEVICE_COPY(OPENCL, shared_copy, "copy in shared memory");
DEVICE_COPY(OPENCL, fill, "fill");
DEVICE_COPY(OPENCL, map, "map");
DEVICE_COPY(OPENCL, unmap, "unmap");
DEVICE_COPY(OPENCL, migrate, "migrate");

static struct epk_region *kernel_named(const char *name)
{
    struct epk_region like = {name, "OPENCL_KERNEL", .paradigm = OTF2_PARADIGM_OPENCL,
                              .role = OTF2_REGION_ROLE_FUNCTION};
    return epk_named_region(&like, strlen(name));
}

static struct epk_region *kernel_region(cl_kernel kernel)
{
    char name[4096];
    cl_int result = opencl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    return kernel_named(result == CL_SUCCESS ? name : "unnamed kernel");
}

static uint64_t volume(const size_t *extent)
{
    return (uint64_t)extent[0] * extent[1] * extent[2];
}

static uint64_t image_bytes(cl_mem image, const size_t *extent)
{
    size_t element = 0;
    opencl_next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume(extent);
}

static uint64_t object_bytes(cl_uint count, const cl_mem *objects)
{
    uint64_t bytes = 0;
    for (cl_uint i = 0; i < count; i++) {
        size_t size = 0;
        opencl_next.clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof size, &size, NULL);
        bytes += size;
    }
    return bytes;
}

static uint64_t total(cl_uint count, const size_t *sizes)
{
    uint64_t bytes = 0;
    for (cl_uint i = 0; sizes && i < count; i++)
        bytes += sizes[i];
    return bytes;
}

/* The trace cannot say that a command needs a later call of the host. */
static void warn_of_user_event(cl_event event)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    cl_command_type type = 0;
    opencl_next.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    if (type == CL_COMMAND_USER && !opencl_has_ended(event) && !atomic_flag_test_and_set(&has_warned))
        epk_device_warn("commands waited for OpenCL user events, which the trace does not follow: speeding up the "
                        "code that sets these would gain more than is shown");
}

static uint64_t add_command(struct opencl_enqueue *enqueue, const struct opencl_stream *stream, bool is_in_order)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!stream && !atomic_flag_test_and_set(&has_warned))
        epk_device_warn("the kernels and copies of an OpenCL queue were not recorded: it has no profiling, or an "
                        "extension made it");
    if (!stream)
        return 0;
    struct device_command command = {.region = enqueue->operation ? epk_region_number(enqueue->operation) : 0};
    device_join(&command, stream->queue, is_in_order ? DEVICES_IN_ORDER : enqueue->order);
    uint64_t number = epk_device_add_command(&enqueue->call, &command);
    for (cl_uint i = 0; i < enqueue->wait_count; i++) {
        uint64_t earlier = opencl_command_of(enqueue->waits[i]);
        if (!earlier)
            warn_of_user_event(enqueue->waits[i]);
        epk_device_after(&enqueue->call, number, earlier);
    }
    if (enqueue->blocks)
        epk_device_await(&enqueue->call, number, DEVICES_SURELY);
    return number;
}

static void finish(struct opencl_enqueue *enqueue, cl_event *programs_event)
{
    opencl_lock();
    const struct opencl_queue *queue = opencl_queue_of(enqueue->queue);
    struct opencl_stream *stream = queue ? queue->stream : NULL;
    bool is_in_order = queue && queue->is_in_order, hides_profiling = queue && queue->hides_profiling;
    opencl_unlock();
    uint64_t command = enqueue->call.thread ? add_command(enqueue, stream, is_in_order) : 0;
    cl_event event = enqueue->event ? *enqueue->event : NULL;
    if (programs_event && stream) {
        opencl_lock();
        opencl_add_event(event, command, hides_profiling);
        opencl_unlock();
    }
    if (command && enqueue->operation) {
        if (programs_event)
            opencl_next.clRetainEvent(event);
        opencl_watch(event, stream, command, epk_region_number(enqueue->operation), enqueue->bytes);
    } else if (event && !programs_event) {
        opencl_next.clReleaseEvent(event);
    }
    if (enqueue->blocks)
        opencl_post_finished();
}

/* The program gets its event only now, since it may pass one variable as both the event and the wait list. */
static void end(struct opencl_enqueue *enqueue, cl_int result, cl_event *programs_event)
{
    if (result == CL_SUCCESS)
        finish(enqueue, programs_event);
    else if (enqueue->own && !programs_event)
        opencl_next.clReleaseEvent(enqueue->own);
    if (enqueue->own && programs_event)
        *programs_event = enqueue->own;
    epk_device_call_end(&enqueue->call);
}

#define LIST(...) __VA_ARGS__
#define WAIT_LIST cl_uint wait_count, const cl_event *waits, cl_event *event

#define BEGIN(name, blocks_, needs_event)                                                                   \
    OPENCL_CALL(name);                                                                                      \
    struct opencl_enqueue enqueue = {epk_device_call_begin(&region, opencl_site), queue, wait_count, waits, \
                                     .blocks = (blocks_)};                                                  \
    enqueue.event = enqueue.call.thread && (event || (needs_event)) ? &enqueue.own : event

#define END(result, operation_, bytes_)                  \
    if ((result) == CL_SUCCESS && enqueue.call.thread) { \
        enqueue.call.end = epk_now();                    \
        enqueue.operation = (operation_);                \
        enqueue.bytes = (bytes_);                        \
    }                                                    \
    end(&enqueue, result, event)

#define OPERATION(name, operation, bytes, blocks, parameters, arguments)                           \
    static cl_int CL_API_CALL wrap_##name(cl_command_queue queue, LIST parameters, WAIT_LIST)      \
    {                                                                                              \
        BEGIN(name, blocks, true);                                                                 \
        cl_int result = opencl_next.name(queue, LIST arguments, wait_count, waits, enqueue.event); \
        END(result, operation, bytes);                                                             \
        return result;                                                                             \
    }

#define MAPPING(name, bytes, parameters, arguments)                                                         \
    static void *CL_API_CALL wrap_##name(cl_command_queue queue, LIST parameters, WAIT_LIST, cl_int *error) \
    {                                                                                                       \
        BEGIN(name, blocking, true);                                                                        \
        cl_int result = CL_SUCCESS;                                                                         \
        void *mapped = opencl_next.name(queue, LIST arguments, wait_count, waits, enqueue.event, &result);  \
        END(result, &map, bytes);                                                                           \
        if (error)                                                                                          \
            *error = result;                                                                                \
        return mapped;                                                                                      \
    }

/* `unused` declares those of the wait list's three that the call lacks. */
#define MARKER(name, order_, unused, parameters, arguments) \
    static cl_int CL_API_CALL wrap_##name parameters        \
    {                                                       \
        unused;                                             \
        BEGIN(name, false, false);                          \
        enqueue.order = (order_);                           \
        cl_int result = opencl_next.name arguments;         \
        end(&enqueue, result, event);                       \
        return result;                                      \
    }

#include "epik/opencl/enqueue.def"
#undef OPERATION
#undef MAPPING
#undef MARKER

void opencl_wrap_enqueues(cl_icd_dispatch *table)
{
#define OPERATION(name, ...) OPENCL_WRAP(name);
#define MAPPING OPERATION
#define MARKER OPERATION
#include "epik/opencl/enqueue.def"
}
