/* Posts the times of each operation once, when it has ended. Its event's callback does that even if the program then
 * hangs or crashes. But callbacks may come late, and never for a failed command, so calls that have waited look too. */
#include "epik/opencl/layer.h"

#include <stdlib.h>

/* It is freed when nobody uses the event and the callback has come. */
struct opencl_operation {
    cl_event event;
    struct opencl_stream *stream;
    struct opencl_operation *older, *newer;
    uint64_t command, bytes;
    uint32_t region;
    unsigned users; /* of the reference to the event: the stream's list, and threads that are looking at it */
    bool is_posted, awaits_callback;
};

static cl_ulong device_time(cl_event event, cl_profiling_info name)
{
    cl_ulong time = 0;
    return opencl_next.clGetEventProfilingInfo(event, name, sizeof time, &time, NULL) == CL_SUCCESS ? time : 0;
}

static void unlink_operation(struct opencl_operation *operation)
{
    *(operation->older ? &operation->older->newer : &operation->stream->oldest) = operation->newer;
    *(operation->newer ? &operation->newer->older : &operation->stream->newest) = operation->older;
    operation->is_posted = true;
    operation->users--;
}

/* For a user. Posted under the lock, so that whoever finds it gone from the list may end the process. */
static void post(struct opencl_operation *operation)
{
    uint64_t now = epk_now();
    cl_ulong queued = device_time(operation->event, CL_PROFILING_COMMAND_QUEUED),
             start = device_time(operation->event, CL_PROFILING_COMMAND_START),
             end = device_time(operation->event, CL_PROFILING_COMMAND_END);
    uint64_t fields[OPERATION_FIELDS] = {[OPERATION_TAG] = devices_own_tag(operation->command),
                                         [OPERATION_DEVICE] = operation->stream->device,
                                         [OPERATION_STREAM] = operation->stream->number % DEVICES_MOST_STREAMS,
                                         [OPERATION_REGION] = operation->region,
                                         [OPERATION_BYTES] = operation->bytes,
                                         [OPERATION_NANOSECONDS] = end - start,
                                         [OPERATION_END] = now,
                                         [OPERATION_DEVICE_START] = start,
                                         [OPERATION_QUEUED] = queued && queued <= start ? start - queued + 1 : 0};
    opencl_lock();
    if (!operation->is_posted) {
        if (start && start <= end)
            epk_post(DEVICES_OPERATION, OPERATION_FIELDS, fields);
        unlink_operation(operation);
    }
    opencl_unlock();
}

/* Needs the lock, and gives it up. */
static void stop_using(struct opencl_operation *operation)
{
    cl_event unused = --operation->users ? NULL : operation->event;
    bool is_over = unused && !operation->awaits_callback;
    if (unused)
        opencl_set_held(unused, false);
    opencl_unlock();
    if (unused)
        opencl_next.clReleaseEvent(unused);
    if (is_over)
        free(operation);
}

static void CL_CALLBACK on_completion(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status;
    struct opencl_operation *operation = data;
    opencl_lock();
    operation->awaits_callback = false;
    bool is_used = operation->users;
    operation->users += is_used;
    opencl_unlock();
    if (!is_used) {
        free(operation);
        return;
    }
    post(operation);
    opencl_lock();
    stop_using(operation);
}

bool opencl_has_ended(cl_event event)
{
    cl_int status = CL_QUEUED;
    opencl_next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

/* From the oldest on: up to the first that has not ended, or through all. */
static void post_finished(struct opencl_stream *stream, bool looks_at_all)
{
    opencl_lock();
    struct opencl_operation *operation = stream->oldest, *next;
    if (operation)
        operation->users++;
    for (; operation; operation = next) {
        opencl_unlock();
        bool is_over = opencl_has_ended(operation->event); /* NOLINT(clang-analyzer-unix.Malloc): this thread uses it */
        if (is_over)
            post(operation);
        opencl_lock();
        next = operation->is_posted ? stream->oldest : looks_at_all ? operation->newer : NULL;
        if (next)
            next->users++; /* NOLINT(clang-analyzer-unix.Malloc): what is in the list has a user */
        stop_using(operation);
        opencl_lock();
    }
    opencl_unlock();
}

void opencl_post_finished(void)
{
    for (struct opencl_stream *stream = opencl_streams; stream && epk_recording; stream = stream->next)
        post_finished(stream, false);
}

static void at_exit(void)
{
    for (struct opencl_stream *stream = opencl_streams; stream && epk_recording && !epk_is_worker;
         stream = stream->next)
        post_finished(stream, true);
}

void opencl_watch(cl_event event, struct opencl_stream *stream, uint64_t command, uint32_t region, uint64_t bytes)
{
    static atomic_flag has_exit_handler = ATOMIC_FLAG_INIT;
    struct opencl_operation *operation = malloc(sizeof *operation);
    if (!operation) {
        opencl_next.clReleaseEvent(event);
        return;
    }
    if (!atomic_flag_test_and_set(&has_exit_handler))
        atexit(at_exit); /* as late as this, it runs before the driver's own */
    opencl_lock();
    *operation = (struct opencl_operation){event, stream, stream->newest, NULL, command, bytes, region, 2, false, true};
    *(stream->newest ? &stream->newest->newer : &stream->oldest) = operation;
    stream->newest = operation;
    opencl_set_held(event, true);
    opencl_unlock();
    bool has_callback = opencl_next.clSetEventCallback(event, CL_COMPLETE, on_completion, operation) == CL_SUCCESS;
    opencl_lock();
    operation->awaits_callback &= has_callback;
    stop_using(operation);
}
