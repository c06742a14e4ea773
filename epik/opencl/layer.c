/* The layer's entry points, and the calls of which only the time is recorded. */
#include "epik/opencl/layer.h"

#include <pthread.h>
#include <string.h>

cl_icd_dispatch opencl_next;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void opencl_lock(void)
{
    pthread_mutex_lock(&lock);
}

void opencl_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static bool is_loader_or_layer(const void *address, void *unused)
{
    static const char *const symbols[] = {"clGetPlatformIDs", "clInitLayer", NULL};
    (void)unused;
    return epk_device_is_library(address, symbols);
}

const void *opencl_site(struct epk_thread *thread)
{
    return epk_find_site(thread, is_loader_or_layer, NULL);
}

#define TIMED(type, name, before, parameters, arguments)                       \
    static type CL_API_CALL wrap_##name parameters                             \
    {                                                                          \
        OPENCL_CALL(name);                                                     \
        before;                                                                \
        struct device_call call = epk_device_call_begin(&region, opencl_site); \
        type result = opencl_next.name arguments;                              \
        epk_device_call_end(&call);                                            \
        return result;                                                         \
    }

typedef void CL_CALLBACK context_callback(const char *, const void *, size_t, void *);
typedef void CL_CALLBACK program_callback(cl_program, void *);

/* A launcher that only lists the devices makes no context, and so is not recorded. */
TIMED(cl_context, clCreateContext, epk_device_start_recording(),
      (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices, context_callback *notify,
       void *data, cl_int *error),
      (properties, count, devices, notify, data, error))
TIMED(cl_context, clCreateContextFromType, epk_device_start_recording(),
      (const cl_context_properties *properties, cl_device_type type, context_callback *notify, void *data,
       cl_int *error),
      (properties, type, notify, data, error))
TIMED(cl_int, clGetDeviceIDs, ,
      (cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id *devices, cl_uint *count),
      (platform, type, most, devices, count))
TIMED(cl_int, clBuildProgram, ,
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, program_callback *notify,
       void *data),
      (program, count, devices, options, notify, data))
TIMED(cl_int, clCompileProgram, ,
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, cl_uint header_count,
       const cl_program *headers, const char **names, program_callback *notify, void *data),
      (program, count, devices, options, header_count, headers, names, notify, data))
TIMED(cl_program, clLinkProgram, ,
      (cl_context context, cl_uint count, const cl_device_id *devices, const char *options, cl_uint input_count,
       const cl_program *inputs, program_callback *notify, void *data, cl_int *error),
      (context, count, devices, options, input_count, inputs, notify, data, error))
TIMED(cl_mem, clCreateBuffer, , (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error),
      (context, flags, size, host, error))
TIMED(cl_int, clFlush, , (cl_command_queue queue), (queue))

EPK_EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_used)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char title[] = "Tarry";
    size_t needed = name == CL_LAYER_API_VERSION ? sizeof version : sizeof title;
    if ((name != CL_LAYER_API_VERSION && name != CL_LAYER_NAME) || (value && size < needed))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, name == CL_LAYER_API_VERSION ? (const void *)&version : title, needed);
    if (size_used)
        *size_used = needed;
    return CL_SUCCESS;
}

/* It is called again if the loader was unloaded in between, as happens once MPI has listed the hardware. */
EPK_EXPORT cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                                          const cl_icd_dispatch **own)
{
    static atomic_flag has_fork_handlers = ATOMIC_FLAG_INIT;
    static cl_icd_dispatch wrappers;
    cl_icd_dispatch *table = &wrappers;
    enum { ENTRIES = sizeof wrappers / sizeof wrappers.clFinish };
    if (!target || !own_count || !own || target->clFlush == wrap_clFlush) /* it would call itself */
        return CL_INVALID_VALUE;
    *own_count = count < ENTRIES ? count : ENTRIES;
    memcpy(&opencl_next, target, *own_count * sizeof wrappers.clFinish);
    wrappers = opencl_next;
    OPENCL_WRAP(clCreateContext);
    OPENCL_WRAP(clCreateContextFromType);
    OPENCL_WRAP(clGetDeviceIDs);
    OPENCL_WRAP(clBuildProgram);
    OPENCL_WRAP(clCompileProgram);
    OPENCL_WRAP(clLinkProgram);
    OPENCL_WRAP(clCreateBuffer);
    OPENCL_WRAP(clFlush);
    opencl_wrap_queues(table);
    opencl_wrap_events(table);
    opencl_wrap_enqueues(table);
    if (!atomic_flag_test_and_set(&has_fork_handlers))
        pthread_atfork(opencl_lock, opencl_unlock, opencl_unlock);
    epk_device_adapter_loaded(DEVICE_OPENCL);
    *own = table;
    return CL_SUCCESS;
}
