#include "pearl/load/symmetric.h"

#include "pearl/load/calls.h"
#include "pearl/load/mpi.h"

static void add_access(struct loader *loader, struct pearl_access access, enum event_reuse reuse)
{
    if (access.target != PEARL_NONE && loader_record_event(loader, &access.ref, reuse))
        *array_add(&loader->process->accesses) = access;
}

/* Where a producer gives no addresses, each access is taken to be to the same variable. */
static void add_to_variable(struct loader *loader, enum pearl_access_kind kind, uint32_t target,
                            const OTF2_AttributeList *attributes)
{
    const uint32_t *ids = loader->defs->attributes;
    struct pearl_access access = {.extent = 1, .target = target, .kind = kind};
    if (ids[PEARL_ADDRESS] == PEARL_NONE ||
        (OTF2_AttributeList_TestAttributeByID(attributes, ids[PEARL_ADDRESS]) &&
         OTF2_AttributeList_GetUint64(attributes, ids[PEARL_ADDRESS], &access.address) == OTF2_SUCCESS &&
         OTF2_AttributeList_GetUint64(attributes, ids[PEARL_EXTENT], &access.extent) == OTF2_SUCCESS))
        add_access(loader, access, kind == PEARL_WRITES ? STARTS_OPERATION : OWN_EVENT);
}

void loader_add_write(struct loader *loader, uint32_t target, const OTF2_AttributeList *attributes)
{
    add_to_variable(loader, PEARL_WRITES, target, attributes);
}

/* A lock belongs to no PE, so any will do for matching it. */
static void add_to_lock(struct loader *loader, enum pearl_access_kind kind, uint64_t lock)
{
    uint32_t target = (uint32_t)(hash_add(0, lock) % loader->defs->processes.count);
    add_access(loader, (struct pearl_access){.address = lock, .extent = 1, .target = target, .kind = kind}, OWN_EVENT);
}

void loader_add_unlock(struct loader *loader, uint64_t lock)
{
    add_to_lock(loader, PEARL_RELEASES, lock);
}

static OTF2_CallbackCode on_acquire(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t lock,
                                    OTF2_LockType type)
{
    if (loader_symmetric_comm(data, window) != PEARL_NONE && loader_accept(data, timestamp))
        add_to_lock(data, PEARL_ACQUIRES, lock);
    return loader_skip(data);
}

static OTF2_CallbackCode on_wait_change(EVENT_PARAMETERS, OTF2_RmaWinRef window)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (loader_symmetric_comm(loader, window) == PEARL_NONE)
        loader_note(loader, PEARL_UNKNOWN_RECORDS, "an RmaWaitChange record");
    else
        add_to_variable(loader, PEARL_AWAITS, loader->process->rank, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

void loader_register_symmetric(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetRmaAcquireLockCallback(callbacks, on_acquire);
    OTF2_EvtReaderCallbacks_SetRmaWaitChangeCallback(callbacks, on_wait_change);
}
