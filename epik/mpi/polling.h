/* polling.h - run-length encoding of polling loops: a run of failed polls, such as MPI_Test, becomes one record for
 * each call site, which is updated in place.
 *
 * A poll's enter record is written only once it has returned. The first failed one is an ordinary visit; those that
 * follow with no other event in between, or only a round (see rounds.h), form a run. A run is idle, and counts as
 * waiting, while the program does next to nothing between the calls but sleep.
 *
 * Reading the clock is most of what a poll costs. So once recording is over its budget, a run of quick polls has only
 * some of them timed, and those in between are counted and taken to be alike. */
#ifndef EPIK_MPI_POLLING_H
#define EPIK_MPI_POLLING_H
#include "epik/mpi/callbacks.h"

/* The polls that the thread may leave untimed, as long as nothing else is recorded. */
struct untimed_polls {
    uint32_t left;
    const void *site, *frame;
    struct epk_thread *thread;
    unsigned char *cursor;
    uint64_t time, stamp;
    void *visits; /* in the journal */
};

extern EPK_THREAD_LOCAL struct untimed_polls *untimed_polls; /* NULL before the first failed poll */

bool poll_begin_timed(struct call *call);

/* All that admits a call has held for the timed poll before it. The rest of `call` is filled in if it is needed. */
EPK_INLINE bool poll_begin(struct call *call, struct epk_region *region, const void *site)
{
    const struct untimed_polls *untimed = untimed_polls;
    call->region = region;
    call->site = call_site(region, site);
    if (EPK_UNLIKELY(!untimed || !untimed->left || untimed->site != call->site || untimed->thread != epk_self ||
                     untimed->cursor != untimed->thread->head.cursor || untimed->time != untimed->thread->time ||
                     epk_sleeps.ticks))
        return poll_begin_timed(call);
    call->thread = untimed->thread;
    call->entered = call->hides_inner_calls = false;
    call->begin = 0;
    epk_enter_library(call->thread, false);
    return true;
}

/* `frame` tells apart the callers of one site. */
void poll_succeeded(struct call *call, const void *frame);

bool poll_failed_timed(struct call *call, const void *frame);

/* Returns true once for each site of a long run: then the wrapper records what it awaits, to explain a hang, and calls
 * poll_resume. */
EPK_INLINE bool poll_failed(struct call *call, const void *frame)
{
    struct untimed_polls *untimed = untimed_polls;
    if (EPK_UNLIKELY(call->begin || untimed->frame != frame || untimed->cursor != call->thread->head.cursor))
        return poll_failed_timed(call, frame);
    uint64_t visits;
    memcpy(&visits, untimed->visits, sizeof visits);
    memcpy(untimed->visits, &(uint64_t){visits + 1}, sizeof visits);
    untimed->left--;
    call->entered = false; /* as it is, but now the compiler knows */
    return false;
}

void poll_resume(struct call *call);
#endif
