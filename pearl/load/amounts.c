#include "pearl/load/amounts.h"

#include "pearl/load/calls.h"
#include "pearl/load/devices.h"
#include "pearl/load/mpi.h"
#include "pearl/part.h"

#include <math.h>

static double *amount_at(struct loader *loader, uint32_t amount, uint32_t path)
{
    array_extend(&loader->location->amounts, (size_t)amount + 1);
    return pearl_column_at(&loader->location->amounts.items[amount], path);
}

double *loader_amount(struct loader *loader, uint32_t amount, uint32_t path)
{
    return loader_is_in_part(loader) ? amount_at(loader, amount, path) : &loader->uncounted;
}

/* Of the visit that ends now. */
static double share_in_part(const struct loader *loader, const struct loader_frame *frame)
{
    uint64_t enter = pearl_time(&loader->timeline, frame->enter), leave = loader_now(loader);
    uint64_t inside = pearl_time_in_part(&loader->part, leave) - pearl_time_in_part(&loader->part, enter);
    return leave > enter ? (double)inside / (double)(leave - enter) : loader_is_in_part(loader);
}

void loader_add_time_parts(struct loader *loader, const OTF2_AttributeList *attributes)
{
    const struct loader_frame *frame = loader_top(loader);
    if (frame->is_callback || frame->path == PEARL_NO_PATH) /* a callback's time is the call's */
        return;
    for (int part = 0; part < TIME_PARTS; part++) {
        OTF2_AttributeRef id = loader->defs->attributes[PEARL_PART_OF_TIME + part];
        uint64_t ns;
        if (id != PEARL_NONE && OTF2_AttributeList_TestAttributeByID(attributes, id) &&
            OTF2_AttributeList_GetUint64(attributes, id, &ns) == OTF2_SUCCESS)
            *amount_at(loader, PEARL_TIME_PART + part, frame->path) += share_in_part(loader, frame) * (double)ns;
    }
}

static double number_of(OTF2_Type type, OTF2_MetricValue value)
{
    if (type == OTF2_TYPE_DOUBLE)
        return isfinite(value.floating_point) ? value.floating_point : 0;
    return type == OTF2_TYPE_INT64 ? (double)value.signed_int : (double)value.unsigned_int;
}

/* Running totals can exceed what a double holds exactly, so integers are subtracted as integers. */
static double increase_of(struct loader *loader, uint32_t counter, OTF2_Type type, OTF2_MetricValue value)
{
    array_extend(&loader->counter_totals, (size_t)counter + 1);
    struct counter_total *total = &loader->counter_totals.items[counter];
    struct counter_total before = *total;
    *total = (struct counter_total){value, true};
    if (!before.known)
        return 0;
    if (type == OTF2_TYPE_DOUBLE)
        return number_of(type, value) - number_of(type, before.value);
    return (double)(int64_t)(value.unsigned_int - before.value.unsigned_int);
}

static OTF2_CallbackCode on_counters(EVENT_PARAMETERS, OTF2_MetricRef id, uint8_t count, const OTF2_Type *types,
                                     const OTF2_MetricValue *values)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    uint32_t set = pearl_index(&loader->defs->counter_set_ids, id);
    if (set == PEARL_NONE || loader->defs->counter_sets.items[set].count != count)
        return loader_bad_reference(loader, "an undefined counter");
    /* A reading comes just before an Enter or Leave, so what it adds belongs to the region that is still on top. */
    const struct loader_frame *frame = loader_top(loader);
    uint32_t path = frame->path;
    if (frame->region == PEARL_NONE && !array_last(&loader->levels)->task)
        path = PEARL_NO_PATH;
    /* A source of metrics has no call paths, so its readings stand for the whole program. */
    if (loader->defs->locations.items[loader->number].type == PEARL_METRIC_SOURCE)
        path = loader->shared->program_path;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = loader->defs->set_members.items[loader->defs->counter_sets.items[set].first + i];
        if (index == PEARL_NONE)
            continue;
        const struct pearl_counter *counter = &loader->defs->counters.items[index];
        double value =
            counter->scale * (counter->mode == PEARL_RUNNING_TOTAL ? increase_of(loader, index, types[i], values[i])
                                                                   : number_of(types[i], values[i]));
        double *sum = path == PEARL_NO_PATH ? loader_amount_of_operation(loader, PEARL_FIRST_COUNTER + index)
                                            : loader_amount(loader, PEARL_FIRST_COUNTER + index, path);
        if (sum)
            *sum = counter->mode == PEARL_LEVEL ? fmax(*sum, value) : *sum + value;
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_file_begin(EVENT_PARAMETERS, OTF2_IoHandleRef handle, OTF2_IoOperationMode mode,
                                       OTF2_IoOperationFlag flags, uint64_t bytes, uint64_t id)
{
    struct loader *loader = data;
    uint32_t path = loader_top(loader)->path;
    if (!loader_accept(loader, timestamp) || loader->paused || path == PEARL_NO_PATH ||
        mode == OTF2_IO_OPERATION_MODE_FLUSH)
        return loader_skip(loader);
    *loader_amount(loader, PEARL_FILE_OPERATIONS, path) += 1;
    if (flags & OTF2_IO_OPERATION_FLAG_COLLECTIVE && !(flags & OTF2_IO_OPERATION_FLAG_NON_BLOCKING))
        loader_call_is_collective(loader, PEARL_FILE_TRANSFER, pearl_index(&loader->defs->file_comms, handle));
    *map_at(&loader->file_operations, hash_add(hash_add(0, handle), id)) =
        pearl_pair(mode == OTF2_IO_OPERATION_MODE_READ ? PEARL_FILE_BYTES_READ : PEARL_FILE_BYTES_WRITTEN, path);
    return OTF2_CALLBACK_SUCCESS;
}

/* The bytes go to the call that asked for them, even if another completes it. */
static OTF2_CallbackCode on_file_complete(EVENT_PARAMETERS, OTF2_IoHandleRef handle, uint64_t bytes, uint64_t id)
{
    struct loader *loader = data;
    uint64_t operation;
    if (!loader_accept(loader, timestamp))
        return loader_skip(loader);
    if (region_is_poll(loader_top(loader)->kind))
        loader_add_event(loader); /* a poll without one has failed */
    loader_count_completion(loader, PEARL_COMPLETED_FILE_IO, bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes);
    if (map_remove(&loader->file_operations, hash_add(hash_add(0, handle), id), &operation) &&
        bytes != OTF2_UNDEFINED_UINT64)
        *loader_amount(loader, (uint32_t)(operation >> 32), (uint32_t)operation) += (double)bytes;
    return loader_skip(loader);
}

static OTF2_CallbackCode on_file_close(EVENT_PARAMETERS, OTF2_IoHandleRef handle)
{
    struct loader *loader = data;
    loader_call_is_collective(loader, PEARL_FILE_MANAGEMENT, pearl_index(&loader->defs->file_comms, handle));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_file_open(EVENT_PARAMETERS, OTF2_IoHandleRef handle, OTF2_IoAccessMode mode,
                                      OTF2_IoCreationFlag creation, OTF2_IoStatusFlag status)
{
    return on_file_close(location_id, timestamp, position, data, attributes, handle);
}

void loader_register_amounts(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetIoCreateHandleCallback(callbacks, on_file_open);
    OTF2_EvtReaderCallbacks_SetIoDestroyHandleCallback(callbacks, on_file_close);
    OTF2_EvtReaderCallbacks_SetMetricCallback(callbacks, on_counters);
    OTF2_EvtReaderCallbacks_SetIoOperationBeginCallback(callbacks, on_file_begin);
    OTF2_EvtReaderCallbacks_SetIoOperationCompleteCallback(callbacks, on_file_complete);
}
