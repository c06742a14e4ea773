/* polling.h - run-length encoding of polling loops: a run of failed polls, such as MPI_Test, becomes one record for
 * each call site, which is updated in place.
 *
 * A poll's enter record is written only once it has returned. The first failed one is an ordinary visit; those that
 * follow with no other event in between, or only a round (see rounds.h), form a run. A run is idle, and counts as
 * waiting, while the program does next to nothing between the calls but sleep.
 *
 * Reading the clock is most of what a poll costs. So once recording is over its budget, or a run has turned out to be
 * a wait, quick polls are timed only now and then, and those in between are counted and taken to be alike. A loop
 * that does very little work for each poll looks like a wait, and would be slowed most. */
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
    uint64_t state; /* cursor plus time, to be compared at once */
    void *visits;   /* in the journal */
};

extern EPK_THREAD_LOCAL struct untimed_polls *untimed_polls; /* NULL before the first failed poll */

/* A poll under way. One that is untimed fills in its call only if it needs that after all, so that this struct can
 * stay in registers. */
struct poll {
    struct call *call;
    struct untimed_polls *untimed; /* NULL once the call is filled in */
    struct epk_thread *thread;
    struct epk_region *region;
    const void *site, *frame; /* the second tells apart the callers of one site */
};

EPK_INLINE void poll_end(const struct poll *poll)
{
    if (poll->untimed)
        epk_leave_library(poll->thread);
    else
        call_end(poll->call);
}

#define POLL_SCOPED __attribute__((cleanup(poll_end)))

bool poll_begin_timed(struct call *call, struct epk_region *region, const void *site);

/* All that admits a call has held for the timed poll before an untimed one. */
EPK_INLINE bool poll_begin(struct poll *poll)
{
    struct untimed_polls *untimed = untimed_polls;
    struct epk_thread *thread = epk_self;
    poll->site = call_site(poll->region, poll->site);
    if (EPK_UNLIKELY(!untimed || !untimed->left || untimed->site != poll->site || untimed->thread != thread ||
                     untimed->state != (uintptr_t)thread->head.cursor + thread->time + epk_sleeps.ticks))
        return poll_begin_timed(poll->call, poll->region, poll->site);
    poll->untimed = untimed;
    poll->thread = thread;
    epk_enter_library(thread, false);
    return true;
}

EPK_INLINE struct call *poll_call(struct poll *poll)
{
    if (poll->untimed)
        *poll->call = (struct call){.thread = poll->thread, .region = poll->region, .site = poll->site};
    poll->untimed = NULL;
    return poll->call;
}

void poll_succeeded(struct call *call, const void *frame);
bool poll_failed_timed(struct call *call, const void *frame);

/* Returns true once for each site of a long run: then the wrapper records what it awaits, to explain a hang, and calls
 * poll_resume. */
EPK_INLINE bool poll_failed(struct poll *poll)
{
    struct untimed_polls *untimed = poll->untimed;
    if (EPK_UNLIKELY(!untimed || untimed->frame != poll->frame || untimed->cursor != poll->thread->head.cursor))
        return poll_failed_timed(poll_call(poll), poll->frame);
    uint64_t visits;
    memcpy(&visits, untimed->visits, sizeof visits);
    memcpy(untimed->visits, &(uint64_t){visits + 1}, sizeof visits);
    untimed->left--;
    return false;
}

void poll_resume(struct call *call);
#endif
