/* requests.h - request tracking, for operations that begin in one call and complete in another. A table by handle
 * keeps each operation, and a request number links its two records. It keeps numbers only, so a datatype or
 * communicator may be freed while the request is pending. */
#ifndef EPIK_MPI_REQUESTS_H
#define EPIK_MPI_REQUESTS_H
#include "epik/mpi/scopes.h"

#include <stdlib.h>

enum request_kind {
    REQUEST_UNRECORDED = 0, /* leaves no record, but may share its handle with one that does */
    REQUEST_SEND,
    REQUEST_RECV,
    REQUEST_EXCHANGE, /* the receiving half of MPI_Isendrecv, whose status need not be filled in */
    REQUEST_COLLECTIVE,
    REQUEST_RMA,
    REQUEST_FILE,
};

struct request_operation {
    enum request_kind kind;
    uint32_t scope;
    int peer, tag;
    uint32_t code; /* OTF2_CollectiveOp or OTF2_IoOperationMode */
    uint32_t root, sources;
    uint64_t sent, received;
    bool is_sync_point; /* no rank of the job can leave it before all have come */
};

enum request_life { REQUEST_ONCE, REQUEST_PERSISTENT };

/* Records the start, unless it is persistent. Returns the request's number. */
uint64_t request_created(struct call *call, const struct request_operation *operation, MPI_Request handle,
                         enum request_life life);
/* The same for a send or a receive. */
void transfer_requested(struct call *call, enum request_kind kind, const struct comm *comm, int peer, int tag,
                        uint64_t bytes, MPI_Request handle, enum request_life life);
void requests_started(struct call *call, int count, const MPI_Request *handles);
void request_cancelled(void);

/* A matched probe posts a receive, which its message handle stands for until MPI_Mrecv or MPI_Imrecv. */
void message_matched(struct call *call, const struct comm *comm, MPI_Message message, const MPI_Status *status);
struct request *message_take(const MPI_Message *message); /* or NULL; one of the next two must follow */
void message_received(struct call *call, struct request *request, int result, const MPI_Status *status);
void message_requested(struct request *request, int result, const MPI_Request *handle);

enum { BATCH_INLINE = 16 };

/* The requests of a call that may complete them, which overwrites their handles. */
struct batch {
    int count;
    const MPI_Request *current;
    MPI_Status *statuses;  /* only with batch_open_with_statuses */
    uint64_t newest;       /* requests with higher numbers came after the call began */
    MPI_Status *allocated; /* for more than BATCH_INLINE; the handles follow them */
    MPI_Request inline_handles[BATCH_INLINE];
    MPI_Status inline_statuses[BATCH_INLINE];
};

extern _Atomic uint64_t last_request_number;
void batch_copy_handles(struct batch *batch);

EPK_INLINE void batch_open(struct batch *batch, int count, const MPI_Request *handles)
{
    batch->current = handles;
    batch->newest = last_request_number;
    batch->count = count;
    if (EPK_LIKELY(count == 1 && handles))
        batch->inline_handles[0] = handles[0];
    else
        batch_copy_handles(batch);
}

EPK_INLINE void batch_close(struct batch *batch)
{
    if (EPK_UNLIKELY(batch->count > BATCH_INLINE))
        free(batch->allocated);
}

/* Returns the statuses to hand to MPI in place of the caller's, which may be ignored. */
MPI_Status *batch_open_with_statuses(struct batch *batch, int count, const MPI_Request *handles, MPI_Status *statuses);
#define BATCH_SCOPED __attribute__((cleanup(batch_close)))

/* For calls that return when all requests have completed; and for those that any one of them ends. */
void batch_await_all(struct call *call, const struct batch *batch);
void batch_await_any(struct call *call, const struct batch *batch);

/* These take the call's result, since a request may complete with an error. */
void batch_completed_one(struct call *call, struct batch *batch, int result, const int *index,
                         const MPI_Status *status);
void batch_completed_some(struct call *call, struct batch *batch, int result, const int *count, const int *indices);
void batch_completed_all(struct call *call, struct batch *batch, int result);

/* Whether the call had nothing to complete: MPI reports success, but it is a poll that found nothing. */
bool batch_are_idle(const struct batch *batch, int count, const int *indices); /* of some of its requests */

static inline bool batch_is_idle(const struct batch *batch)
{
    return batch_are_idle(batch, batch->count, NULL);
}

void batch_freed(struct batch *batch);

/* A receive that is freed while active is abandoned. It still consumes a message, and only its status tells which.
 * So this keeps the request and returns true; a later call polls it and records its completion. */
bool abandon_receive(struct call *call, MPI_Request *handle);

struct receive_filter {
    uint32_t scope;
    const MPI_Status *status; /* or NULL for any */
};
void abandoned_complete(struct call *call, size_t most, const struct receive_filter *filter); /* NULL for all */
/* These free what has not completed by then. */
void abandoned_release(struct call *call, const struct comm *comm); /* before it is freed; accepts NULL */
void abandoned_finish(struct call *call);                           /* before MPI ends */
extern _Atomic size_t abandoned_count;

static inline void abandoned_poll(struct call *call)
{
    if (EPK_UNLIKELY(atomic_load_explicit(&abandoned_count, memory_order_relaxed)))
        abandoned_complete(call, 2, NULL); /* more than one, so that they do not pile up */
}

/* When a message has been received: abandoned receives that took earlier ones are recorded first, as the run may
 * fail at any moment. */
static inline void abandoned_poll_matching(struct call *call, uint32_t scope, const MPI_Status *status)
{
    if (EPK_UNLIKELY(atomic_load_explicit(&abandoned_count, memory_order_relaxed)))
        abandoned_complete(call, SIZE_MAX, &(struct receive_filter){scope, status});
}

/* The record of a message that was received or found. `source` is what the program asked for. */
#define RECORD_FROM(source, thread, type, ...)                                           \
    (EPK_UNLIKELY((source) == MPI_ANY_SOURCE) ? EPK_RECORD(thread, type, __VA_ARGS__, 1) \
                                              : EPK_RECORD(thread, type, __VA_ARGS__))

static inline void record_await(struct call *call, enum mpi_await what, uint32_t scope, int peer, int tag)
{
    EPK_RECORD(call->thread, MPI_RECORD_AWAIT, what, scope, peer < 0 ? 0 : peer + 1U, tag < 0 ? 0 : tag + 1U);
}
#endif
