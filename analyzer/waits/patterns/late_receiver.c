/* A sender is blocked until its receive is posted. */
#include "analyzer/waits/patterns.h"

static void on_message(struct tarry_sink *sink, const struct tarry_message *message)
{
    const struct tarry_call *call = message->completion;
    uint64_t posted = message->posting->enter;
    /* A call that returned before the posting was buffered, and did not wait. */
    if ((call->kind == TARRY_SEND || call->kind == TARRY_WAIT) && call->enter < posted && posted < call->leave)
        sink->charge(sink, call, posted - call->enter);
}

const struct ana_pattern ana_pattern_LATE_RECEIVER = {
    .is.name = "mpi_latereceiver",
    .is.parent = "mpi_point2point",
    .is.title = "Late receiver",
    .is.meaning = "Time in a send, or in the wait for it, before the matching receive has been posted.",
    .is.advice = "Post the receive earlier with MPI_Irecv, or even out the work that precedes it.",
    .is.on_message = on_message,
    .delay = ANA_DELAY_LATE_RECEIVER,
};
