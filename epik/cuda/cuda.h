/* cuda.h - the adapter for CUDA. The driver loads it at cuInit, and only then does it load CUPTI. Callbacks give the
 * host's calls and their order; activity records give the operations, which carry their call's correlation id. */
#ifndef EPIK_CUDA_CUDA_H
#define EPIK_CUDA_CUDA_H
#include "epik/cuda/calls.h"

#define CUPTI_FUNCTIONS(EACH)                    \
    EACH(cuptiGetVersion)                        \
    EACH(cuptiGetResultString)                   \
    EACH(cuptiSubscribe)                         \
    EACH(cuptiUnsubscribe)                       \
    EACH(cuptiEnableCallback)                    \
    EACH(cuptiActivityRegisterTimestampCallback) \
    EACH(cuptiActivityRegisterCallbacks)         \
    EACH(cuptiActivityEnable)                    \
    EACH(cuptiActivityDisable)                   \
    EACH(cuptiActivityGetNextRecord)             \
    EACH(cuptiActivityGetNumDroppedRecords)      \
    EACH(cuptiActivityFlushAll)

/* injection.c */
#define CUPTI_MEMBER(name) __typeof__(name) *(name);
extern struct cupti_functions {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
} cupti;

/* callbacks.c */
void CUPTIAPI cuda_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* streams.c: what a call that has succeeded does to streams and events, also if it is not recorded. Returns the
 * command that its operations belong to, or 0. */
uint64_t cuda_act(struct device_call *call, const struct cuda_function *function, struct cuda_arguments arguments);
/* After a poll has found it finished: whether the program learns this for the first time. */
bool cuda_is_newly_finished(const struct cuda_function *function, struct cuda_arguments arguments);

/* activities.c */
CUptiResult cuda_start_activities(void);
void cuda_set_ignored(uint32_t correlation, bool is_ignored); /* the operations of that call */
void cuda_flush_now_and_then(struct epk_thread *thread);
#endif
