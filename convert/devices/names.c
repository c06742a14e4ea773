/* The names of operations and streams, for traces and summaries alike. */
#include "convert/names.h"

#include "convert/devices/devices.h"

const struct region *devices_region(struct convert_process *public, uint64_t number)
{
    struct device_work *work = public->state[CONVERT_DEVICES];
    struct process *process = (struct process *)public;
    uint64_t *known = map_at(&work->regions, number);
    if (!*known) {
        struct convert_region description = process_declared_region(process, number)->description;
        char *name = symbol_name(description.name);
        description.name = name;
        *known = (uintptr_t)process_region(process, &description);
        free(name);
    }
    return (const struct region *)(uintptr_t)*known;
}

void devices_name_stream(const struct device_work *work, uint64_t device, uint64_t stream, char name[CONVERT_NAME_SIZE])
{
    struct device_description known = {.index = device};
    if (device < work->devices.count && work->devices.items[device].name)
        known = work->devices.items[device];
    snprintf(name, CONVERT_NAME_SIZE, "%s[%u:%u]%s%s", known.paradigm == OTF2_PARADIGM_CUDA ? "CUDA" : "OpenCL",
             (unsigned)known.index, (unsigned)stream, known.name && *known.name ? " " : "",
             known.name ? known.name : "");
}
