/* devices.h - the kernels and copies of a process's devices, and what ties them to its threads.
 *
 * A stream is a location. Its first event is the start of the trace; then each operation has two, its begin and its
 * end, and between operations the stream is in no call path. An operation's call path is below that of its launch. */
#ifndef PEARL_DEVICES_H
#define PEARL_DEVICES_H
#include "pearl/trace.h"

/* One device's operations on all its streams, in the order in which they begin. It has at least one. */
struct pearl_device {
    const struct pearl_process *process;
    ARRAY(const struct pearl_operation *) operations;
};
typedef ARRAY(struct pearl_device) pearl_device_array;

/* Those of this rank's processes, in order. The caller frees the result. */
pearl_device_array pearl_list_devices(const struct pearl_trace *trace);
void pearl_devices_free(pearl_device_array *devices);

/* Among the locations from `first` up to `end`, the first stream of the device that a stream's name gives; or
 * PEARL_NONE. */
uint32_t pearl_find_device(const struct pearl_defs *defs, uint32_t first, uint32_t end, const char *name);

static inline uint64_t pearl_begin_of(const struct pearl_trace *trace, const struct pearl_operation *operation)
{
    return pearl_time_of(trace, operation->begin);
}

static inline struct pearl_event_id pearl_end_event_of(const struct pearl_operation *operation)
{
    return (struct pearl_event_id){operation->begin.location, operation->begin.event + 1};
}

static inline uint64_t pearl_end_of(const struct pearl_trace *trace, const struct pearl_operation *operation)
{
    return pearl_time_of(trace, pearl_end_event_of(operation));
}

/* Whatever else a producer puts on a stream is a kernel. */
static inline bool pearl_is_transfer(const struct pearl_trace *trace, struct pearl_event_id begin)
{
    return region_is_device_transfer(pearl_kind_at(trace, pearl_location(trace, begin.location), begin.event));
}

static inline bool pearl_is_stream(const struct pearl_defs *defs, uint32_t location)
{
    return defs->locations.items[location].type == PEARL_GPU;
}
#endif
