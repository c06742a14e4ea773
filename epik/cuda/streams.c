/* CUDA's rules of order, as queues (journal/devices.h). A stream is an in-order queue. Each context has two more: one
 * with all its commands, for those that wait for the whole device, and one with those of its blocking streams, in
 * which the commands of the legacy default stream are barriers. */
#include "epik/cuda/cuda.h"
#include "epik/devices/handle_table.h"

#include <pthread.h>

struct cuda_stream {
    const void *handle;
    struct cuda_context *context;
    uint32_t queue;
    bool is_blocking, has_news; /* the second: commands that the program has not seen finish */
    uintptr_t capture;          /* its latest, or 0 */
};

/* Never freed. */
struct cuda_context {
    const void *handle;
    uint32_t queue;
    struct cuda_stream legacy;
};

struct cuda_event {
    const void *handle;
    uint64_t command;
    uintptr_t capture;
    bool has_news;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *contexts, *streams, *events, *captures;
static _Thread_local void *thread_streams; /* by context */

static struct cuda_context *context_of(CUcontext handle)
{
    struct cuda_context *context = handle_at(&contexts, handle, sizeof *context);
    if (context && !context->queue) {
        context->queue = epk_device_new_queue();
        context->legacy = (struct cuda_stream){.context = context, .queue = epk_device_new_queue()};
    }
    return context;
}

/* One whose creation was not seen counts as non-blocking, which invents no order. */
static struct cuda_stream *stream_of(struct cuda_arguments arguments)
{
    struct cuda_context *context = context_of(arguments.context);
    if (!context || arguments.stream == CU_STREAM_LEGACY)
        return context ? &context->legacy : NULL;
    bool is_threads = arguments.stream == CU_STREAM_PER_THREAD;
    struct cuda_stream *stream = is_threads ? handle_at(&thread_streams, context, sizeof *stream)
                                            : handle_at(&streams, arguments.stream, sizeof *stream);
    if (stream && !stream->queue)
        *stream = (struct cuda_stream){stream->handle, context, epk_device_new_queue(), .is_blocking = is_threads};
    return stream;
}

/* What is captured into a graph does not run. */
static bool is_capturing(uintptr_t capture)
{
    return capture && handle_find(&captures, (const void *)capture);
}

/* The command is empty if it does not run. */
static struct device_command command_in(struct cuda_stream *stream)
{
    struct device_command command = {0};
    if (!stream || is_capturing(stream->capture))
        return command;
    device_join(&command, stream->queue, DEVICES_IN_ORDER);
    device_join(&command, stream->context->queue, 0);
    if (stream->is_blocking)
        device_join(&command, stream->context->legacy.queue, 0);
    stream->has_news = true;
    return command;
}

static uint64_t add_command(struct device_call *call, struct cuda_stream *stream, bool is_kernel)
{
    static struct epk_region kernel = {"a CUDA kernel", "CUDA_KERNEL", .paradigm = OTF2_PARADIGM_CUDA,
                                       .role = OTF2_REGION_ROLE_FUNCTION};
    struct device_command command = command_in(stream);
    command.region = is_kernel && call->thread ? epk_region_number(&kernel) : 0;
    return command.count ? epk_device_add_command(call, &command) : 0;
}

static void record_event(struct device_call *call, struct cuda_arguments arguments)
{
    struct cuda_stream *stream = stream_of(arguments);
    struct cuda_event *event = handle_at(&events, arguments.event, sizeof *event);
    if (event && stream)
        *event = (struct cuda_event){arguments.event, add_command(call, stream, false), stream->capture, true};
}

/* A stream joins a capture by waiting for one of its events. */
static void wait_for_event(struct device_call *call, struct cuda_arguments arguments)
{
    struct cuda_stream *stream = stream_of(arguments);
    const struct cuda_event *event = handle_find(&events, arguments.event);
    if (event && stream && is_capturing(event->capture))
        stream->capture = event->capture;
    else if (event)
        epk_device_after(call, add_command(call, stream, false), event->command);
}

static void await_stream(struct device_call *call, struct cuda_arguments arguments)
{
    struct cuda_stream *stream = stream_of(arguments);
    if (stream)
        epk_device_await_queue(call, stream->queue, DEVICES_SURELY);
}

static void await_event(struct device_call *call, struct cuda_arguments arguments)
{
    struct cuda_event *event = handle_find(&events, arguments.event);
    if (event) {
        epk_device_await(call, event->command, DEVICES_SURELY);
        event->has_news = false;
    }
}

static void await_context(struct device_call *call, struct cuda_arguments arguments, enum devices_certainty certainty)
{
    const struct cuda_context *context = context_of(arguments.context);
    if (context && !arguments.frees_nothing)
        epk_device_await_queue(call, context->queue, certainty);
}

static void change_stream(enum cuda_action action, struct cuda_arguments arguments)
{
    static uintptr_t capture_count;
    _Static_assert(cudaStreamNonBlocking == CU_STREAM_NON_BLOCKING, "both APIs are read alike");
    if (action == ACTION_CREATE_STREAM || action == ACTION_DESTROY_STREAM)
        handle_remove(&streams, arguments.stream);
    struct cuda_stream *stream = action == ACTION_DESTROY_STREAM ? NULL : stream_of(arguments);
    if (stream && action == ACTION_CREATE_STREAM)
        stream->is_blocking = !(arguments.flags & CU_STREAM_NON_BLOCKING);
    else if (stream && action == ACTION_BEGIN_CAPTURE)
        handle_at(&captures, (const void *)(stream->capture = ++capture_count), sizeof(void *));
    else if (stream)
        handle_remove(&captures, (const void *)stream->capture);
}

uint64_t cuda_act(struct device_call *call, const struct cuda_function *function, struct cuda_arguments arguments)
{
    uint64_t command = 0;
    if (!epk_recording || epk_is_worker) /* a forked child may have inherited the lock */
        return 0;
    pthread_mutex_lock(&lock);
    switch (function->action) {
    case ACTION_KERNEL:
    case ACTION_WORK:
        command = add_command(call, stream_of(arguments), function->action == ACTION_KERNEL);
        break;
    case ACTION_SYNC_STREAM:
    case ACTION_POLL_STREAM:
        await_stream(call, arguments);
        break;
    case ACTION_SYNC_EVENT:
    case ACTION_POLL_EVENT:
        await_event(call, arguments);
        break;
    case ACTION_SYNC_CONTEXT:
        await_context(call, arguments, DEVICES_SURELY);
        break;
    case ACTION_FREE:
        await_context(call, arguments, DEVICES_PERHAPS);
        break;
    case ACTION_RECORD_EVENT:
        record_event(call, arguments);
        break;
    case ACTION_WAIT_EVENT:
        wait_for_event(call, arguments);
        break;
    case ACTION_DESTROY_EVENT:
        handle_remove(&events, arguments.event);
        break;
    case ACTION_CREATE_STREAM:
    case ACTION_DESTROY_STREAM:
    case ACTION_BEGIN_CAPTURE:
    case ACTION_END_CAPTURE:
        change_stream(function->action, arguments);
        break;
    case ACTION_TIMED:
    case ACTION_END_CONTEXT:
        break;
    }
    pthread_mutex_unlock(&lock);
    return command;
}

bool cuda_is_newly_finished(const struct cuda_function *function, struct cuda_arguments arguments)
{
    pthread_mutex_lock(&lock);
    struct cuda_event *event = handle_find(&events, arguments.event);
    struct cuda_stream *stream = function->action == ACTION_POLL_STREAM ? stream_of(arguments) : NULL;
    bool is_new = stream ? stream->has_news : event && event->has_news;
    if (stream)
        stream->has_news = false;
    pthread_mutex_unlock(&lock);
    return is_new;
}
