/* records.h - what is kept of communication and synchronisation. Records hold no times, only
 * events of the timelines, so they stay right when timestamps are corrected. */
#ifndef PEARL_RECORDS_H
#define PEARL_RECORDS_H
#include "pearl/store.h"

/* An MPI call that holds records. */
struct pearl_call {
    uint32_t enter, leave;
    uint32_t thread : 30;
    uint32_t paused : 1;        /* the record came while measurement was off, and stands for its own call */
    uint32_t after_polling : 1; /* the thread's previous calls are a run of failed polls */
};

/* A record's event, and the call around it. */
struct pearl_mark {
    uint32_t event, call;
};

struct pearl_address {
    uint32_t comm;
    uint32_t peer; /* a process; PEARL_NONE if the operation takes no part in matching */
    uint32_t tag;
};

/* What many messages of a process have in common. A receive's label has no size. */
struct pearl_label {
    struct pearl_address address;
    uint64_t bytes;
} __attribute__((packed, aligned(4)));

#define PEARL_NO_LABEL 0 /* a process's first label, which has no peer */

struct pearl_send {
    struct pearl_mark start, completion;
    uint32_t label;
};

struct pearl_receive {
    struct pearl_mark posting, completion;
    uint32_t label;
};

struct pearl_probe {
    struct pearl_mark found;
    struct pearl_address from;
};

enum pearl_shape {
    PEARL_UNFINISHED,
    PEARL_BARRIER,
    PEARL_ONE_TO_N,
    PEARL_N_TO_ONE,
    PEARL_N_TO_N,
    PEARL_PREFIX,
    PEARL_IRREGULAR,
    PEARL_HANDLE, /* creation or release of a communicator */
    /* These three follow from a call and its communicator, without collective records. */
    PEARL_COMM_CREATION,
    PEARL_FILE_MANAGEMENT,
    PEARL_FILE_TRANSFER,
    PEARL_INIT,
    PEARL_FINALIZE,
    PEARL_WINDOW_CREATE, /* from here on the operation belongs to a window */
    PEARL_WINDOW_FREE,
    PEARL_FENCE,
};

struct pearl_collective {
    struct pearl_mark begin, end; /* in different calls if it is non-blocking */
    uint64_t sent, received;
    uint32_t scope;   /* its communicator or window */
    uint32_t root;    /* a process, or PEARL_NONE */
    uint32_t sources; /* the group of those that send to this process, or PEARL_NONE */
    uint8_t shape, operation;
};

enum pearl_rma_kind {
    PEARL_RMA_TRANSFER,
    PEARL_RMA_FLUSH,
    PEARL_RMA_FENCE,
    PEARL_RMA_POST,
    PEARL_RMA_START,
    PEARL_RMA_COMPLETE,
    PEARL_RMA_WAIT,
    PEARL_RMA_LOCK_SHARED,
    PEARL_RMA_LOCK_EXCLUSIVE,
    PEARL_RMA_UNLOCK,
};

struct pearl_rma {
    struct pearl_mark mark;
    uint32_t window;
    uint32_t partner; /* a process, or for post to wait a group; PEARL_NONE for all */
    enum pearl_rma_kind kind;
};

/* An event of some location. */
struct pearl_place {
    uint32_t location, event;
};

/* One execution of a parallel region. */
struct pearl_team {
    uint32_t group;
    uint32_t path; /* at the fork */
    uint32_t forker, first_member, last_member;
};

/* A thread's part in a team. On a worker, `fork` and `join` are events added to echo the forker's. */
struct pearl_member {
    uint32_t location, next_member;
    uint32_t fork, begin, enter, leave, end, join; /* enter and leave: of the parallel region, if any */
    uint32_t first_barrier, last_barrier;
    bool outermost, forked;
};

struct pearl_barrier {
    uint32_t enter, leave;
    uint32_t idle; /* since when the thread has run no task in it */
    uint32_t next;
};

/* A signal lets the arrival with the same key go on: a lock's release and its next acquisition,
 * a thread's creation and its start, its end and its joining, a task's creation and its start. */
struct pearl_signal {
    uint64_t key;
    struct pearl_place place;
};

enum pearl_arrival_kind {
    PEARL_LOCK_ACQUIRED,
    PEARL_THREAD_STARTED,
    PEARL_THREAD_JOINED,
    PEARL_TASK_STARTED, /* or resumed, by a thread that was idle in a barrier or taskwait */
    PEARL_TASKS_AWAITED,
};

struct pearl_arrival {
    uint64_t key;
    struct pearl_place place;
    uint32_t since; /* the event from which the thread may have waited */
    enum pearl_arrival_kind kind;
};
#endif
