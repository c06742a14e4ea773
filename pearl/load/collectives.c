#include "pearl/load/collectives.h"

#include "pearl/load/calls.h"
#include "pearl/load/mpi.h"
#include "pearl/load/requests.h"

static enum pearl_shape shape_of(OTF2_CollectiveOp operation, enum region_kind call)
{
    if (call == REGION_MPI_NEIGHBOURHOOD)
        return PEARL_IRREGULAR;
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        return PEARL_BARRIER;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return PEARL_ONE_TO_N;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return PEARL_N_TO_ONE;
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLGATHERV:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        return PEARL_N_TO_N;
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN:
        return PEARL_PREFIX;
    case OTF2_COLLECTIVE_OP_ALLTOALLV:
    case OTF2_COLLECTIVE_OP_ALLTOALLW:
        return PEARL_IRREGULAR;
    case OTF2_COLLECTIVE_OP_CREATE_HANDLE:
    case OTF2_COLLECTIVE_OP_DESTROY_HANDLE:
    case OTF2_COLLECTIVE_OP_ALLOCATE:
    case OTF2_COLLECTIVE_OP_DEALLOCATE:
    case OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE:
    case OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE:
        return PEARL_HANDLE;
    default:
        return PEARL_UNFINISHED;
    }
}

static enum region_kind kind_of_call(const struct loader *loader, struct pearl_event_ref ref)
{
    uint32_t path = pearl_path_at(&loader->timeline, loader->process->calls.items[ref.call].enter);
    return path == PEARL_NO_PATH ? REGION_USER_CODE
                                 : pearl_region_of(loader->shared->trace, loader->process, path)->properties.kind;
}

/* Fills in what the record that ends a collective operation says. */
static void describe(struct loader *loader, struct pearl_collective *collective, uint32_t root,
                     const OTF2_AttributeList *attributes)
{
    const struct pearl_defs *defs = loader->defs;
    enum region_kind call = kind_of_call(loader, collective->begin);
    collective->sources = collective->root = PEARL_NONE;
    if (call == REGION_MPI_INIT || call == REGION_MPI_FINALIZE)
        return; /* these calls count as a whole, with or without records */
    if (collective->scope == PEARL_NONE || defs->groups.items[defs->comms.items[collective->scope].group].of_threads) {
        loader_bad_reference(loader, "a collective operation with an undefined communicator");
        return;
    }
    collective->shape = shape_of(collective->operation, call);
    if (collective->shape == PEARL_UNFINISHED)
        loader_note(loader, PEARL_UNKNOWN_RECORDS, "an unknown collective operation");
    if (root == OTF2_COLLECTIVE_ROOT_SELF)
        collective->root = loader->process->rank;
    else if (root != OTF2_COLLECTIVE_ROOT_NONE && root != OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        collective->root = pearl_peer(defs, collective->scope, loader->process->rank, root);
    OTF2_GroupRef sources;
    if (defs->attributes[PEARL_SOURCES] != PEARL_NONE &&
        OTF2_AttributeList_TestAttributeByID(attributes, defs->attributes[PEARL_SOURCES]) &&
        OTF2_AttributeList_GetGroupRef(attributes, defs->attributes[PEARL_SOURCES], &sources) == OTF2_SUCCESS) {
        collective->sources = pearl_index(&defs->group_ids, sources);
        /* Only an irregular operation names its sources, and a paused rank's call has no name to tell by. */
        collective->shape = PEARL_IRREGULAR;
    }
}

OTF2_CallbackCode loader_on_collective_begin(EVENT_PARAMETERS)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, STARTS_OPERATION))
        return loader_skip(loader);
    loader->collective_begin = ref;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_end_collective(struct loader *loader, uint64_t timestamp, struct pearl_collective collective,
                                        uint32_t root, const OTF2_AttributeList *attributes)
{
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &collective.end, OWN_EVENT))
        return loader_skip(loader);
    collective.begin = loader->collective_begin;
    if (collective.begin.call == PEARL_NONE)
        collective.begin =
            (struct pearl_event_ref){loader->process->calls.items[collective.end.call].enter, collective.end.call};
    loader->collective_begin.call = PEARL_NONE;
    describe(loader, &collective, root, attributes);
    *array_add(&loader->process->collectives) = collective;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_collective_end(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                           uint32_t root, uint64_t sent, uint64_t received)
{
    struct loader *loader = data;
    struct pearl_collective collective = {.sent = sent,
                                          .received = received,
                                          .scope = pearl_index(&loader->defs->comm_ids, comm),
                                          .operation = operation};
    return loader_end_collective(loader, timestamp, collective, root, attributes);
}

static uint32_t add_collective(struct loader *loader, struct pearl_event_ref ref)
{
    *array_add(&loader->process->collectives) = (struct pearl_collective){.begin = ref, .end = ref};
    return (uint32_t)loader->process->collectives.count - 1;
}

static OTF2_CallbackCode on_collective_request(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, OWN_EVENT))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_COLLECTIVE, add_collective(loader, ref));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_complete(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                                uint32_t root, uint64_t sent, uint64_t received, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, OWN_EVENT))
        return loader_skip(loader);
    loader_count_completion(loader, PEARL_COMPLETED_COLLECTIVE, max_u64(sent, received));
    uint32_t index = loader_close_request(loader, request, REQUEST_COLLECTIVE);
    if (index == PEARL_NONE) {
        index = add_collective(loader, ref);
        loader_complete_elsewhere(loader, request, REQUEST_COLLECTIVE, index, ref);
    }
    struct pearl_collective *collective = &loader->process->collectives.items[index];
    *collective = (struct pearl_collective){
        collective->begin, ref, sent, received, pearl_index(&loader->defs->comm_ids, comm), .operation = operation};
    describe(loader, collective, root, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

void loader_register_collectives(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, loader_on_collective_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, loader_on_collective_end);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_collective_request);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks, on_collective_complete);
}
