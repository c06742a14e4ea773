/* The events that the program holds: which command each stands for, and the calls that wait for them or ask about
 * them. */
#include "epik/devices/handle_table.h"
#include "epik/opencl/layer.h"

#include <stdlib.h>
#include <string.h>

struct opencl_event {
    const void *handle;
    uint64_t command;
    unsigned references; /* the program's */
    bool hides_profiling, is_held;
    bool is_awaited; /* the program has seen it complete */
};

static void *events;

void opencl_add_event(cl_event handle, uint64_t command, bool hides_profiling)
{
    struct opencl_event *event = handle_at(&events, handle, sizeof *event);
    if (event)
        *event = (struct opencl_event){handle, command, 1, .hides_profiling = hides_profiling};
}

void opencl_set_held(cl_event handle, bool is_held)
{
    struct opencl_event *event = handle_find(&events, handle);
    if (event)
        event->is_held = is_held;
}

/* A copy from before the change, which is zeroed for an event that is not known. */
static struct opencl_event look_up(cl_event handle, int references, bool is_awaited)
{
    opencl_lock();
    struct opencl_event *event = handle_find(&events, handle), before = event ? *event : (struct opencl_event){0};
    if (event) {
        event->is_awaited |= is_awaited;
        if (!(event->references += (unsigned)references))
            handle_remove(&events, handle);
    }
    opencl_unlock();
    return before;
}

uint64_t opencl_command_of(cl_event handle)
{
    return look_up(handle, 0, false).command;
}

static cl_int CL_API_CALL wrap_clRetainEvent(cl_event event)
{
    look_up(event, 1, false);
    return opencl_next.clRetainEvent(event);
}

static cl_int CL_API_CALL wrap_clReleaseEvent(cl_event event)
{
    look_up(event, -1, false);
    return opencl_next.clReleaseEvent(event);
}

static cl_int CL_API_CALL wrap_clWaitForEvents(cl_uint count, const cl_event *list)
{
    OPENCL_CALL(clWaitForEvents);
    struct device_call call = epk_device_call_begin(&region, opencl_site);
    cl_int result = opencl_next.clWaitForEvents(count, list);
    uint64_t marker = result == CL_SUCCESS ? epk_device_add_command(&call, &(struct device_command){0}) : 0;
    for (cl_uint i = 0; marker && i < count; i++)
        epk_device_after(&call, marker, look_up(list[i], 0, true).command);
    epk_device_await(&call, marker, DEVICES_SURELY);
    opencl_post_finished();
    epk_device_call_end(&call);
    return result;
}

static cl_int poll_status(cl_event handle, size_t size, void *value, size_t *size_used)
{
    OPENCL_CALL(clGetEventInfo);
    struct device_call poll = epk_device_poll_begin();
    cl_int result = opencl_next.clGetEventInfo(handle, CL_EVENT_COMMAND_EXECUTION_STATUS, size, value, size_used);
    cl_int status = CL_QUEUED;
    if (result == CL_SUCCESS)
        memcpy(&status, value, sizeof status);
    struct opencl_event event =
        status == CL_COMPLETE && poll.thread ? look_up(handle, 0, true) : (struct opencl_event){0};
    epk_device_poll_result(&poll, &region, opencl_site, event.command && !event.is_awaited);
    epk_device_await(&poll, event.command, DEVICES_SURELY);
    if (poll.thread)
        opencl_post_finished();
    epk_device_call_end(&poll);
    return result;
}

static cl_int CL_API_CALL wrap_clGetEventInfo(cl_event handle, cl_event_info name, size_t size, void *value,
                                              size_t *size_used)
{
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && value)
        return poll_status(handle, size, value, size_used);
    cl_int result = opencl_next.clGetEventInfo(handle, name, size, value, size_used);
    if (result == CL_SUCCESS && name == CL_EVENT_REFERENCE_COUNT && value && look_up(handle, 0, false).is_held) {
        cl_uint count;
        memcpy(&count, value, sizeof count);
        count -= count > 1;
        memcpy(value, &count, sizeof count);
    }
    return result;
}

/* An extension's function, which passes no layer, may have made the event. */
static bool hides_profiling(cl_event handle)
{
    struct opencl_event event = look_up(handle, 0, false);
    cl_command_queue queue = NULL;
    if (event.handle || opencl_next.clGetEventInfo(handle, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue,
                                                   NULL) != CL_SUCCESS)
        return event.hides_profiling;
    opencl_lock();
    const struct opencl_queue *known = opencl_queue_of(queue);
    bool hides = known && known->hides_profiling;
    opencl_unlock();
    return hides;
}

static cl_int CL_API_CALL wrap_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void *value,
                                                       size_t *size_used)
{
    return hides_profiling(event) ? CL_PROFILING_INFO_NOT_AVAILABLE
                                  : opencl_next.clGetEventProfilingInfo(event, name, size, value, size_used);
}

typedef void CL_CALLBACK event_callback(cl_event, cl_int, void *);

struct opencl_callback {
    event_callback *function;
    void *data;
};

/* A runtime's thread gets a journal once a callback records something. Between callbacks it sleeps or runs kernels,
 * which is no work of the program's, so it is kept inside a library then. */
static void CL_CALLBACK run_callback(cl_event event, cl_int status, void *data)
{
    static struct epk_region region = {"callback returns", "OPENCL", .paradigm = OTF2_PARADIGM_OPENCL,
                                       .role = OTF2_REGION_ROLE_WRAPPER};
    static EPK_THREAD_LOCAL bool is_runtimes, is_in_callback;
    struct opencl_callback callback = *(struct opencl_callback *)data;
    free(data);
    is_runtimes |= !epk_self;
    if (!is_runtimes || is_in_callback) {
        callback.function(event, status, callback.data);
        return;
    }
    if (epk_self)
        epk_leave_library(epk_self);
    is_in_callback = true;
    callback.function(event, status, callback.data);
    is_in_callback = false;
    if (!epk_self)
        return;
    /* The stack of this call tells an unwound thread that the callback is over. */
    struct device_call call = epk_device_call_begin(&region, opencl_site);
    epk_device_call_end(&call);
    epk_enter_library(epk_self, false);
}

/* The caller gets its journal here, so that it is not taken for the runtime's if the callback comes at once. */
static cl_int CL_API_CALL wrap_clSetEventCallback(cl_event event, cl_int status, event_callback *function, void *data)
{
    struct opencl_callback *callback = function && epk_rank_thread() ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return opencl_next.clSetEventCallback(event, status, function, data);
    *callback = (struct opencl_callback){function, data};
    cl_int result = opencl_next.clSetEventCallback(event, status, run_callback, callback);
    if (result != CL_SUCCESS)
        free(callback);
    return result;
}

void opencl_wrap_events(cl_icd_dispatch *table)
{
    OPENCL_WRAP(clSetEventCallback);
    OPENCL_WRAP(clRetainEvent);
    OPENCL_WRAP(clReleaseEvent);
    OPENCL_WRAP(clWaitForEvents);
    OPENCL_WRAP(clGetEventInfo);
    OPENCL_WRAP(clGetEventProfilingInfo);
}
