/* As much of CUDA's runtime as the code that nvcc writes needs. Each kernel takes no time. */
#include "mock_cupti.h"

static uint32_t correlation;

#define CALL(name) call(CUPTI_RUNTIME_TRACE_CBID_##name, &(name##_params){0})

static inline __attribute__((always_inline)) cudaError_t call(CUpti_CallbackId id, const void *parameters)
{
    cudaError_t result = cudaSuccess;
    CUpti_CallbackData data = {CUPTI_API_ENTER, .functionParams = parameters, .correlationId = ++correlation};
    cuCtxGetCurrent(&data.context);
    mock_callback(CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    mock_callback(CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
    return result;
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    (void)pointer, (void)size;
    cuInit(0);
    return CALL(cudaMalloc_v3020);
}

/* Their names are reserved, and their arguments do not matter. */
#define ENTRY(name)                             \
    long mock_##name(void) __asm__("__" #name); \
    long mock_##name(void)
#define NOTHING(name) \
    ENTRY(name)       \
    {                 \
        return 0;     \
    }

ENTRY(cudaLaunchKernel)
{
    CALL(cudaLaunchKernel_v7000);
    CUpti_ActivityKernel10 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = mock_now(), .end = mock_now(),
                                     .correlationId = correlation, .name = "kernel"};
    mock_add(&record, sizeof record);
    return 0;
}
NOTHING(cudaRegisterFatBinary)
NOTHING(cudaRegisterFatBinaryEnd)
NOTHING(cudaUnregisterFatBinary)
NOTHING(cudaRegisterFunction)
NOTHING(cudaInitModule)
NOTHING(cudaGetKernel)
NOTHING(cudaPushCallConfiguration)
NOTHING(cudaPopCallConfiguration)
