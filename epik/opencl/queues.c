/* Command queues: gives each a stream, and switches profiling on without the program seeing it. */
#include "epik/devices/handle_table.h"
#include "epik/opencl/layer.h"

#include <string.h>

enum { MOST_PROPERTIES = sizeof((struct opencl_queue *)NULL)->properties / sizeof(cl_queue_properties) };

struct opencl_device {
    const void *handle;
    uint32_t number, streams;
};

struct opencl_stream *_Atomic opencl_streams;
static void *queues, *devices;

struct opencl_queue *opencl_queue_of(cl_command_queue handle)
{
    return handle_find(&queues, handle);
}

/* The free stream with the lowest number, or a new one. */
static struct opencl_stream *take_stream(cl_device_id handle, const char *name)
{
    static uint32_t device_count;
    struct opencl_device *device = handle_at(&devices, handle, sizeof *device);
    if (!device)
        return NULL;
    if (!device->number)
        device->number = epk_device_define(OTF2_PARADIGM_OPENCL, device_count++, name);
    struct opencl_stream *stream = NULL;
    for (struct opencl_stream *each = opencl_streams; each; each = each->next)
        if (each->device == device->number && !each->is_taken && !each->oldest)
            stream = each;
    if (!stream && (stream = malloc(sizeof *stream))) {
        *stream =
            (struct opencl_stream){device->number, device->streams++, epk_device_new_queue(), .next = opencl_streams};
        opencl_streams = stream;
    }
    if (stream)
        stream->is_taken = true;
    return stream;
}

/* `asked` are the properties that the program wanted, and `list` is its list of `count` items. */
static void add_queue(cl_command_queue handle, cl_device_id device, cl_command_queue_properties asked,
                      const cl_queue_properties *list, size_t count)
{
    char name[256] = "";
    opencl_next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    opencl_lock();
    struct opencl_queue *queue = handle_at(&queues, handle, sizeof *queue);
    if (queue) {
        *queue = (struct opencl_queue){.handle = handle,
                                       .stream = take_stream(device, name),
                                       .references = 1,
                                       .is_in_order = !(asked & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                                       .hides_profiling = !(asked & CL_QUEUE_PROFILING_ENABLE),
                                       .property_count = count};
        if (count)
            memcpy(queue->properties, list, count * sizeof *list);
    }
    opencl_unlock();
}

static cl_command_queue CL_API_CALL wrap_clCreateCommandQueue(cl_context context, cl_device_id device,
                                                              cl_command_queue_properties asked, cl_int *error)
{
    OPENCL_CALL(clCreateCommandQueue);
    cl_command_queue queue = NULL;
    struct device_call call = epk_device_call_begin(&region, opencl_site);
    if (epk_device_start_recording())
        queue = opencl_next.clCreateCommandQueue(context, device, asked | CL_QUEUE_PROFILING_ENABLE, error);
    if (queue)
        add_queue(queue, device, asked, NULL, 0);
    else
        queue = opencl_next.clCreateCommandQueue(context, device, asked, error);
    epk_device_call_end(&call);
    return queue;
}

/* Returns the program's properties. *count becomes the length of its list with the end, which may be too long. */
static cl_command_queue_properties add_profiling(const cl_queue_properties *list, cl_queue_properties *changed,
                                                 size_t *count)
{
    size_t end = 0, place = SIZE_MAX;
    for (; list && list[end] && end < MOST_PROPERTIES; end += 2) {
        memcpy(changed + end, list + end, 2 * sizeof *list);
        place = list[end] == CL_QUEUE_PROPERTIES ? end : place;
    }
    *count = list ? end + 1 : 0;
    place = place < end ? place : end;
    cl_command_queue_properties asked = changed[place + 1];
    changed[place] = CL_QUEUE_PROPERTIES;
    changed[place + 1] |= CL_QUEUE_PROFILING_ENABLE;
    return asked;
}

static cl_command_queue CL_API_CALL wrap_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                                            const cl_queue_properties *list,
                                                                            cl_int *error)
{
    OPENCL_CALL(clCreateCommandQueueWithProperties);
    cl_queue_properties changed[MOST_PROPERTIES + 3] = {0};
    size_t count;
    cl_command_queue_properties asked = add_profiling(list, changed, &count);
    cl_command_queue queue = NULL;
    struct device_call call = epk_device_call_begin(&region, opencl_site);
    if (epk_device_start_recording() && count <= MOST_PROPERTIES && !(asked & CL_QUEUE_ON_DEVICE))
        queue = opencl_next.clCreateCommandQueueWithProperties(context, device, changed, error);
    if (queue)
        add_queue(queue, device, asked, list, count);
    else
        queue = opencl_next.clCreateCommandQueueWithProperties(context, device, list, error);
    epk_device_call_end(&call);
    return queue;
}

static void count_references(cl_command_queue handle, int change)
{
    opencl_lock();
    struct opencl_queue *queue = opencl_queue_of(handle);
    if (queue && !(queue->references += (unsigned)change)) {
        if (queue->stream)
            queue->stream->is_taken = false;
        handle_remove(&queues, handle);
    }
    opencl_unlock();
}

static cl_int CL_API_CALL wrap_clRetainCommandQueue(cl_command_queue queue)
{
    count_references(queue, 1);
    return opencl_next.clRetainCommandQueue(queue);
}

/* Counted first, as another thread may get the same handle right after the release. */
static cl_int CL_API_CALL wrap_clReleaseCommandQueue(cl_command_queue queue)
{
    count_references(queue, -1);
    return opencl_next.clReleaseCommandQueue(queue);
}

/* A copy, which is zeroed for a queue that is not known. */
static struct opencl_queue look_up(cl_command_queue handle)
{
    opencl_lock();
    const struct opencl_queue *known = opencl_queue_of(handle);
    struct opencl_queue queue = known ? *known : (struct opencl_queue){0};
    opencl_unlock();
    return queue;
}

static cl_int CL_API_CALL wrap_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t size,
                                                     void *value, size_t *size_used)
{
    struct opencl_queue queue = look_up(handle);
    bool is_list = queue.hides_profiling && name == CL_QUEUE_PROPERTIES_ARRAY;
    cl_int result = opencl_next.clGetCommandQueueInfo(handle, name, is_list ? 0 : size, is_list ? NULL : value,
                                                      is_list ? &(size_t){0} : size_used);
    if (result == CL_SUCCESS && queue.hides_profiling && name == CL_QUEUE_PROPERTIES && value) {
        cl_command_queue_properties properties;
        memcpy(&properties, value, sizeof properties);
        properties &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &properties, sizeof properties);
    }
    if (result != CL_SUCCESS || !is_list)
        return result;
    size_t needed = queue.property_count * sizeof *queue.properties;
    if (value && size < needed)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, queue.properties, needed);
    if (size_used)
        *size_used = needed;
    return CL_SUCCESS;
}

/* Of OpenCL 1.0. Profiling stays on, whatever the program is told. */
static cl_int CL_API_CALL wrap_clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties changed,
                                                         cl_bool enable, cl_command_queue_properties *old)
{
    const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;
    struct opencl_queue before = look_up(handle);
    cl_int result =
        opencl_next.clSetCommandQueueProperty(handle, before.handle ? changed & ~profiling : changed, enable, old);
    if (result == CL_SUCCESS && old && before.hides_profiling)
        *old &= ~profiling;
    opencl_lock();
    struct opencl_queue *queue = result == CL_SUCCESS ? opencl_queue_of(handle) : NULL;
    if (queue && changed & profiling)
        queue->hides_profiling = !enable;
    if (queue && changed & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        queue->is_in_order = !enable;
    opencl_unlock();
    return result;
}

static cl_int CL_API_CALL wrap_clFinish(cl_command_queue handle)
{
    OPENCL_CALL(clFinish);
    const struct opencl_stream *stream = look_up(handle).stream;
    struct device_call call = epk_device_call_begin(&region, opencl_site);
    cl_int result = opencl_next.clFinish(handle);
    if (result == CL_SUCCESS && stream)
        epk_device_await_queue(&call, stream->queue, DEVICES_SURELY);
    opencl_post_finished();
    epk_device_call_end(&call);
    return result;
}

void opencl_wrap_queues(cl_icd_dispatch *table)
{
    OPENCL_WRAP(clCreateCommandQueue);
    OPENCL_WRAP(clCreateCommandQueueWithProperties);
    OPENCL_WRAP(clRetainCommandQueue);
    OPENCL_WRAP(clReleaseCommandQueue);
    OPENCL_WRAP(clGetCommandQueueInfo);
    OPENCL_WRAP(clSetCommandQueueProperty);
    OPENCL_WRAP(clFinish);
}
