#include "pearl/load/requests.h"

#include "common/sort.h"
#include "pearl/load/mpi.h"

static enum request_type type_of(uint64_t request)
{
    return (enum request_type)(request >> 32);
}

static struct pearl_event_ref opening_of(const struct pearl_process *process, uint64_t request)
{
    uint32_t index = (uint32_t)request;
    if (type_of(request) == REQUEST_SEND)
        return process->sends.items[index].start;
    return type_of(request) == REQUEST_RECEIVE ? process->receives.items[index].posting
                                               : process->collectives.items[index].begin;
}

static void abandon(struct loader *loader, uint64_t id, uint64_t request)
{
    if (loader->process->location_count == 1)
        return;
    struct pearl_event_ref ref = opening_of(loader->process, request);
    array_push(&loader->shared->unpaired_requests,
               (struct unpaired_request){id, pearl_time(&loader->timeline, ref.event), request, ref, REQUEST_OPEN});
}

void loader_open_request(struct loader *loader, uint64_t id, enum request_type type, size_t index)
{
    uint64_t *request = map_at(&loader->requests, id);
    if (*request)
        abandon(loader, id, *request);
    *request = pearl_pair(type, (uint32_t)index);
}

uint32_t loader_close_request(struct loader *loader, uint64_t id, enum request_type type)
{
    uint64_t request;
    return map_remove(&loader->requests, id, &request) && type_of(request) == type ? (uint32_t)request : PEARL_NONE;
}

void loader_complete_elsewhere(struct loader *loader, uint64_t id, enum request_type type, uint32_t index,
                               struct pearl_event_ref ref)
{
    if (loader->process->location_count > 1)
        array_push(&loader->shared->unpaired_requests,
                   (struct unpaired_request){id, loader_now(loader), pearl_pair(type, index), ref, REQUEST_COMPLETED});
}

static void cancel(struct pearl_process *process, uint64_t request)
{
    if (type_of(request) != REQUEST_SEND)
        return;
    struct pearl_send *send = &process->sends.items[(uint32_t)request];
    array_push(&process->envelopes,
               (struct pearl_envelope){{.peer = PEARL_NONE}, process->envelopes.items[send->envelope].bytes});
    send->envelope = (uint32_t)process->envelopes.count - 1;
}

void loader_cancel_request(struct loader *loader, uint64_t id)
{
    uint64_t request;
    if (map_remove(&loader->requests, id, &request))
        cancel(loader->process, request);
    else
        array_push(&loader->shared->unpaired_requests,
                   (struct unpaired_request){.id = id, .time = loader_now(loader), .ending = REQUEST_CANCELLED});
}

void loader_abandon_requests(struct loader *loader)
{
    for (size_t i = 0; i < loader->requests.capacity; i++)
        if (loader->requests.entries[i].used)
            abandon(loader, loader->requests.entries[i].key, loader->requests.entries[i].value);
    map_free(&loader->requests);
}

/* Moves what a completion on another thread recorded into the record that the request opened. */
static void complete(struct pearl_trace *trace, struct pearl_process *process, uint32_t opened,
                     const struct unpaired_request *end)
{
    uint32_t holder = (uint32_t)end->request;
    if (type_of(end->request) == REQUEST_SEND) {
        process->sends.items[opened].completion = end->ref;
    } else if (type_of(end->request) == REQUEST_RECEIVE) {
        process->receives.items[opened].completion = end->ref;
        process->receives.items[opened].envelope = process->receives.items[holder].envelope;
        process->receives.items[holder].envelope = PEARL_NO_ENVELOPE;
    } else {
        struct pearl_collective *collective = &process->collectives.items[opened];
        struct pearl_event_ref begin = collective->begin;
        *collective = process->collectives.items[holder];
        collective->begin = begin;
        struct pearl_endpoint start = pearl_endpoint_of(trace, process, begin);
        if (collective->shape != PEARL_UNFINISHED && pearl_kind_of(trace, &start) == REGION_MPI_NEIGHBOURHOOD)
            collective->shape = PEARL_IRREGULAR;
        process->collectives.items[holder].shape = PEARL_UNFINISHED;
    }
}

static int compare_ends(const void *left, const void *right)
{
    const struct unpaired_request *a = left;
    const struct unpaired_request *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    static const int order[] = {[REQUEST_OPEN] = 0, [REQUEST_COMPLETED] = 1, [REQUEST_CANCELLED] = 2};
    return order[a->ending] - order[b->ending];
}

/* Every kind of record starts with the event reference by which it is ordered. */
static uint64_t start_time(const void *record, const void *context)
{
    const struct process_loader *shared = context;
    return pearl_time_of(shared->trace, pearl_event_id_of(shared->process, *(const struct pearl_event_ref *)record));
}

void loader_merge_threads(struct process_loader *shared)
{
    struct pearl_process *process = shared->process;
    if (process->location_count == 1)
        return;
    array_sort(&shared->unpaired_requests, compare_ends);
    for (size_t i = 1; i < shared->unpaired_requests.count; i++) {
        const struct unpaired_request *opening = &shared->unpaired_requests.items[i - 1];
        const struct unpaired_request *end = opening + 1;
        if (opening->ending != REQUEST_OPEN || opening->id != end->id)
            continue;
        if (end->ending == REQUEST_CANCELLED)
            cancel(process, opening->request);
        else if (end->ending == REQUEST_COMPLETED && type_of(end->request) == type_of(opening->request))
            complete(shared->trace, process, (uint32_t)opening->request, end);
    }
    /* MPI orders operations per process, whichever thread issues them. */
    stable_sort_array(&process->sends, start_time, shared);
    stable_sort_array(&process->receives, start_time, shared);
    stable_sort_array(&process->probes, start_time, shared);
    stable_sort_array(&process->collectives, start_time, shared);
    stable_sort_array(&process->rma, start_time, shared);
}
