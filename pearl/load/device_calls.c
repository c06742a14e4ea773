/* Keeps the calls that may launch operations or wait for them. A call inside another counts as the outer one. */
#include "pearl/load/devices.h"

#include <fnmatch.h>

unsigned pearl_device_use_of(const char *call)
{
    static const struct {
        const char *names;
        enum device_use use;
    } uses[] = {{"@(cu|cuda|hip)?(Module|Ext)Launch!(HostFunc*)", DEVICE_LAUNCHES},
                {"clEnqueue@(NDRangeKernel|Task|NativeKernel)", DEVICE_LAUNCHES},
                {"@(@(cu|cuda|hip)Memcpy|clEnqueue@(Read|Write|Copy))*", DEVICE_COPIES},
                {"@(cu|cuda|hip)@(Memcpy|?(Mem)Free)!(*Async*)", DEVICE_SYNCHRONISES},
                {"@(*Synchronize*|clFinish|clWaitForEvents)", DEVICE_SYNCHRONISES}};
    unsigned found = 0;
    for (size_t i = 0; i < LENGTH(uses); i++)
        found |= fnmatch(uses[i].names, call, FNM_EXTMATCH) == 0 ? uses[i].use : 0;
    return found;
}

static struct host_call *find_call(const struct loader *loader, uint32_t enter)
{
    struct host_call *call = loader->device_call ? &loader->shared->devices.calls.items[loader->device_call - 1] : NULL;
    return call && call->enter.event == enter ? call : NULL;
}

static struct host_call *open_call(struct loader *loader)
{
    const struct loader_frame *frame = loader_top(loader);
    uint32_t enter = frame->is_callback || region_calls_device(frame->kind) ? frame->enter : loader_add_event(loader);
    if (!find_call(loader, enter)) {
        array_push(&loader->shared->devices.calls,
                   (struct host_call){{loader->number, enter}, enter, frame->path, PEARL_NONE, 0});
        loader->device_call = (uint32_t)loader->shared->devices.calls.count;
    }
    return find_call(loader, enter);
}

static void name_stream(const struct loader *loader, struct host_call *call, OTF2_LocationRef id)
{
    const struct pearl_process *process = loader->process;
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
        if (loader->defs->locations.items[i].id == id)
            call->stream = i;
}

void loader_enter_device_call(struct loader *loader, OTF2_LocationRef stream)
{
    unsigned use = loader->defs->regions.items[loader_top(loader)->region].device_use;
    if (!use || loader->defs->names_operations)
        return;
    struct host_call *call = open_call(loader);
    call->use |= use;
    if (stream != OTF2_UNDEFINED_LOCATION)
        name_stream(loader, call, stream);
}

void loader_read_stream_of_call(struct loader *loader, const OTF2_AttributeList *attributes)
{
    struct host_call *call = find_call(loader, loader_top(loader)->enter);
    for (int i = 0; call && i < PEARL_STREAM_ATTRIBUTES; i++) {
        OTF2_AttributeRef id = loader->defs->attributes[PEARL_STREAM + i];
        OTF2_LocationRef stream;
        if (id != PEARL_NONE && OTF2_AttributeList_TestAttributeByID(attributes, id) &&
            OTF2_AttributeList_GetLocationRef(attributes, id, &stream) == OTF2_SUCCESS)
            name_stream(loader, call, stream);
    }
}

void loader_add_device_id(struct loader *loader, enum pearl_parameter parameter, uint64_t id)
{
    struct device_table *table = &loader->shared->devices;
    open_call(loader);
    array_push(parameter == PEARL_PARAMETER_LAUNCH ? &table->launches : &table->awaited,
               (struct device_reference){id, loader->device_call - 1});
}

void loader_leave_device_call(struct loader *loader, const struct loader_frame *frame, uint32_t leave)
{
    struct host_call *call = find_call(loader, frame->enter);
    if (call)
        call->leave = leave;
}
