#include "epik/mpi/requests.h"

#include <stdlib.h>

/* A program may call MPI_Waitany once for each of its requests, so that call must not look at them all. */
enum { MOST_ALTERNATIVES = 16 };

struct request {
    struct handle handle;
    struct request_operation operation;
    uint64_t number;
    MPI_Comm comm; /* of a receive */
    MPI_Request abandoned;
    bool is_active;
};

_Atomic uint64_t last_request_number;
static HANDLE_TABLE(requests);
static HANDLE_TABLE(messages);
static HANDLE_TABLE(abandoned);
_Atomic size_t abandoned_count;
static struct handle *spare;
static _Atomic bool any_cancelled;

/* The caller holds the lock for these four. */

/* Takes a request from the free list; its operation is stale. */
static inline struct request *acquire(enum request_life life)
{
    struct request *request = (struct request *)spare;
    if (EPK_LIKELY(request))
        spare = spare->next;
    else if (!(request = calloc(1, sizeof *request)))
        return NULL;
    /* Small numbers take few bytes; but among threads a number could start again before its completion is stamped. */
    if (EPK_UNLIKELY(!request->number || handles_are_shared))
        request->number = ++last_request_number;
    request->is_active = life == REQUEST_ONCE;
    return request;
}

static inline void release(struct request *request)
{
    request->handle.next = spare;
    spare = &request->handle;
}

static inline void enter(struct request *request, MPI_Request handle)
{
    request->handle.key = HANDLE_KEY(handle);
    handle_add(&requests, &request->handle, handles_are_shared);
}

/* With one thread, the oldest request with this handle. With several, the newest whose number is at most `newest`. */
static inline struct request *find(MPI_Request handle, uint64_t newest)
{
    struct handle *entry = handle_find(&requests, HANDLE_KEY(handle));
    while (entry && ((struct request *)entry)->number > newest)
        entry = handle_search(entry->next, entry->key);
    return (struct request *)entry;
}

EPK_INLINE void record_start(struct epk_thread *thread, const struct request *request)
{
    const struct request_operation *op = &request->operation;
    uint64_t number = request->number;
    if (op->kind == REQUEST_SEND)
        EPK_RECORD(thread, MPI_RECORD_ISEND, op->scope, (uint32_t)op->peer, (uint32_t)op->tag, op->sent, number);
    else if (op->kind == REQUEST_RECV || op->kind == REQUEST_EXCHANGE)
        EPK_RECORD(thread, MPI_RECORD_POSTED, number);
    else if (op->kind == REQUEST_COLLECTIVE)
        EPK_RECORD(thread, MPI_RECORD_COLLECTIVE_STARTED, op->scope, op->code, op->root, number);
}

static bool was_cancelled(const MPI_Status *status)
{
    int cancelled = 0;
    return any_cancelled && PMPI_Test_cancelled(status, &cancelled) == MPI_SUCCESS && cancelled;
}

EPK_INLINE void record_completion(struct call *call, const struct request *request, const MPI_Status *status)
{
    const struct request_operation *op = &request->operation;
    if (op->kind == REQUEST_UNRECORDED)
        return;
    struct epk_thread *thread = call_at_end(call);
    if ((op->kind == REQUEST_SEND || op->kind == REQUEST_RECV) && was_cancelled(status))
        EPK_RECORD(thread, MPI_RECORD_CANCELLED, request->number);
    else if (op->kind == REQUEST_SEND)
        EPK_RECORD(thread, MPI_RECORD_SENT, request->number);
    else if (op->kind == REQUEST_EXCHANGE && op->peer >= 0 && op->tag >= 0)
        EPK_RECORD(thread, MPI_RECORD_IRECV, op->scope, (uint32_t)op->peer, (uint32_t)op->tag, op->received,
                   request->number);
    else if (op->kind == REQUEST_RECV || op->kind == REQUEST_EXCHANGE)
        RECORD_FROM(op->peer, thread, MPI_RECORD_IRECV, op->scope, (uint32_t)status->MPI_SOURCE,
                    (uint32_t)status->MPI_TAG, status_bytes(status), request->number);
    else if (op->kind == REQUEST_COLLECTIVE)
        EPK_RECORD(thread, MPI_RECORD_COLLECTIVE_COMPLETED, op->scope, op->code, op->root, op->sent, op->received,
                   op->sources, request->number);
    else if (op->kind == REQUEST_RMA)
        EPK_RECORD(thread, MPI_RECORD_RMA_COMPLETED, op->scope, request->number);
    else
        EPK_RECORD(thread, MPI_RECORD_FILE_COMPLETED, op->scope, status_bytes(status), op->sent, op->code);
}

uint64_t request_created(struct call *call, const struct request_operation *operation, MPI_Request handle,
                         enum request_life life)
{
    handles_lock();
    struct request *request = acquire(life);
    uint64_t number = request ? request->number : 0;
    if (request) {
        request->operation = *operation;
        enter(request, handle);
        if (life == REQUEST_ONCE)
            record_start(call->thread, request);
    }
    handles_unlock();
    return number;
}

void transfer_requested(struct call *call, enum request_kind kind, const struct comm *comm, int peer, int tag,
                        uint64_t bytes, MPI_Request handle, enum request_life life)
{
    handles_lock();
    struct request *request = acquire(life);
    if (EPK_LIKELY(request)) {
        struct request_operation *op = &request->operation;
        op->kind = comm && peer != MPI_PROC_NULL ? kind : REQUEST_UNRECORDED;
        op->scope = comm ? comm->scope.number : 0;
        request->comm = comm ? comm->handle : MPI_COMM_NULL;
        op->peer = peer;
        op->tag = tag;
        op->sent = op->received = bytes;
        enter(request, handle);
        if (life == REQUEST_ONCE)
            record_start(call->thread, request);
    }
    handles_unlock();
}

void requests_started(struct call *call, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        handles_lock();
        struct request *request = find(handles[i], UINT64_MAX);
        handles_unlock();
        if (request) {
            request->is_active = true;
            record_start(call->thread, request);
        }
    }
}

void request_cancelled(void)
{
    any_cancelled = true;
}

void message_matched(struct call *call, const struct comm *comm, MPI_Message message, const MPI_Status *status)
{
    if (!comm || message == MPI_MESSAGE_NO_PROC)
        return;
    struct request_operation operation = {
        .kind = REQUEST_RECV, .scope = comm->scope.number, .peer = status->MPI_SOURCE, .tag = status->MPI_TAG};
    handles_lock();
    struct request *request = acquire(REQUEST_ONCE);
    if (request) {
        request->operation = operation;
        request->comm = comm->handle;
        request->handle.key = HANDLE_KEY(message);
        handle_add(&messages, &request->handle, true);
    }
    handles_unlock();
    if (request)
        record_start(call->thread, request);
}

struct request *message_take(const MPI_Message *message)
{
    handles_lock();
    struct handle *entry = message ? handle_find(&messages, HANDLE_KEY(*message)) : NULL;
    if (entry)
        handle_remove(&messages, entry);
    handles_unlock();
    return (struct request *)entry;
}

void message_received(struct call *call, struct request *request, int result, const MPI_Status *status)
{
    if (!request)
        return;
    bool received = took_place(result);
    if (received) {
        abandoned_poll_matching(call, request->operation.scope, status);
        record_completion(call, request, status);
    }
    handles_lock();
    if (received)
        release(request);
    else
        handle_add(&messages, &request->handle, true);
    handles_unlock();
}

void message_requested(struct request *request, int result, const MPI_Request *handle)
{
    if (!request)
        return;
    handles_lock();
    if (result == MPI_SUCCESS)
        enter(request, *handle);
    else
        handle_add(&messages, &request->handle, true);
    handles_unlock();
}

static inline MPI_Request *handles_of(const struct batch *batch)
{
    return batch->count > BATCH_INLINE ? (MPI_Request *)(batch->allocated + batch->count)
                                       : (MPI_Request *)batch->inline_handles;
}

void batch_copy_handles(struct batch *batch)
{
    size_t count = batch->count > 0 && batch->current ? (size_t)batch->count : 0;
    if (EPK_UNLIKELY(count > BATCH_INLINE) &&
        !(batch->allocated = malloc(count * (sizeof(MPI_Status) + sizeof(MPI_Request)))))
        count = 0;
    batch->count = (int)count;
    if (count)
        memcpy(handles_of(batch), batch->current, count * sizeof(MPI_Request));
}

MPI_Status *batch_open_with_statuses(struct batch *batch, int count, const MPI_Request *handles, MPI_Status *statuses)
{
    batch_open(batch, count, handles);
    if (statuses == MPI_STATUSES_IGNORE && batch->count)
        statuses = batch->count > BATCH_INLINE ? batch->allocated : batch->inline_statuses;
    return batch->statuses = statuses;
}

static inline void record_awaited(struct call *call, const struct request *request)
{
    const struct request_operation *op = &request->operation;
    if (op->kind == REQUEST_SEND)
        record_await(call, MPI_AWAIT_RECEIVER, op->scope, op->peer, op->tag);
    else if (op->kind == REQUEST_RECV || op->kind == REQUEST_EXCHANGE)
        record_await(call, MPI_AWAIT_MESSAGE, op->scope, op->peer, op->tag);
    else if (op->kind == REQUEST_COLLECTIVE)
        EPK_RECORD(call->thread, MPI_RECORD_AWAIT, MPI_AWAIT_COLLECTIVE, op->scope, 0, 0, request->number);
}

static void await(struct call *call, const struct batch *batch, int most)
{
    for (int i = 0; i < batch->count && most; i++) {
        if (handles_of(batch)[i] == MPI_REQUEST_NULL)
            continue;
        most--;
        handles_lock();
        struct request *request = find(handles_of(batch)[i], batch->newest);
        if (request && request->is_active)
            record_awaited(call, request);
        handles_unlock();
    }
}

void batch_await_all(struct call *call, const struct batch *batch)
{
    await(call, batch, batch->count);
}

void batch_await_any(struct call *call, const struct batch *batch)
{
    await(call, batch, MOST_ALTERNATIVES);
}

EPK_INLINE void complete(struct call *call, struct batch *batch, int index, int result, const MPI_Status *status)
{
    bool is_done = took_place(result);
    if (index < 0 || index >= batch->count || handles_of(batch)[index] == MPI_REQUEST_NULL ||
        (!is_done && batch->current[index] != MPI_REQUEST_NULL))
        return;
    bool is_gone = batch->current[index] == MPI_REQUEST_NULL;
    handles_lock();
    struct request *request = find(handles_of(batch)[index], batch->newest);
    if (request && is_gone)
        handle_remove(&requests, &request->handle);
    handles_unlock();
    if (!request)
        return;
    /* Without the lock, since it asks MPI, whose own lock a callback may hold while it waits for ours. */
    if (is_done && request->is_active && request->operation.kind == REQUEST_RECV)
        abandoned_poll_matching(call, request->operation.scope, status);
    if (is_done && request->is_active)
        record_completion(call, request, status);
    request->is_active = false;
    if (is_gone) {
        handles_lock();
        release(request);
        handles_unlock();
    }
}

void batch_completed_one(struct call *call, struct batch *batch, int result, const int *index, const MPI_Status *status)
{
    int which = index ? *index : 0;
    /* A call that was refused has set neither the index nor the status. */
    if (result == MPI_SUCCESS || (which >= 0 && which < batch->count && status))
        complete(call, batch, which, result, status);
}

static bool has_errors_in_statuses(int result)
{
    int error_class;
    return result != MPI_SUCCESS && PMPI_Error_class(result, &error_class) == MPI_SUCCESS &&
           error_class == MPI_ERR_IN_STATUS;
}

void batch_completed_some(struct call *call, struct batch *batch, int result, const int *count, const int *indices)
{
    bool has_errors = has_errors_in_statuses(result);
    if (batch->count && (result == MPI_SUCCESS || has_errors))
        for (int i = 0; i < *count; i++) /* MPI_UNDEFINED is negative */
            complete(call, batch, indices ? indices[i] : i, has_errors ? batch->statuses[i].MPI_ERROR : MPI_SUCCESS,
                     &batch->statuses[i]);
}

void batch_completed_all(struct call *call, struct batch *batch, int result)
{
    batch_completed_some(call, batch, result, &batch->count, NULL);
}

bool batch_are_idle(const struct batch *batch, int count, const int *indices)
{
    bool is_idle = true;
    for (int next = 0; next < count && is_idle; next++) {
        int i = indices ? indices[next] : next;
        if (i < 0 || i >= batch->count || handles_of(batch)[i] == MPI_REQUEST_NULL)
            continue;
        handles_lock();
        const struct request *request = find(handles_of(batch)[i], batch->newest);
        is_idle = request && !request->is_active && batch->current[i] != MPI_REQUEST_NULL;
        handles_unlock();
    }
    return is_idle;
}

/* An error of a freed request goes unreported, so asking must not raise it. Libraries differ in where they would. */
static bool is_complete(const struct request *request, MPI_Status *status)
{
    MPI_Comm comms[] = {request->comm, MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler handlers[sizeof comms / sizeof *comms];
    int count = comm_world_is_usable ? 3 : 1, is_done = 0;
    for (int i = 0; i < count; i++) {
        PMPI_Comm_get_errhandler(comms[i], &handlers[i]);
        PMPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    int result = PMPI_Request_get_status(request->abandoned, &is_done, status);
    while (count--) {
        PMPI_Comm_set_errhandler(comms[count], handlers[count]);
        PMPI_Errhandler_free(&handlers[count]);
    }
    return took_place(result) && is_done;
}

/* Records and frees the request if it has completed. One thread at a time, or the error handlers would not be
 * restored. */
static bool try_to_complete(struct call *call, struct request *request)
{
    static atomic_flag asking = ATOMIC_FLAG_INIT;
    MPI_Status status;
    if (atomic_flag_test_and_set(&asking))
        return false;
    bool is_done = is_complete(request, &status);
    atomic_flag_clear(&asking);
    if (!is_done)
        return false;
    request->operation.peer = status.MPI_SOURCE; /* this call does not wait for it, from whichever source */
    record_completion(call, request, &status);
    call->end = 0; /* the real call may be still to come */
    call_keep_records(call);
    PMPI_Request_free(&request->abandoned);
    return true;
}

/* Round robin, so that a receive that never completes does not hold up the others. */
static void queue_abandoned(struct request *request)
{
    request->handle.key = 0;
    handle_add(&abandoned, &request->handle, false);
    abandoned_count++;
}

static struct request *next_abandoned(void)
{
    handles_lock();
    struct handle *entry = handle_find(&abandoned, 0);
    if (entry) {
        handle_remove(&abandoned, entry);
        abandoned_count--;
    }
    handles_unlock();
    return (struct request *)entry;
}

static bool matches(const struct request_operation *op, const struct receive_filter *filter)
{
    return !filter || (op->scope == filter->scope &&
                       (!filter->status || ((op->peer < 0 || op->peer == filter->status->MPI_SOURCE) &&
                                            (op->tag < 0 || op->tag == filter->status->MPI_TAG))));
}

static void complete_abandoned(struct call *call, size_t most, const struct receive_filter *filter, bool gives_up)
{
    struct request *request;
    for (size_t left = most < abandoned_count ? most : abandoned_count; left && (request = next_abandoned()); left--) {
        bool is_meant = matches(&request->operation, filter), is_done = is_meant && try_to_complete(call, request);
        if (is_meant && !is_done && gives_up) {
            PMPI_Request_free(&request->abandoned);
            request->number = 0; /* it never gets a completion */
            is_done = true;
        }
        handles_lock();
        if (is_done)
            release(request);
        else
            queue_abandoned(request);
        handles_unlock();
    }
}

void abandoned_complete(struct call *call, size_t most, const struct receive_filter *filter)
{
    complete_abandoned(call, most, filter, false);
}

void abandoned_release(struct call *call, const struct comm *comm)
{
    if (comm)
        complete_abandoned(call, SIZE_MAX, &(struct receive_filter){comm->scope.number, NULL}, true);
}

void abandoned_finish(struct call *call)
{
    complete_abandoned(call, SIZE_MAX, NULL, true);
}

bool abandon_receive(struct call *call, MPI_Request *handle)
{
    handles_lock();
    struct request *request = handle ? find(*handle, UINT64_MAX) : NULL;
    bool is_kept = request && request->is_active && request->operation.kind == REQUEST_RECV;
    handles_unlock();
    if ((is_kept = is_kept && comm_is_alive(request->comm, request->operation.scope))) {
        request->abandoned = *handle;
        *handle = MPI_REQUEST_NULL;
        handles_lock();
        handle_remove(&requests, &request->handle);
        queue_abandoned(request);
        handles_unlock();
    }
    abandoned_poll(call);
    return is_kept;
}

void batch_freed(struct batch *batch)
{
    handles_lock();
    struct request *request = batch->count ? find(handles_of(batch)[0], batch->newest) : NULL;
    if (request) {
        handle_remove(&requests, &request->handle);
        if (request->is_active) /* its number never gets a completion */
            request->number = 0;
        release(request);
    }
    handles_unlock();
}
