/* messages.h - the hooks of blocking point-to-point calls and probes, which record each message's communicator,
 * peer, tag and size. */
#ifndef EPIK_MPI_MESSAGES_H
#define EPIK_MPI_MESSAGES_H
#include "epik/mpi/requests.h"

/* Ahead of the real call, since the message may arrive although the sender never returns. */
static inline void send_begins(struct call *call, const struct comm *comm, int dest, int tag, uint64_t bytes)
{
    if (comm && dest >= 0 && dest < comm_peers(comm) && tag >= 0)
        EPK_RECORD(call->thread, MPI_RECORD_SEND, comm->scope.number, (uint32_t)dest, (uint32_t)tag, bytes);
}

static inline void message_awaited(struct call *call, const struct comm *comm, int source, int tag)
{
    if (comm && source != MPI_PROC_NULL)
        record_await(call, MPI_AWAIT_MESSAGE, comm->scope.number, source, tag);
}

static inline void received(struct call *call, const struct comm *comm, int source, const MPI_Status *status)
{
    if (!comm || status->MPI_SOURCE < 0)
        return;
    abandoned_poll_matching(call, comm->scope.number, status);
    RECORD_FROM(source, call_at_end(call), MPI_RECORD_RECV, comm->scope.number, (uint32_t)status->MPI_SOURCE,
                (uint32_t)status->MPI_TAG, status_bytes(status));
}

static inline void probed(struct call *call, const struct comm *comm, int source, const MPI_Status *status)
{
    if (comm && status->MPI_SOURCE >= 0 && call->entered)
        RECORD_FROM(source, call->thread, MPI_RECORD_PROBED, comm->scope.number, (uint32_t)status->MPI_SOURCE,
                    (uint32_t)status->MPI_TAG);
}
#endif
