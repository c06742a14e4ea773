/* Keeps the records of messages and collective operations. */
#include "pearl/load/loader.h"

static uint32_t add_call(struct loader *loader, uint32_t enter)
{
    *array_add(&loader->process->calls) = (struct pearl_call){enter, enter, loader->thread, loader->paused, false};
    return (uint32_t)loader->process->calls.count - 1;
}

/* A record at the time of the last event needs none of its own where nothing depends on their order. */
enum sharing { OWN_EVENT, STARTS_OPERATION, COMPLETES_SEND };

static inline bool shares_last_event(const struct loader *loader, const struct frame *frame, enum sharing sharing)
{
    uint32_t last = pearl_event_count(&loader->line) - 1;
    bool may = sharing == STARTS_OPERATION ? last == frame->enter && frame->call == PEARL_NONE
               : sharing == COMPLETES_SEND ? last != frame->enter && frame->kind == REGION_MPI_WAIT_MANY &&
                                                 pearl_path_at(&loader->line, last) == frame->path
                                           : false;
    return may && pearl_time(&loader->line, last) == loader_now(loader);
}

static inline __attribute__((always_inline)) bool mark_event(struct loader *loader, struct pearl_mark *mark,
                                                             enum sharing sharing)
{
    struct frame *frame = loader_top(loader);
    if (__builtin_expect(!region_is_mpi(frame->kind) || loader->paused, 0)) {
        if (!loader->paused)
            return false;
        mark->event = loader_add_event(loader);
        mark->call = add_call(loader, mark->event);
        return true;
    }
    mark->event =
        shares_last_event(loader, frame, sharing) ? pearl_event_count(&loader->line) - 1 : loader_add_event(loader);
    if (frame->call == PEARL_NONE)
        frame->call = add_call(loader, frame->enter);
    mark->call = frame->call;
    return true;
}

bool loader_mark(struct loader *loader, struct pearl_mark *mark)
{
    return mark_event(loader, mark, OWN_EVENT);
}

/* For a polling region, or the call that follows a run of them. */
void loader_enter_mpi(struct loader *loader, struct frame *frame)
{
    struct pearl_process *process = loader->process;
    frame->call = add_call(loader, frame->enter);
    if (frame->polling) {
        if (loader->polling_run == PEARL_NONE)
            loader->polling_run = frame->call;
        return;
    }
    process->calls.items[frame->call].after_polling = true;
    *map_at(&process->polling, frame->call) = loader->polling_run;
    loader->polling_run = PEARL_NONE;
}

static void add_whole_call(struct loader *loader, struct frame *frame, uint32_t leave, enum pearl_shape shape,
                           uint32_t comm)
{
    if (frame->call == PEARL_NONE)
        frame->call = add_call(loader, frame->enter);
    *array_add(&loader->process->collectives) = (struct pearl_collective){.begin = {frame->enter, frame->call},
                                                                          .end = {leave, frame->call},
                                                                          .scope = comm,
                                                                          .root = PEARL_NONE,
                                                                          .sources = PEARL_NONE,
                                                                          .shape = shape};
}

void loader_call_is_collective(struct loader *loader, enum pearl_shape shape, uint32_t comm)
{
    const struct pearl_defs *defs = loader->defs;
    if (region_is_mpi(loader_top(loader)->kind) && comm != PEARL_NONE &&
        !defs->groups.items[defs->comms.items[comm].group].of_threads) {
        loader->whole_call.shape = shape;
        loader->whole_call.comm = comm;
    }
}

void loader_created_comm(struct loader *loader, const OTF2_AttributeList *attributes)
{
    uint32_t id = loader->defs->attributes[PEARL_PARENT_COMM];
    OTF2_CommRef comm;
    if (id != PEARL_NONE && OTF2_AttributeList_TestAttributeByID(attributes, id) &&
        OTF2_AttributeList_GetCommRef(attributes, id, &comm) == OTF2_SUCCESS)
        loader_call_is_collective(loader, PEARL_COMM_CREATION, pearl_index(&loader->defs->comm_ids, comm));
}

/* A poll that completes nothing, such as a successful MPI_Request_get_status, leaves the run to the call that does. */
static void prolong_polling(struct loader *loader, uint32_t call)
{
    uint64_t first = 0;
    map_remove(&loader->process->polling, call, &first);
    loader->process->calls.items[call].after_polling = false;
    loader->polling_run = (uint32_t)first;
}

void loader_leave_mpi(struct loader *loader, struct frame *frame, uint32_t leave)
{
    if (frame->kind == REGION_MPI_INIT || frame->kind == REGION_MPI_FINALIZE)
        add_whole_call(loader, frame, leave, frame->kind == REGION_MPI_INIT ? PEARL_INIT : PEARL_FINALIZE,
                       loader->defs->world);
    else if (loader->whole_call.shape != PEARL_UNFINISHED)
        add_whole_call(loader, frame, leave, loader->whole_call.shape, loader->whole_call.comm);
    loader->whole_call.shape = PEARL_UNFINISHED;
    if (frame->call == PEARL_NONE)
        return;
    loader->process->calls.items[frame->call].leave = leave;
    if (region_is_poll(frame->kind) && leave == frame->enter + 1 &&
        loader->process->calls.items[frame->call].after_polling)
        prolong_polling(loader, frame->call);
    if (loader->collective_begin.call == frame->call) {
        char what[200];
        snprintf(what, sizeof what, "%.150s, which never ended,", loader->defs->regions.items[frame->region].name);
        loader_note(loader, PEARL_UNMATCHED_COLLECTIVES, what);
        loader->collective_begin.call = PEARL_NONE;
    }
}

static inline struct pearl_address address_of(struct loader *loader, OTF2_CommRef id, uint32_t rank, uint32_t tag)
{
    uint32_t comm = pearl_index(&loader->defs->comm_ids, id);
    uint32_t peer = pearl_peer(loader->defs, comm, loader->process->rank, rank);
    if (peer == PEARL_NONE)
        loader_bad_reference(loader, "a message with an undefined communicator or rank");
    return (struct pearl_address){comm, peer, tag};
}

static inline uint32_t label_of(struct loader *loader, OTF2_CommRef comm, uint32_t rank, uint32_t tag, uint64_t bytes)
{
    uint64_t hash = hash_add(pearl_pair(comm, rank), bytes ^ (uint64_t)tag << 20);
    struct recent_label *recent = &loader->shared->recent_labels[hash % LENGTH(loader->shared->recent_labels)];
    if (recent->label != PEARL_NO_LABEL && recent->comm == comm && recent->rank == rank && recent->tag == tag &&
        recent->bytes == bytes)
        return recent->label;
    uint32_t label = (uint32_t)loader->process->labels.count;
    struct pearl_address address = address_of(loader, comm, rank, tag);
    array_push(&loader->process->labels, (struct pearl_label){address, bytes});
    if (address.peer != PEARL_NONE)
        *recent = (struct recent_label){bytes, comm, rank, tag, label};
    return label;
}

void loader_found_by_probe(struct loader *loader, const OTF2_AttributeList *attributes)
{
    const uint32_t *ids = loader->defs->attributes;
    OTF2_CommRef comm;
    uint32_t source;
    uint32_t tag;
    struct pearl_mark found;
    if (ids[PEARL_PROBE_COMM] != PEARL_NONE &&
        OTF2_AttributeList_TestAttributeByID(attributes, ids[PEARL_PROBE_COMM]) &&
        OTF2_AttributeList_GetCommRef(attributes, ids[PEARL_PROBE_COMM], &comm) == OTF2_SUCCESS &&
        OTF2_AttributeList_GetUint32(attributes, ids[PEARL_PROBE_SOURCE], &source) == OTF2_SUCCESS &&
        OTF2_AttributeList_GetUint32(attributes, ids[PEARL_PROBE_TAG], &tag) == OTF2_SUCCESS &&
        mark_event(loader, &found, OWN_EVENT))
        *array_add(&loader->process->probes) = (struct pearl_probe){found, address_of(loader, comm, source, tag)};
}

static OTF2_CallbackCode on_send(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, STARTS_OPERATION))
        return loader_skip(loader);
    struct pearl_send send = {mark, mark, label_of(loader, comm, receiver, tag, bytes)};
    *array_add(&loader->process->sends) = send;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, STARTS_OPERATION))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_SEND, loader->process->sends.count);
    struct pearl_send send = {mark, mark, label_of(loader, comm, receiver, tag, bytes)};
    *array_add(&loader->process->sends) = send;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend_complete(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, COMPLETES_SEND))
        return loader_skip(loader);
    uint32_t send = loader_close_request(loader, request, REQUEST_SEND);
    if (send == PEARL_NONE)
        loader_complete_elsewhere(loader, request, REQUEST_SEND, PEARL_NONE, mark);
    else
        loader->process->sends.items[send].completion = mark;
    return OTF2_CALLBACK_SUCCESS;
}

static uint32_t add_receive(struct loader *loader, struct pearl_mark mark, uint32_t label)
{
    *array_add(&loader->process->receives) = (struct pearl_receive){mark, mark, label};
    return (uint32_t)loader->process->receives.count - 1;
}

static OTF2_CallbackCode on_receive(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, OWN_EVENT))
        return loader_skip(loader);
    add_receive(loader, mark, label_of(loader, comm, sender, tag, 0));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_irecv_request(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, STARTS_OPERATION))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_RECEIVE, add_receive(loader, mark, PEARL_NO_LABEL));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_irecv(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, OWN_EVENT))
        return loader_skip(loader);
    uint32_t label = label_of(loader, comm, sender, tag, 0);
    uint32_t receive = loader_close_request(loader, request, REQUEST_RECEIVE);
    if (receive == PEARL_NONE) {
        loader_complete_elsewhere(loader, request, REQUEST_RECEIVE, add_receive(loader, mark, label), mark);
    } else {
        loader->process->receives.items[receive].completion = mark;
        loader->process->receives.items[receive].label = label;
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_cancelled(EVENT_PARAMETERS, uint64_t request)
{
    if (!loader_accept(data, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    loader_cancel_request(data, request);
    return OTF2_CALLBACK_SUCCESS;
}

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
    default:
        return operation <= OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE ? PEARL_HANDLE : PEARL_UNFINISHED;
    }
}

static enum region_kind kind_of_call(const struct loader *loader, struct pearl_mark mark)
{
    uint32_t path = pearl_path_at(&loader->line, loader->process->calls.items[mark.call].enter);
    return path == PEARL_NO_PATH ? REGION_USER_CODE
                                 : pearl_region_of(loader->shared->trace, loader->process, path)->properties.kind;
}

/* Fills in what the record that ends a collective operation says. */
static void describe(struct loader *loader, struct pearl_collective *collective, OTF2_CommRef comm, uint32_t root,
                     const OTF2_AttributeList *attributes)
{
    const struct pearl_defs *defs = loader->defs;
    enum region_kind call = kind_of_call(loader, collective->begin);
    collective->scope = pearl_index(&defs->comm_ids, comm);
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

static OTF2_CallbackCode on_collective_begin(EVENT_PARAMETERS)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, STARTS_OPERATION))
        return loader_skip(loader);
    loader->collective_begin = mark;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_end(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                           uint32_t root, uint64_t sent, uint64_t received)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, OWN_EVENT))
        return loader_skip(loader);
    struct pearl_mark begin = loader->collective_begin;
    if (begin.call == PEARL_NONE)
        begin = (struct pearl_mark){loader->process->calls.items[mark.call].enter, mark.call};
    loader->collective_begin.call = PEARL_NONE;
    struct pearl_collective *collective = array_add(&loader->process->collectives);
    *collective = (struct pearl_collective){begin, mark, sent, received, .operation = operation};
    describe(loader, collective, comm, root, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static uint32_t add_collective(struct loader *loader, struct pearl_mark mark)
{
    *array_add(&loader->process->collectives) = (struct pearl_collective){.begin = mark, .end = mark};
    return (uint32_t)loader->process->collectives.count - 1;
}

static OTF2_CallbackCode on_collective_request(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, OWN_EVENT))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_COLLECTIVE, add_collective(loader, mark));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_complete(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                                uint32_t root, uint64_t sent, uint64_t received, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_mark mark;
    if (!loader_accept(loader, timestamp) || !mark_event(loader, &mark, OWN_EVENT))
        return loader_skip(loader);
    uint32_t index = loader_close_request(loader, request, REQUEST_COLLECTIVE);
    if (index == PEARL_NONE) {
        index = add_collective(loader, mark);
        loader_complete_elsewhere(loader, request, REQUEST_COLLECTIVE, index, mark);
    }
    struct pearl_collective *collective = &loader->process->collectives.items[index];
    *collective = (struct pearl_collective){collective->begin, mark, sent, received, .operation = operation};
    describe(loader, collective, comm, root, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

void loader_register_mpi(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_isend);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_isend_complete);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_receive);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_irecv_request);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancelled);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, on_collective_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_collective_end);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_collective_request);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks, on_collective_complete);
}
