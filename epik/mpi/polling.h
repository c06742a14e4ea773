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
    const unsigned char *cursor;
    uint64_t time;
    void *visits; /* in the journal */
};

extern EPK_THREAD_LOCAL struct untimed_polls *untimed_polls; /* NULL before the first failed poll */

EPK_INLINE bool may_be_untimed(const struct call *call)
{
    const struct untimed_polls *untimed = untimed_polls;
    return untimed && untimed->left && untimed->site == call->site && untimed->cursor == call->thread->head.cursor &&
           untimed->time == call->thread->time && !epk_sleeps.ticks;
}

EPK_INLINE bool poll_begin(struct call *call, struct epk_region *region, const void *site)
{
    if (!call_admit(call, region, site))
        return false;
    epk_enter_library(call->thread, false);
    callbacks_expect(call);
    call->begin = may_be_untimed(call) ? 0 : epk_now();
    return true;
}

/* Accounts for the untimed polls before this one, and gives it a beginning if it has none. */
void poll_catch_up(struct call *call, uint64_t end);

/* The sleep before a poll that succeeds belongs to the run that this ends. */
void poll_add_last_sleep(struct call *call, const void *frame);

/* `frame` tells apart the callers of one site. */
EPK_INLINE void poll_succeeded(struct call *call, const void *frame)
{
    call_returned(call);
    callbacks_retract(call);
    if (untimed_polls)
        poll_catch_up(call, call->end);
    call->entered = !is_paused();
    if (EPK_UNLIKELY(epk_sleeps.ticks) && call->entered)
        poll_add_last_sleep(call, frame);
    if (call->entered)
        epk_call_begin_at(call->thread, call->region, call->site, call->begin);
    else
        epk_locate(call->thread, NULL, call->begin);
}

bool poll_failed_timed(struct call *call, const void *frame);

/* Returns true once for each site of a long run: then the wrapper records what it awaits, to explain a hang, and calls
 * poll_resume. */
EPK_INLINE bool poll_failed(struct call *call, const void *frame)
{
    struct untimed_polls *untimed = untimed_polls;
    if (call->begin || untimed->frame != frame || untimed->cursor != call->thread->head.cursor)
        return poll_failed_timed(call, frame);
    uint64_t visits;
    memcpy(&visits, untimed->visits, sizeof visits);
    memcpy(untimed->visits, &(uint64_t){visits + 1}, sizeof visits);
    untimed->left--;
    return false;
}

void poll_resume(struct call *call);
#endif
