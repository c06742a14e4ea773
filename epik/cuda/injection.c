/* Starts CUPTI, or stands back and says why. */
#include "common/settings.h"
#include "epik/cuda/cuda.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { VERSIONS_PER_RELEASE = 10000 };

struct cupti_functions cupti;
static char problem[512];

/* The program's own copy comes first, since two would not know of each other. */
static bool load(void)
{
    char path[sizeof CUPTI_DIRECTORY + 32];
    snprintf(path, sizeof path, "%s/libcupti.so.%d", CUPTI_DIRECTORY, CUPTI_API_VERSION / VERSIONS_PER_RELEASE);
    void *library = dlopen(path + sizeof CUPTI_DIRECTORY, RTLD_NOW | RTLD_NODELETE);
    library = library ? library : dlopen(path, RTLD_NOW | RTLD_NODELETE);
    bool ok = library;
#define FIND(name) ok = ok && (cupti.name = (__typeof__(name) *)dlsym(library, #name));
    CUPTI_FUNCTIONS(FIND)
    const char *error = dlerror(); /* the program must not find it there */
    if (!ok)
        snprintf(problem, sizeof problem, "cannot load CUPTI: %s", error ? error : path);
    return ok;
}

static bool succeeds(CUptiResult result)
{
    const char *text = "unknown error";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(problem, sizeof problem, "another tool is using CUPTI");
    else if (result != CUPTI_SUCCESS && (cupti.cuptiGetResultString(result, &text), true))
        snprintf(problem, sizeof problem, "CUPTI does not start (%s)", text);
    return result == CUPTI_SUCCESS;
}

/* The layouts of records change with CUDA's releases. */
static bool is_compatible(void)
{
    uint32_t version = 0;
    cupti.cuptiGetVersion(&version);
    if (version / VERSIONS_PER_RELEASE == CUPTI_API_VERSION / VERSIONS_PER_RELEASE)
        return true;
    snprintf(problem, sizeof problem, "Tarry was built for CUPTI %d, not %u", CUPTI_API_VERSION, version);
    return false;
}

/* Single calls may be refused, such as those that a release has dropped. */
static void enable_calls(CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackId id = 0; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; id++)
        if (cuda_runtime_functions[id])
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    for (CUpti_CallbackId id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (cuda_driver_functions[id])
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

static void flush_at_exit(void)
{
    if (epk_recording && !epk_is_worker)
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* Subscribing comes first, so that nothing of another client's is changed. */
static bool start(void)
{
    CUpti_SubscriberHandle subscriber;
    if (!load() || !is_compatible() || !succeeds(cupti.cuptiSubscribe(&subscriber, cuda_on_call, NULL)))
        return false;
    if (!succeeds(cuda_start_activities())) {
        cupti.cuptiUnsubscribe(subscriber);
        return false;
    }
    enable_calls(subscriber);
    epk_count_library((uintptr_t)cupti.cuptiSubscribe);
    atexit(flush_at_exit); /* as late as this, it runs before the driver's own */
    return true;
}

static void report_problem(void)
{
    epk_device_warn("CUDA's calls, kernels and copies were not recorded: %s", problem);
}

EPK_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    static struct epk_adapter reporter = {.start = report_problem}; /* recording may start later */
    int saved_errno = errno;
    epk_device_adapter_loaded(DEVICE_CUDA);
    bool is_wanted = setting_on(SETTING_DEVICES) && (setting_on(SETTING_TRACE) || setting_on(SETTING_SUMMARY));
    if (!atomic_flag_test_and_set(&has_run) && is_wanted && !start())
        epk_register(&reporter);
    errno = saved_errno;
    return 1;
}
