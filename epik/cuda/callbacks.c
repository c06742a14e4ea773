/* CUPTI's callbacks around each call. The runtime's calls make calls of the driver, and only the outermost is shown. */
#include "epik/cuda/cuda.h"

#include <errno.h>

enum { MOST_CORRELATIONS = 8 };

static _Thread_local struct cuda_thread {
    unsigned depth;
    struct cuda_function *function; /* the outermost */
    bool is_runtime;
    struct device_call call;
    uint32_t correlations[MOST_CORRELATIONS]; /* that its operations may carry */
    unsigned correlation_count;
} current;

/* nvcc links the runtime into the program, where only its place on the stack tells it: it calls CUPTI. */
static bool is_cuda(const void *address, void *lacks_runtime)
{
    static const char *const below[] = {"cuInit", "cuptiSubscribe", NULL}, *const runtime[] = {"cudaMalloc", NULL};
    if (epk_device_is_library(address, below))
        return true;
    bool is_runtime = *(bool *)lacks_runtime || epk_device_is_library(address, runtime);
    *(bool *)lacks_runtime = false;
    return is_runtime;
}

static const void *find_site(struct epk_thread *thread)
{
    return epk_find_site(thread, is_cuda, &(bool){current.is_runtime});
}

static bool launches(const struct cuda_function *function)
{
    return function->action == ACTION_KERNEL || function->action == ACTION_WORK;
}

static bool polls(const struct cuda_function *function)
{
    return function->action == ACTION_POLL_STREAM || function->action == ACTION_POLL_EVENT;
}

static bool waits(const struct cuda_function *function)
{
    return function->action == ACTION_SYNC_STREAM || function->action == ACTION_SYNC_EVENT ||
           function->action == ACTION_SYNC_CONTEXT || function->action == ACTION_FREE;
}

/* A thread that only allocates or cleans up is some library's helper, and gets no journal for that. */
static struct device_call begin_call(struct cuda_function *function)
{
    static _Atomic bool has_started;
    if (!has_started) { /* not earlier: a launcher may start CUDA, to list the devices */
        epk_device_start_recording();
        has_started = true;
    }
    if (polls(function))
        return epk_device_poll_begin();
    bool is_shown = epk_self ? function->action != ACTION_DESTROY_EVENT
                             : launches(function) || (waits(function) && function->action != ACTION_FREE);
    return is_shown ? epk_device_call_begin(&function->region, find_site) : (struct device_call){0};
}

static void enter(struct cuda_function *function, bool is_runtime, uint32_t correlation)
{
    if (!current.depth++) {
        current = (struct cuda_thread){1, function, .is_runtime = is_runtime};
        current.call = begin_call(function);
    }
    unsigned count = current.correlation_count;
    if (count && current.correlations[count - 1] == correlation)
        return;
    bool is_wanted = current.call.thread && launches(function) && count < MOST_CORRELATIONS &&
                     (launches(current.function) || current.function->action == ACTION_TIMED);
    cuda_set_ignored(correlation, !is_wanted);
    if (is_wanted)
        current.correlations[current.correlation_count++] = correlation;
}

static void act(const struct cuda_function *function, struct cuda_arguments arguments)
{
    uint64_t command = cuda_act(&current.call, function, arguments);
    for (unsigned i = 0; command && i < current.correlation_count; i++)
        EPK_RECORD(current.call.thread, DEVICES_TAG, command, devices_driver_tag(current.correlations[i]));
    current.correlation_count = 0;
}

static void leave(struct cuda_function *function, const CUpti_CallbackData *data)
{
    bool is_outermost = !--current.depth;
    if (!is_outermost && !(launches(function) && current.function->action == ACTION_TIMED))
        return;
    /* Both APIs have 0 for success. A capture ends even with an error. */
    bool has_acted = !*(const int *)data->functionReturnValue || function->action == ACTION_END_CAPTURE;
    struct cuda_arguments arguments = {0};
    if (has_acted && function->read)
        function->read(data->functionParams, &arguments);
    arguments.context = arguments.context ? arguments.context : data->context;
    if (!arguments.stream)
        arguments.stream = function->has_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (polls(function)) {
        has_acted = has_acted && current.call.thread && cuda_is_newly_finished(function, arguments);
        epk_device_poll_result(&current.call, &function->region, find_site, has_acted);
    }
    if (has_acted)
        act(function, arguments);
    if (!is_outermost)
        return;
    if (has_acted && current.call.thread && (waits(function) || polls(function) || function->action == ACTION_WORK))
        cuda_flush_now_and_then(current.call.thread);
    epk_device_call_end(&current.call);
}

void CUPTIAPI cuda_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    const CUpti_CallbackData *call = data;
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    struct cuda_function *function = NULL;
    if (is_runtime && id < CUPTI_RUNTIME_TRACE_CBID_SIZE)
        function = cuda_runtime_functions[id];
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        function = cuda_driver_functions[id];
    if (!function)
        return;
    int saved_errno = errno;
    if (call->callbackSite == CUPTI_API_ENTER) {
        enter(function, is_runtime, call->correlationId);
        if (function->action == ACTION_END_CONTEXT) /* its records would go with it */
            cupti.cuptiActivityFlushAll(0);
    } else if (current.depth) { /* else it is the call that started CUDA */
        leave(function, call);
    }
    errno = saved_errno;
}
