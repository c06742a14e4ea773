/* Aborts where the adapter breaks a rule that CUPTI's headers state. REAL_CUPTI is the path of the real library. */
#include "mock_cupti.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef REAL_CUPTI
#define REAL_CUPTI "/usr/local/cuda/lib64/libcupti.so"
#endif

static CUpti_CallbackFunc subscribed;
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool is_called[CUPTI_CB_DOMAIN_SIZE][4096], is_enabled[CUPTI_ACTIVITY_KIND_COUNT], has_started;
static uint8_t *buffer;
static size_t capacity, used, dropped;

CUresult cuInit(unsigned flags)
{
    (void)flags;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    has_started = true;
    if (tool)
        ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = has_started ? (CUcontext)&has_started : NULL;
    return has_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result ? "error" : "success";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data)
{
    *subscriber = data;
    if (subscribed)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscribed = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    subscribed = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    (void)subscriber;
    is_called[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    assert(!memchr(is_enabled, true, sizeof is_enabled));
    timestamp = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed)
{
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    assert(kind != CUPTI_ACTIVITY_KIND_KERNEL);
    is_enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    is_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t size, CUpti_Activity **record)
{
    static __typeof__(cuptiActivityGetNextRecord) *real;
    if (!real)
        real = (__typeof__(real))dlsym(dlopen(REAL_CUPTI, RTLD_NOW | RTLD_DEEPBIND), __func__);
    assert(real && real != cuptiActivityGetNextRecord);
    return real(records, size, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    *count = dropped;
    dropped = 0;
    return CUPTI_SUCCESS;
}

static void *deliver(void *unused)
{
    if (buffer)
        complete(NULL, 0, buffer, capacity, used);
    buffer = NULL;
    return unused;
}

/* As if the buffer always had a record that is not complete. */
CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        deliver(NULL);
    return CUPTI_SUCCESS;
}

void mock_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (subscribed && is_called[domain][id])
        subscribed(NULL, domain, id, data);
    __asm__ volatile(""); /* no tail call */
}

uint64_t mock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timestamp ? timestamp() : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void mock_deliver(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, deliver, NULL);
    pthread_join(thread, NULL);
}

void mock_add(const void *record, size_t size)
{
    size_t most_records;
    if (!is_enabled[((const CUpti_Activity *)record)->kind])
        return;
    if (buffer && used + size > capacity)
        mock_deliver();
    if (!buffer) {
        request(&buffer, &capacity, &most_records);
        assert((uintptr_t)buffer % 8 == 0);
        used = 0;
    }
    memcpy(buffer + used, record, size);
    used += size;
}

void mock_drop_records(void)
{
    dropped++;
}
