/* calls.h - the calls of CUDA's runtime and driver that are recorded, and what each does. callbacks.py makes the
 * tables. */
#ifndef EPIK_CUDA_CALLS_H
#define EPIK_CUDA_CALLS_H
#include "epik/devices/devices.h"

#include <cupti.h>

enum cuda_action {
    ACTION_TIMED, /* nothing but its time is recorded */
    ACTION_KERNEL,
    ACTION_WORK, /* any number of operations: a copy, a fill or a graph */
    ACTION_SYNC_STREAM,
    ACTION_SYNC_EVENT,
    ACTION_SYNC_CONTEXT,
    ACTION_FREE, /* may wait for the whole context */
    ACTION_POLL_STREAM,
    ACTION_POLL_EVENT,
    ACTION_RECORD_EVENT,
    ACTION_WAIT_EVENT,
    ACTION_DESTROY_EVENT,
    ACTION_CREATE_STREAM,
    ACTION_DESTROY_STREAM,
    ACTION_BEGIN_CAPTURE,
    ACTION_END_CAPTURE,
    ACTION_END_CONTEXT,
};

/* What a call lacks is zero. */
struct cuda_arguments {
    CUcontext context; /* else the thread's */
    CUstream stream;
    CUevent event;
    unsigned flags;
    bool frees_nothing;
};

struct cuda_function {
    struct epk_region region;
    enum cuda_action action;
    bool has_thread_stream; /* stream 0 is the thread's own, not the legacy one */
    /* Follows pointers, so only after a success. NULL if there is nothing to read. */
    void (*read)(const void *parameters, struct cuda_arguments *arguments);
};

#define CUDA_CALL(name, ...)                                                                          \
    &(struct cuda_function)                                                                           \
    {                                                                                                 \
        {name, "CUDA", .paradigm = OTF2_PARADIGM_CUDA, .role = OTF2_REGION_ROLE_WRAPPER}, __VA_ARGS__ \
    }

/* By CUPTI's callback id; NULL for a call that is left out. */
extern struct cuda_function *const cuda_runtime_functions[CUPTI_RUNTIME_TRACE_CBID_SIZE];
extern struct cuda_function *const cuda_driver_functions[CUPTI_DRIVER_TRACE_CBID_SIZE];
#endif
