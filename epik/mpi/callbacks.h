/* callbacks.h - takes the visits of hooked functions that MPI has called inside a poll out of the journal. The poll's
 * own enter is written after them, so they would count as the program's work between the polls. */
#ifndef EPIK_MPI_CALLBACKS_H
#define EPIK_MPI_CALLBACKS_H
#include "epik/mpi/call.h"

EPK_INLINE void callbacks_expect(struct call *call)
{
    call_keep_records(call);
    call->time_before = call->thread->time;
}

void callbacks_retract_records(struct call *call);

/* Leaves the records alone if they are more than visits of functions. */
EPK_INLINE void callbacks_retract(struct call *call)
{
    if (EPK_UNLIKELY(call->thread->head.cursor != call->from))
        callbacks_retract_records(call);
}
#endif
