#include "pearl/devices.h"

#include "common/sort.h"

static uint64_t begin_key(const void *operation, const void *trace)
{
    return pearl_begin_of(trace, *(const struct pearl_operation *const *)operation);
}

pearl_device_array pearl_list_devices(const struct pearl_trace *trace)
{
    pearl_device_array devices = {0};
    struct map indices = {0}; /* plus 1 */
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (operation, &process->operations) {
            uint64_t *index = map_at(&indices, trace->defs->locations.items[operation->begin.location].device);
            *index = *index ? *index : devices.count + 1;
            array_extend(&devices, *index);
            devices.items[*index - 1].process = process;
            array_push(&devices.items[*index - 1].operations, operation);
        }
    ARRAY_EACH (device, &devices)
        stable_sort_array(&device->operations, begin_key, trace);
    map_free(&indices);
    return devices;
}

void pearl_devices_free(pearl_device_array *devices)
{
    ARRAY_EACH (device, devices)
        array_free(&device->operations);
    array_free(devices);
}

/* A stream is called like "CUDA[device:stream]". One with any other name is taken to have a device to itself. */
uint32_t pearl_find_device(const struct pearl_defs *defs, uint32_t first, uint32_t end, const char *name)
{
    size_t length = strcspn(name, ":");
    for (uint32_t i = first; name[length] && memchr(name, '[', length) && i < end; i++)
        if (pearl_is_stream(defs, i) && strncmp(defs->location_names.items[i], name, length + 1) == 0)
            return i;
    return PEARL_NONE;
}
