/* Somebody else's OpenCL layer, which prints the properties of each queue that it sees being made. Its clock
 * is far from the host's, and runs a thousandth faster. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static cl_icd_dispatch next, own;

static cl_command_queue create(cl_context context, cl_device_id device, cl_command_queue_properties asked,
                               cl_int *error)
{
    cl_command_queue queue = next.clCreateCommandQueue(context, device, asked, error);
    printf("layer %d\n", (int)asked);
    return queue;
}

static cl_int skewed_time(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *size_used)
{
    cl_int result = next.clGetEventProfilingInfo(event, name, size, value, size_used);
    if (result == CL_SUCCESS)
        *(cl_ulong *)value += *(cl_ulong *)value / 1000 + ((cl_ulong)1 << 63);
    return result;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_used)
{
    (void)size, (void)size_used;
    if (name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count, const cl_icd_dispatch **table)
{
    own = next = *target;
    own.clCreateCommandQueue = create;
    own.clGetEventProfilingInfo = skewed_time;
    *own_count = count;
    *table = &own;
    return CL_SUCCESS;
}
