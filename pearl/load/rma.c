#include "pearl/load/rma.h"

#include "pearl/load/amounts.h"
#include "pearl/load/calls.h"
#include "pearl/load/collectives.h"
#include "pearl/load/mpi.h"
#include "pearl/load/symmetric.h"

static bool add_record(struct loader *loader, OTF2_RmaWinRef id, enum pearl_rma_kind kind, uint32_t partner)
{
    uint32_t window = pearl_index(&loader->defs->window_ids, id);
    struct pearl_event_ref ref;
    if ((!region_is_mpi(loader_top(loader)->kind) && !loader->paused) ||
        loader_symmetric_comm(loader, id) != PEARL_NONE)
        return false;
    if (window == PEARL_NONE ||
        loader->defs->groups.items[loader->defs->comms.items[loader->defs->windows.items[window]].group].of_threads) {
        loader_bad_reference(loader, "an undefined window");
        return false;
    }
    if (!loader_record_event(loader, &ref, OWN_EVENT))
        return false;
    *array_add(&loader->process->rma) = (struct pearl_rma){ref, window, partner, kind};
    return true;
}

static uint32_t target_of(const struct loader *loader, OTF2_RmaWinRef id, uint32_t rank)
{
    uint32_t window = pearl_index(&loader->defs->window_ids, id);
    if (window == PEARL_NONE || rank == OTF2_UNDEFINED_UINT32)
        return PEARL_NONE;
    return pearl_peer(loader->defs, loader->defs->windows.items[window], loader->process->rank, rank);
}

static OTF2_CallbackCode on_targeted(struct loader *loader, uint64_t timestamp, OTF2_RmaWinRef window,
                                     enum pearl_rma_kind kind, uint32_t rank)
{
    if (loader_accept(loader, timestamp))
        add_record(loader, window, kind, target_of(loader, window, rank));
    return loader_skip(loader);
}

static OTF2_CallbackCode on_transfer(struct loader *loader, uint64_t timestamp, OTF2_RmaWinRef window, uint32_t rank,
                                     uint64_t put, uint64_t got, uint64_t id, const OTF2_AttributeList *attributes)
{
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    bool is_symmetric = loader_symmetric_comm(loader, window) != PEARL_NONE;
    if (is_symmetric && put)
        loader_add_write(loader, target_of(loader, window, rank), attributes);
    if (!is_symmetric)
        *map_at(&loader->transfers, id) = put + got;
    if ((is_symmetric ? loader_top(loader)->path != PEARL_NO_PATH
                      : add_record(loader, window, PEARL_RMA_TRANSFER, target_of(loader, window, rank))) &&
        !loader->paused) {
        *loader_amount(loader, PEARL_BYTES_PUT, loader_top(loader)->path) += (double)put;
        *loader_amount(loader, PEARL_BYTES_GOT, loader_top(loader)->path) += (double)got;
    }
    return loader_skip(loader);
}

static OTF2_CallbackCode on_put(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes, uint64_t id)
{
    return on_transfer(data, timestamp, window, rank, bytes, 0, id, attributes);
}

static OTF2_CallbackCode on_get(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes, uint64_t id)
{
    return on_transfer(data, timestamp, window, rank, 0, bytes, id, attributes);
}

static OTF2_CallbackCode on_atomic(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, OTF2_RmaAtomicType type,
                                   uint64_t sent, uint64_t received, uint64_t id)
{
    return on_transfer(data, timestamp, window, rank, sent, received, id, attributes);
}

static OTF2_CallbackCode on_operation_complete(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint64_t id)
{
    struct loader *loader = data;
    uint64_t bytes;
    if (loader_accept(loader, timestamp) && map_remove(&loader->transfers, id, &bytes))
        loader_count_completion(loader, PEARL_COMPLETED_TRANSFER, bytes);
    return on_targeted(data, timestamp, window, PEARL_RMA_FLUSH, OTF2_UNDEFINED_UINT32);
}

static OTF2_CallbackCode on_lock(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t lock,
                                 OTF2_LockType type)
{
    return on_targeted(data, timestamp, window,
                       type == OTF2_LOCK_EXCLUSIVE ? PEARL_RMA_LOCK_EXCLUSIVE : PEARL_RMA_LOCK_SHARED, rank);
}

static OTF2_CallbackCode on_unlock(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank, uint64_t lock)
{
    if (loader_symmetric_comm(data, window) != PEARL_NONE && loader_accept(data, timestamp))
        loader_add_unlock(data, lock);
    return on_targeted(data, timestamp, window, PEARL_RMA_UNLOCK, rank);
}

/* A paused rank has no call that would tell. */
static enum region_kind synchronising_call(const struct loader *loader, OTF2_RmaSyncLevel level,
                                           const OTF2_AttributeList *attributes)
{
    static const enum region_kind calls[2][2] = {{REGION_MPI_WIN_START, REGION_MPI_WIN_COMPLETE},
                                                 {REGION_MPI_WIN_POST, REGION_MPI_WIN_WAIT}};
    uint32_t id = loader->defs->attributes[PEARL_EXPOSURE];
    uint8_t is_exposure;
    if (id == PEARL_NONE || !OTF2_AttributeList_TestAttributeByID(attributes, id) ||
        OTF2_AttributeList_GetUint8(attributes, id, &is_exposure) != OTF2_SUCCESS)
        return loader_top(loader)->kind;
    return calls[is_exposure != 0][(level & OTF2_RMA_SYNC_LEVEL_MEMORY) != 0];
}

static OTF2_CallbackCode on_group_sync(EVENT_PARAMETERS, OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                       OTF2_GroupRef id)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp) || level == OTF2_RMA_SYNC_LEVEL_NONE)
        return loader_skip(loader);
    uint32_t group = pearl_index(&loader->defs->group_ids, id);
    static const struct {
        bool names_group;
        enum pearl_rma_kind kind;
    } calls[REGION_KIND_COUNT] = {
        [REGION_MPI_WIN_POST] = {true, PEARL_RMA_POST},         [REGION_MPI_WIN_START] = {true, PEARL_RMA_START},
        [REGION_MPI_WIN_COMPLETE] = {true, PEARL_RMA_COMPLETE}, [REGION_MPI_WIN_WAIT] = {true, PEARL_RMA_WAIT},
        [REGION_MPI_WIN_TEST] = {true, PEARL_RMA_WAIT},
    };
    enum region_kind call = synchronising_call(loader, level, attributes);
    if (!calls[call].names_group)
        return OTF2_CALLBACK_SUCCESS;
    if (group == PEARL_NONE || loader->defs->groups.items[group].of_threads)
        return loader_bad_reference(loader, "an undefined group");
    add_record(loader, window, calls[call].kind, group);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_begin(EVENT_PARAMETERS)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (loader_accept(loader, timestamp) && loader_record_event(loader, &ref, OWN_EVENT))
        loader->collective_begin = ref;
    return loader_skip(loader);
}

static enum pearl_shape shape_of(OTF2_CollectiveOp operation)
{
    if (operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE || operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE)
        return PEARL_WINDOW_CREATE;
    if (operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE || operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE)
        return PEARL_WINDOW_FREE;
    return PEARL_FENCE;
}

static OTF2_CallbackCode on_collective_end(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel level,
                                           OTF2_RmaWinRef window, uint32_t root, uint64_t sent, uint64_t received)
{
    struct loader *loader = data;
    uint32_t comm = loader_symmetric_comm(loader, window);
    if (comm != PEARL_NONE && operation != OTF2_COLLECTIVE_OP_DESTROY_HANDLE) { /* that ends the run, as a whole call */
        /* A PE is not told what a collect gives it, but its own block is among that. */
        if (operation == OTF2_COLLECTIVE_OP_ALLGATHERV && !received)
            received = sent / max_u64(1, loader->defs->groups.items[loader->defs->comms.items[comm].group].size);
        return loader_end_collective(
            loader, timestamp,
            (struct pearl_collective){.sent = sent, .received = received, .scope = comm, .operation = operation}, root,
            attributes);
    }
    struct pearl_event_ref begin = loader->collective_begin;
    loader->collective_begin.call = PEARL_NONE;
    if (!loader_accept(loader, timestamp) || !add_record(loader, window, PEARL_RMA_FENCE, PEARL_NONE))
        return loader_skip(loader);
    struct pearl_process *process = loader->process;
    struct pearl_rma record = *array_last(&process->rma);
    if (begin.call == PEARL_NONE)
        begin = (struct pearl_event_ref){process->calls.items[record.ref.call].enter, record.ref.call};
    *array_add(&process->collectives) = (struct pearl_collective){.begin = begin,
                                                                  .end = record.ref,
                                                                  .scope = record.window,
                                                                  .root = PEARL_NONE,
                                                                  .sources = PEARL_NONE,
                                                                  .shape = shape_of(operation),
                                                                  .operation = OTF2_COLLECTIVE_OP_BARRIER};
    if (shape_of(operation) != PEARL_FENCE)
        process->rma.count--;
    return OTF2_CALLBACK_SUCCESS;
}

void loader_register_rma(OTF2_EvtReaderCallbacks *callbacks)
{
    loader_register_symmetric(callbacks);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks, on_put);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks, on_get);
    OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(callbacks, on_atomic);
    OTF2_EvtReaderCallbacks_SetRmaOpCompleteNonBlockingCallback(callbacks, on_operation_complete);
    OTF2_EvtReaderCallbacks_SetRmaOpCompleteRemoteCallback(callbacks, on_operation_complete);
    OTF2_EvtReaderCallbacks_SetRmaRequestLockCallback(callbacks, on_lock);
    OTF2_EvtReaderCallbacks_SetRmaReleaseLockCallback(callbacks, on_unlock);
    OTF2_EvtReaderCallbacks_SetRmaGroupSyncCallback(callbacks, on_group_sync);
    OTF2_EvtReaderCallbacks_SetRmaCollectiveBeginCallback(callbacks, on_collective_begin);
    OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(callbacks, on_collective_end);
}
