/* Translates the records of one-sided communication into OTF2 events. A transfer with a request has the request's
 * number as its id. The others share one id for each window and target until they complete; these ids lie above the
 * requests'. */
#include "convert/mpi/process.h"

static const OTF2_RmaSyncLevel MEMORY_TOO = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY;

static uint64_t transfer_key(OTF2_RmaWinRef window, uint32_t target)
{
    return (uint64_t)window << 32 | target;
}

static void forget(struct mpi_location *own, size_t index)
{
    struct mpi_transfers *gone = &own->transfers.items[index], last = own->transfers.items[--own->transfers.count];
    *map_at(&own->transfer_indices, transfer_key(last.window, last.target)) = index;
    map_remove(&own->transfer_indices, transfer_key(gone->window, gone->target), NULL);
    *gone = last;
}

static uint64_t shared_id(struct convert_location *location, OTF2_RmaWinRef window, uint32_t target)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    const uint64_t *index = map_find(&own->transfer_indices, transfer_key(window, target));
    if (index) {
        own->transfers.items[*index].is_complete_here = false;
        return own->transfers.items[*index].id;
    }
    uint64_t id = (uint64_t)(location->thread + 1) << 40 | ++own->last_transfer;
    *map_at(&own->transfer_indices, transfer_key(window, target)) = own->transfers.count;
    array_push(&own->transfers, (struct mpi_transfers){window, target, id, false});
    return id;
}

static void transfer(struct convert_location *location, OTF2_RmaWinRef window, const uint64_t *field)
{
    static const OTF2_RmaAtomicType atomics[] = {
        [MPI_TRANSFER_ACCUMULATE] = OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
        [MPI_TRANSFER_FETCH_AND_ACCUMULATE] = OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE,
        [MPI_TRANSFER_COMPARE_AND_SWAP] = OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP};
    uint32_t target = (uint32_t)field[1];
    uint64_t id = field[5] ? field[5] - 1 : shared_id(location, window, target);
    if (field[2] == MPI_TRANSFER_PUT)
        OTF2_EvtWriter_RmaPut(location->writer, NULL, location->time, window, target, field[3], id);
    else if (field[2] == MPI_TRANSFER_GET)
        OTF2_EvtWriter_RmaGet(location->writer, NULL, location->time, window, target, field[4], id);
    else if (field[2] < LENGTH(atomics))
        OTF2_EvtWriter_RmaAtomic(location->writer, NULL, location->time, window, target, atomics[field[2]], field[3],
                                 field[4], id);
}

static void complete(struct convert_location *location, size_t index, bool at_target)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    struct mpi_transfers *transfers = &own->transfers.items[index];
    if (!transfers->is_complete_here)
        OTF2_EvtWriter_RmaOpCompleteNonBlocking(location->writer, NULL, location->time, transfers->window,
                                                transfers->id);
    transfers->is_complete_here = true;
    if (at_target) {
        OTF2_EvtWriter_RmaOpCompleteRemote(location->writer, NULL, location->time, transfers->window, transfers->id);
        forget(own, index);
    }
}

static void flush(struct convert_location *location, OTF2_RmaWinRef window, uint32_t target, bool at_target)
{
    struct mpi_location *own = location->state[CONVERT_MPI];
    const uint64_t *index = map_find(&own->transfer_indices, transfer_key(window, target));
    if (index)
        complete(location, *index, at_target);
    for (size_t i = own->transfers.count; target == OTF2_UNDEFINED_UINT32 && i--;)
        if (own->transfers.items[i].window == window)
            complete(location, i, at_target);
}

/* An active-target epoch reports no remote completion. */
static void end_epoch(struct mpi_location *own, OTF2_RmaWinRef window)
{
    for (size_t i = own->transfers.count; i--;)
        if (own->transfers.items[i].window == window && own->transfers.items[i].is_complete_here)
            forget(own, i);
}

static void end_collective(struct convert_location *location, OTF2_RmaWinRef window, OTF2_CollectiveOp code)
{
    bool is_fence = code == OTF2_COLLECTIVE_OP_BARRIER;
    end_epoch(location->state[CONVERT_MPI], window);
    if (code == OTF2_COLLECTIVE_OP_CREATE_HANDLE || code == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE)
        OTF2_EvtWriter_RmaWinCreate(location->writer, NULL, location->time, window);
    else if (!is_fence)
        OTF2_EvtWriter_RmaWinDestroy(location->writer, NULL, location->time, window);
    OTF2_EvtWriter_RmaCollectiveEnd(location->writer, NULL, location->time, code,
                                    is_fence ? MEMORY_TOO : OTF2_RMA_SYNC_LEVEL_PROCESS, window,
                                    OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

/* A companion's collectives also move data, so their records say all. */
static void end_described_collective(struct convert_location *location, const struct mpi_scope *window,
                                     const uint64_t *field)
{
    bool has_root = field[2] >= MPI_ROOT_IS_RANK && field[2] - MPI_ROOT_IS_RANK < window->peers;
    OTF2_EvtWriter_RmaCollectiveEnd(
        location->writer, NULL, location->time, (OTF2_CollectiveOp)field[1], field[5] & MEMORY_TOO, window->id,
        has_root ? (uint32_t)field[2] - MPI_ROOT_IS_RANK : OTF2_COLLECTIVE_ROOT_NONE, field[3], field[4]);
}

/* At the edge of a stretch, the record has those of its group that are left (convert/stretches/epochs.h). */
static void synchronise(struct convert_location *location, OTF2_RmaWinRef window, const struct journal_record *record)
{
    const struct mpi_group *whole = mpi_group(mpi_process(location), record->fields[1]);
    OTF2_GroupRef group = !whole              ? OTF2_UNDEFINED_GROUP
                          : record->blob_size ? mpi_define_members(location->process, record)
                                              : whole->id;
    end_epoch(location->state[CONVERT_MPI], window);
    if (group == OTF2_UNDEFINED_GROUP)
        return;
    OTF2_AttributeList *list = location->paused && record->count > 3 ? OTF2_AttributeList_New() : NULL;
    if (list)
        OTF2_AttributeList_AddUint8(list, mpi_attribute(location, MPI_ATTRIBUTE_EXPOSURE),
                                    record->fields[3] == MPI_EPOCH_EXPOSURE);
    OTF2_EvtWriter_RmaGroupSync(location->writer, list, location->time,
                                record->fields[2] ? MEMORY_TOO : OTF2_RMA_SYNC_LEVEL_PROCESS, window, group);
    if (list)
        OTF2_AttributeList_Delete(list);
}

void mpi_convert_window(struct convert_location *location, const struct journal_record *record)
{
    OTF2_EvtWriter *writer = location->writer;
    const uint64_t *field = record->fields, time = location->time;
    const struct mpi_scope *window = mpi_scope(mpi_process(location), field[0], MPI_SCOPE_WINDOW);
    if (record->type == MPI_RECORD_RMA_COLLECTIVE && mpi_any_scope(mpi_process(location), field[0]))
        OTF2_EvtWriter_RmaCollectiveBegin(writer, NULL, time);
    if (!window)
        return;
    uint32_t target = field[1] ? (uint32_t)field[1] - 1 : OTF2_UNDEFINED_UINT32;
    bool is_target = field[1] <= window->peers;
    if (record->type == MPI_RECORD_RMA_COLLECTIVE_END && record->count > 5)
        end_described_collective(location, window, field);
    else if (record->type == MPI_RECORD_RMA_COLLECTIVE_END)
        end_collective(location, window->id, (OTF2_CollectiveOp)field[1]);
    else if (record->type == MPI_RECORD_RMA_TRANSFER && field[1] < window->peers)
        transfer(location, window->id, field);
    else if (record->type == MPI_RECORD_RMA_COMPLETED)
        OTF2_EvtWriter_RmaOpCompleteNonBlocking(writer, NULL, time, window->id, field[1]);
    else if (record->type == MPI_RECORD_RMA_GROUP_SYNC)
        synchronise(location, window->id, record);
    else if (record->type == MPI_RECORD_RMA_FLUSH && is_target)
        flush(location, window->id, target, field[2]);
    else if (record->type == MPI_RECORD_RMA_LOCK && is_target)
        OTF2_EvtWriter_RmaRequestLock(writer, NULL, time, window->id, target, 0,
                                      field[2] ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED);
    else if (record->type == MPI_RECORD_RMA_UNLOCK && is_target)
        OTF2_EvtWriter_RmaReleaseLock(writer, NULL, time, window->id, target, 0);
}
