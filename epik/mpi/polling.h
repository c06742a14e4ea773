/* polling.h - run-length encoding of polling loops: a run of failed polls, such as MPI_Test, becomes one record for
 * each call site, which is updated in place.
 *
 * A poll's enter record is written only once it has returned. The first failed one is an ordinary visit; those that
 * follow with no other event in between, or only a round (see rounds.h), form a run. A run is idle, and counts as
 * waiting, while the program does next to nothing between the calls but sleep. */
#ifndef EPIK_MPI_POLLING_H
#define EPIK_MPI_POLLING_H
#include "epik/mpi/callbacks.h"

EPK_INLINE bool poll_begin(struct call *call, struct epk_region *region, const void *site)
{
    if (!call_admit(call, region, site))
        return false;
    epk_enter_library(call->thread, false);
    callbacks_expect(call);
    call->begin = epk_now();
    return true;
}

/* The sleep before a poll that succeeds belongs to the run that this ends. */
void poll_add_last_sleep(struct call *call, const void *frame);

/* `frame` tells apart the callers of one site. */
EPK_INLINE void poll_succeeded(struct call *call, const void *frame)
{
    call_returned(call);
    callbacks_retract(call);
    call->entered = !is_paused();
    if (EPK_UNLIKELY(epk_sleeps.ticks) && call->entered)
        poll_add_last_sleep(call, frame);
    if (call->entered)
        epk_call_begin_at(call->thread, call->region, call->site, call->begin);
    else
        epk_locate(call->thread, NULL, call->begin);
}

/* Returns true once for each site of a long run: then the wrapper records what it awaits, to explain a hang, and calls
 * poll_resume. */
bool poll_failed(struct call *call, const void *frame);
void poll_resume(struct call *call);
#endif
