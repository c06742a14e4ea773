/* Translates the records of transfers, waits and locks into OTF2's one-sided events, on the window over all PEs. */
#include "convert/shmem/location.h"

/* The list is empty again once an event has taken it. */
static OTF2_AttributeList *place(struct shmem_location *own, uint64_t address, uint64_t extent)
{
    OTF2_AttributeList_AddUint64(own->attributes, own->process->address, address);
    OTF2_AttributeList_AddUint64(own->attributes, own->process->extent, extent);
    return own->attributes;
}

static uint64_t pending_key(uint64_t context, uint32_t pe)
{
    return hash_add(hash_add(0, context), pe);
}

static uint64_t shared_id(struct shmem_location *own, uint64_t context, uint32_t pe, bool is_put)
{
    uint64_t *number = map_at(&own->pending_numbers, pending_key(context, pe));
    if (!*number) {
        array_push(&own->pending, (struct shmem_pending){context, ++own->last_id, pe, false});
        *number = own->pending.count;
    }
    own->pending.items[*number - 1].has_puts |= is_put;
    return own->pending.items[*number - 1].id;
}

void shmem_complete_blocking(struct convert_location *location, uint64_t time)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    if (!own || !own->blocking_id)
        return;
    OTF2_EvtWriter_RmaOpCompleteBlocking(location->writer, NULL, time, own->process->window, own->blocking_id);
    own->blocking_id = 0;
}

static void transfer(struct convert_location *location, const struct journal_record *record)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    const uint64_t *field = record->fields, kind = field[0], time = location->time;
    if (record->count < 5 || kind > SHMEM_FIRST_ATOMIC + OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE ||
        field[1] >= location->process->ranks)
        return;
    uint32_t pe = (uint32_t)field[1];
    OTF2_RmaWinRef window = own->process->window;
    shmem_complete_blocking(location, time);
    uint64_t id = kind == SHMEM_PUT_NBI || kind == SHMEM_GET_NBI ? shared_id(own, field[2], pe, kind == SHMEM_PUT_NBI)
                                                                 : (own->blocking_id = ++own->last_id);
    OTF2_AttributeList *list = record->count > 6 ? place(own, field[5], field[6]) : NULL;
    if (kind == SHMEM_PUT || kind == SHMEM_PUT_NBI)
        OTF2_EvtWriter_RmaPut(location->writer, list, time, window, pe, field[3], id);
    else if (kind < SHMEM_FIRST_ATOMIC)
        OTF2_EvtWriter_RmaGet(location->writer, list, time, window, pe, field[4], id);
    else
        OTF2_EvtWriter_RmaAtomic(location->writer, list, time, window, pe,
                                 (OTF2_RmaAtomicType)(kind - SHMEM_FIRST_ATOMIC), field[3], field[4], id);
}

static void quiet(struct convert_location *location, uint64_t context)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    OTF2_RmaWinRef window = own->process->window;
    size_t kept = 0;
    ARRAY_EACH (each, &own->pending) {
        uint64_t key = pending_key(each->context, each->pe);
        if (each->context != context) {
            own->pending.items[kept++] = *each;
            *map_at(&own->pending_numbers, key) = kept;
            continue;
        }
        OTF2_EvtWriter_RmaOpCompleteNonBlocking(location->writer, NULL, location->time, window, each->id);
        if (each->has_puts)
            OTF2_EvtWriter_RmaOpCompleteRemote(location->writer, NULL, location->time, window, each->id);
        map_remove(&own->pending_numbers, key, NULL);
    }
    own->pending.count = kept;
}

/* A lock belongs to no PE. Its request may lie before the stretch. */
static void follow_lock(struct convert_location *location, unsigned type, uint64_t address)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    OTF2_EvtWriter *writer = location->writer;
    OTF2_RmaWinRef window = own->process->window;
    uint64_t time = location->time;
    if (type == SHMEM_RECORD_LOCK_RELEASED)
        OTF2_EvtWriter_RmaReleaseLock(writer, NULL, time, window, OTF2_UNDEFINED_UINT32, address);
    else if (!own->has_requested_lock)
        OTF2_EvtWriter_RmaRequestLock(writer, NULL, time, window, OTF2_UNDEFINED_UINT32, address, OTF2_LOCK_EXCLUSIVE);
    if (type == SHMEM_RECORD_LOCK_ACQUIRED)
        OTF2_EvtWriter_RmaAcquireLock(writer, NULL, time, window, OTF2_UNDEFINED_UINT32, address, OTF2_LOCK_EXCLUSIVE);
    own->has_requested_lock = type == SHMEM_RECORD_LOCK_REQUESTED;
}

void shmem_convert_event(struct convert_location *location, const struct journal_record *record)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    const uint64_t *field = record->fields;
    if (record->type == SHMEM_RECORD_TRANSFER)
        transfer(location, record);
    else if (record->type == SHMEM_RECORD_QUIET)
        quiet(location, field[0]);
    else if (record->type == SHMEM_RECORD_CHANGED)
        OTF2_EvtWriter_RmaWaitChange(location->writer, place(own, field[0], field[1]), location->time,
                                     own->process->window);
    else if (record->type <= SHMEM_RECORD_LOCK_RELEASED)
        follow_lock(location, record->type, field[0]);
}
