/* Reads a stream. Its operations get their call paths only when their launches are known. Score-P writes a copy as a
 * one-sided transfer, without a region. */
#include "pearl/load/amounts.h"
#include "pearl/load/calls.h"
#include "pearl/load/devices.h"

static uint32_t open_operation(const struct loader *loader)
{
    return loader->operation - 1;
}

static void begin_operation(struct loader *loader, uint32_t region)
{
    if (!loader->timeline.events.count)
        pearl_append_event(&loader->timeline, 0, PEARL_NO_PATH);
    array_push(&loader->process->operations,
               (struct pearl_operation){{loader->number, loader_add_event(loader)}, {PEARL_NONE, PEARL_NONE}, 0});
    array_push(&loader->shared->devices.regions, region);
    loader->operation = (uint32_t)loader->process->operations.count;
    loader->operation_depth = 0;
    *loader_amount_of_operation(loader, PEARL_VISIT_COUNT) = 1;
}

void loader_end_operation(struct loader *loader)
{
    if (loader->operation)
        loader_add_event(loader);
    loader->operation = 0;
}

double *loader_amount_of_operation(struct loader *loader, uint32_t amount)
{
    if (!loader->operation)
        return NULL;
    if (!loader_is_in_part(loader))
        return &loader->uncounted;
    array_push(&loader->shared->devices.amounts, (struct operation_amount){0, open_operation(loader), amount});
    return &array_last(&loader->shared->devices.amounts)->value;
}

static bool is_work(const struct pearl_defs *defs, uint32_t region)
{
    enum region_kind kind = defs->regions.items[region].properties.kind;
    return kind != REGION_DEVICE_IDLE && kind != REGION_OVERHEAD;
}

static OTF2_CallbackCode on_boundary(struct loader *loader, uint64_t timestamp, OTF2_RegionRef id, bool enters)
{
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    uint32_t region = pearl_index(&loader->defs->region_ids, id);
    if (region == PEARL_NONE)
        return loader_bad_reference(loader, "an undefined region");
    if (!is_work(loader->defs, region))
        return OTF2_CALLBACK_SUCCESS;
    if (enters && !loader->operation_depth) {
        loader_end_operation(loader);
        begin_operation(loader, region);
    }
    if (enters)
        loader->operation_depth++;
    else if (loader->operation_depth && !--loader->operation_depth)
        loader_end_operation(loader);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(EVENT_PARAMETERS, OTF2_RegionRef id)
{
    return on_boundary(data, timestamp, id, true);
}

static OTF2_CallbackCode on_leave(EVENT_PARAMETERS, OTF2_RegionRef id)
{
    return on_boundary(data, timestamp, id, false);
}

static OTF2_CallbackCode on_copy(struct loader *loader, uint64_t timestamp, uint32_t region, uint64_t bytes)
{
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (!loader->operation_depth) {
        loader_end_operation(loader);
        begin_operation(loader, region);
    }
    *loader_amount_of_operation(loader, PEARL_BYTES_COPIED) = (double)bytes;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_get(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes, uint64_t id)
{
    return on_copy(data, timestamp, ((struct loader *)data)->defs->to_device_region, bytes);
}

static OTF2_CallbackCode on_put(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes, uint64_t id)
{
    return on_copy(data, timestamp, ((struct loader *)data)->defs->to_host_region, bytes);
}

static OTF2_CallbackCode on_copied(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint64_t id)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp) && !loader->operation_depth)
        loader_end_operation(loader);
    return loader_skip(loader);
}

static OTF2_CallbackCode on_parameter(EVENT_PARAMETERS, OTF2_ParameterRef id, uint64_t value)
{
    struct loader *loader = data;
    const uint32_t *known = loader->defs->parameters;
    struct device_table *table = &loader->shared->devices;
    if (!loader_accept(loader, timestamp) || !loader->operation || id == PEARL_NONE)
        return loader_skip(loader);
    if (id == known[PEARL_PARAMETER_OPERATION])
        *map_at(&table->operations, value) = open_operation(loader);
    else if (id == known[PEARL_PARAMETER_AFTER])
        array_push(&table->predecessors, (struct device_reference){value, open_operation(loader)});
    else if (id == known[PEARL_PARAMETER_BYTES])
        *loader_amount_of_operation(loader, PEARL_BYTES_COPIED) = (double)value;
    return OTF2_CALLBACK_SUCCESS;
}

void loader_register_streams(OTF2_EvtReaderCallbacks *callbacks)
{
    loader_register_amounts(callbacks);
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks, on_get);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks, on_put);
    OTF2_EvtReaderCallbacks_SetRmaOpCompleteBlockingCallback(callbacks, on_copied);
    OTF2_EvtReaderCallbacks_SetRmaOpCompleteNonBlockingCallback(callbacks, on_copied);
    OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(callbacks, on_parameter);
}
