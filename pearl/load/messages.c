#include "pearl/load/messages.h"

#include "pearl/load/calls.h"
#include "pearl/load/mpi.h"
#include "pearl/load/requests.h"

static inline struct pearl_address address_of(struct loader *loader, OTF2_CommRef id, uint32_t rank, uint32_t tag)
{
    uint32_t comm = pearl_index(&loader->defs->comm_ids, id);
    uint32_t peer = pearl_peer(loader->defs, comm, loader->process->rank, rank);
    if (peer == PEARL_NONE)
        loader_bad_reference(loader, "a message with an undefined communicator or rank");
    return (struct pearl_address){comm, peer, tag};
}

static inline uint32_t envelope_of(struct loader *loader, OTF2_CommRef comm, uint32_t rank, uint32_t tag,
                                   uint64_t bytes)
{
    uint64_t hash = hash_add(pearl_pair(comm, rank), bytes ^ (uint64_t)tag << 20);
    struct cached_envelope *cached = &loader->shared->envelope_cache[hash % LENGTH(loader->shared->envelope_cache)];
    if (cached->envelope != PEARL_NO_ENVELOPE && cached->comm == comm && cached->rank == rank && cached->tag == tag &&
        cached->bytes == bytes)
        return cached->envelope;
    uint32_t envelope = (uint32_t)loader->process->envelopes.count;
    struct pearl_address address = address_of(loader, comm, rank, tag);
    array_push(&loader->process->envelopes, (struct pearl_envelope){address, bytes});
    if (address.peer != PEARL_NONE)
        *cached = (struct cached_envelope){bytes, comm, rank, tag, envelope};
    return envelope;
}

/* After the open call has received or found a message. */
static inline void note_any_source(struct loader *loader, const OTF2_AttributeList *attributes)
{
    const struct loader_frame *frame = loader_top(loader);
    uint32_t id = loader->defs->attributes[PEARL_ANY_SOURCE];
    if (loader->paused || !(loader->defs->regions.items[frame->region].completes_any ||
                            (id != PEARL_NONE && OTF2_AttributeList_TestAttributeByID(attributes, id))))
        return;
    if (!(*map_at(&loader->shared->any_source_paths, frame->path))++)
        array_push(&loader->process->any_source_paths, frame->path);
}

void loader_found_by_probe(struct loader *loader, const OTF2_AttributeList *attributes)
{
    const uint32_t *ids = loader->defs->attributes;
    OTF2_CommRef comm;
    uint32_t source;
    uint32_t tag;
    struct pearl_event_ref found;
    if (ids[PEARL_PROBE_COMM] != PEARL_NONE &&
        OTF2_AttributeList_TestAttributeByID(attributes, ids[PEARL_PROBE_COMM]) &&
        OTF2_AttributeList_GetCommRef(attributes, ids[PEARL_PROBE_COMM], &comm) == OTF2_SUCCESS &&
        OTF2_AttributeList_GetUint32(attributes, ids[PEARL_PROBE_SOURCE], &source) == OTF2_SUCCESS &&
        OTF2_AttributeList_GetUint32(attributes, ids[PEARL_PROBE_TAG], &tag) == OTF2_SUCCESS &&
        loader_record_event(loader, &found, OWN_EVENT)) {
        *array_add(&loader->process->probes) = (struct pearl_probe){found, address_of(loader, comm, source, tag)};
        note_any_source(loader, attributes);
    }
}

OTF2_CallbackCode loader_on_send(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, STARTS_OPERATION))
        return loader_skip(loader);
    struct pearl_send send = {ref, ref, envelope_of(loader, comm, receiver, tag, bytes)};
    *array_add(&loader->process->sends) = send;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_isend(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, STARTS_OPERATION))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_SEND, loader->process->sends.count);
    struct pearl_send send = {ref, ref, envelope_of(loader, comm, receiver, tag, bytes)};
    *array_add(&loader->process->sends) = send;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_isend_complete(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, COMPLETES_SEND))
        return loader_skip(loader);
    uint32_t send = loader_close_request(loader, request, REQUEST_SEND);
    if (send == PEARL_NONE) {
        loader_complete_elsewhere(loader, request, REQUEST_SEND, PEARL_NONE, ref);
        loader_count_completion(loader, PEARL_COMPLETED_MESSAGE, 0);
    } else {
        struct pearl_send *own = &loader->process->sends.items[send];
        own->completion = ref;
        loader_count_completion(loader, PEARL_COMPLETED_MESSAGE, loader->process->envelopes.items[own->envelope].bytes);
    }
    return OTF2_CALLBACK_SUCCESS;
}

static uint32_t add_receive(struct loader *loader, struct pearl_event_ref ref, uint32_t envelope)
{
    *array_add(&loader->process->receives) = (struct pearl_receive){{ref}, ref, envelope};
    return (uint32_t)loader->process->receives.count - 1;
}

OTF2_CallbackCode loader_on_receive(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, OWN_EVENT))
        return loader_skip(loader);
    add_receive(loader, ref, envelope_of(loader, comm, sender, tag, 0));
    note_any_source(loader, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_irecv_request(EVENT_PARAMETERS, uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, STARTS_OPERATION))
        return loader_skip(loader);
    loader_open_request(loader, request, REQUEST_RECEIVE, add_receive(loader, ref, PEARL_NO_ENVELOPE));
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode loader_on_irecv(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    struct loader *loader = data;
    struct pearl_event_ref ref;
    if (!loader_accept(loader, timestamp) || !loader_record_event(loader, &ref, OWN_EVENT))
        return loader_skip(loader);
    uint32_t envelope = envelope_of(loader, comm, sender, tag, 0);
    note_any_source(loader, attributes);
    loader_count_completion(loader, PEARL_COMPLETED_MESSAGE, bytes);
    uint32_t receive = loader_close_request(loader, request, REQUEST_RECEIVE);
    if (receive == PEARL_NONE) {
        loader_complete_elsewhere(loader, request, REQUEST_RECEIVE, add_receive(loader, ref, envelope), ref);
    } else {
        loader->process->receives.items[receive].completion = ref;
        loader->process->receives.items[receive].envelope = envelope;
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

void loader_register_messages(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, loader_on_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, loader_on_isend);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, loader_on_isend_complete);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, loader_on_receive);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, loader_on_irecv_request);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, loader_on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancelled);
}
