/* needs.h - a need as a programming model states it, and the observer that sees each while the graph is built. */
#ifndef PEARL_NEEDS_H
#define PEARL_NEEDS_H
#include "pearl/match/collectives.h"
#include "pearl/match/messages.h"

/* Who needs what. */
enum pearl_need_kind {
    PEARL_NEED_SEND,       /* a receive or probe, the start of the send */
    PEARL_NEED_POSTING,    /* the completion of a send, the posting of the receive (rendezvous) */
    PEARL_NEED_PROGRESS,   /* either end of a message, the partner's next MPI call once both have started */
    PEARL_NEED_COLLECTIVE, /* a member of an operation, those whose data it gets */
    PEARL_NEED_ROOTED,     /* the same against the flow of data, or for one that passes it on */

    PEARL_NEED_POST,            /* an access epoch, the exposure of its targets */
    PEARL_NEED_COMPLETE,        /* the end of an exposure, the ends of its origins' epochs */
    PEARL_NEED_WINDOW_LOCK,     /* a lock epoch, the unlocking by the previous holder */
    PEARL_NEED_TARGET_PROGRESS, /* a call in a lock epoch, the target's next MPI call */

    PEARL_NEED_FORK,         /* a worker, the fork of its team */
    PEARL_NEED_THREAD_START, /* a POSIX thread, its creation */
    PEARL_NEED_JOIN,         /* the join of a team, its workers' ends */
    PEARL_NEED_THREAD_END,   /* pthread_join, the thread's end */
    PEARL_NEED_BARRIER,      /* a thread, the arrival of the others */
    PEARL_NEED_LOCK,         /* an acquisition or an ordered block, the release before it */
    PEARL_NEED_CREATION,     /* a task, its creation */
    PEARL_NEED_TASK,         /* a task or a taskwait, the end of a task */
    PEARL_NEED_WAKEUP,       /* a wait for a semaphore or a pipe, the notification that ends it */

    PEARL_NEED_LAUNCH,    /* an operation of a device, the call that launches it */
    PEARL_NEED_OPERATION, /* an operation, the end of one on another stream */
    PEARL_NEED_DEVICE,    /* a synchronising or blocking call, the end of an operation */
    PEARL_NEED_KIND_COUNT
};

/* Or between them and their devices. */
static inline bool pearl_need_is_among_threads(enum pearl_need_kind kind)
{
    return kind >= PEARL_NEED_FORK;
}

/* The location had nothing to do before, so only the need decides when it goes on. */
static inline bool pearl_need_starts_thread(enum pearl_need_kind kind)
{
    return kind == PEARL_NEED_FORK || kind == PEARL_NEED_THREAD_START;
}

struct pearl_need {
    enum pearl_need_kind kind;
    const struct pearl_endpoint *waiter;
    const struct pearl_endpoint *cause;  /* the latest of what it needs; NULL if that is unknown */
    uint64_t begin, ready, until;        /* it waits from `begin` to `ready`, and has certainly gone on at `until` */
    bool is_covered;                     /* its call has a later need of the kind, which stands for the waiting */
    bool in_transfer;                    /* of one-sided calls: the waiter moves data, and does not just synchronise */
    const struct pearl_message *message; /* or NULL */
    const struct pearl_instance *instance;       /* or NULL */
    const struct pearl_participant *participant; /* of the instance: the waiter */

    /* For the graph */
    uint32_t since, at;
    struct pearl_event_id source; /* its location is PEARL_NONE if there is none */
    uint64_t source_time;
    uint64_t doubt; /* 0 if it is certain; see edges/doubts.h */
};

/* The end of an epoch of active-target communication: a fence, MPI_Win_complete or MPI_Win_wait. */
struct pearl_epoch_end {
    enum pearl_rma_kind kind;
    struct pearl_endpoint call;
    size_t partners, used;  /* with whom it synchronises, and exchanges data */
    uint64_t last_transfer; /* when the last transfer to this rank returned, or 0 */
    uint64_t last_complete; /* when the last origin began to complete, or 0 */
};

/* Each is called once for each thing, on some rank. An instance comes after its needs. */
struct pearl_observer {
    /* False leaves the need out of the graph. One that is in doubt is shown even if it turns out not to exist. */
    bool (*on_need)(void *context, const struct pearl_need *need);
    pearl_message_visitor on_message;
    pearl_instance_visitor on_instance;
    void (*on_epoch_end)(void *context, const struct pearl_epoch_end *end);
    void *context;
};
#endif
