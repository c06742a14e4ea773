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

/* An event reference: a record's event in its thread's timeline, and the call around it among the process's. */
struct pearl_event_ref {
    uint32_t event, call;
};

struct pearl_address {
    uint32_t comm;
    uint32_t peer; /* a process; PEARL_NONE if the operation takes no part in matching */
    uint32_t tag;
};

/* The envelope and size that many messages of a process have in common. That of a receive has no size. */
struct pearl_envelope {
    struct pearl_address address;
    uint64_t bytes;
} __attribute__((packed, aligned(4)));

#define PEARL_NO_ENVELOPE 0 /* a process's first envelope, which has no peer */

struct pearl_send {
    struct pearl_event_ref start, completion;
    uint32_t envelope;
};

struct pearl_receive {
    union {
        struct pearl_event_ref posting;
        uint64_t sent; /* in its place after the last matching, which takes the envelope of an unmatched one */
    } __attribute__((packed, aligned(4)));
    struct pearl_event_ref completion;
    uint32_t envelope;
};

struct pearl_probe {
    struct pearl_event_ref found;
    struct pearl_address from;
};

enum pearl_shape {
    PEARL_UNFINISHED = 0,
    PEARL_BARRIER,
    PEARL_ONE_TO_N,
    PEARL_N_TO_ONE,
    PEARL_N_TO_N,
    PEARL_PREFIX,
    PEARL_IRREGULAR,
    PEARL_HANDLE, /* creation or release of a communicator */
    PEARL_COMM_CREATION,
    PEARL_FILE_MANAGEMENT,
    PEARL_FILE_TRANSFER,
    PEARL_INIT,
    PEARL_FINALIZE,
    PEARL_WINDOW_CREATE,
    PEARL_WINDOW_FREE,
    PEARL_FENCE,
    PEARL_SHAPE_COUNT
};

/* A barrier, or an operation that moves data among the ranks of a communicator. Each of the other shapes needs all
 * ranks alike, whatever bytes its records give. */
static inline bool pearl_shape_is_communication(enum pearl_shape shape)
{
    return shape == PEARL_BARRIER || shape == PEARL_ONE_TO_N || shape == PEARL_N_TO_ONE || shape == PEARL_N_TO_N ||
           shape == PEARL_PREFIX || shape == PEARL_IRREGULAR;
}

/* The operation follows from a call and its communicator, without collective records. */
static inline bool pearl_shape_is_inferred(enum pearl_shape shape)
{
    return shape == PEARL_COMM_CREATION || shape == PEARL_FILE_MANAGEMENT || shape == PEARL_FILE_TRANSFER;
}

static inline bool pearl_shape_is_on_window(enum pearl_shape shape)
{
    return shape == PEARL_WINDOW_CREATE || shape == PEARL_WINDOW_FREE || shape == PEARL_FENCE;
}

struct pearl_collective {
    struct pearl_event_ref begin, end; /* in different calls if it is non-blocking */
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
    struct pearl_event_ref ref;
    uint32_t window;
    uint32_t partner; /* a process, or for post to wait a group; PEARL_NONE for all */
    enum pearl_rma_kind kind;
};

enum pearl_access_kind { PEARL_WRITES, PEARL_AWAITS, PEARL_RELEASES, PEARL_ACQUIRES };

/* To a variable of a PE, or to a lock. */
struct pearl_access {
    struct pearl_event_ref ref;
    uint64_t address, extent;
    uint32_t target;
    enum pearl_access_kind kind;
};

/* Identifies an event in the whole trace. */
struct pearl_event_id {
    uint32_t location, event;
};

/* One execution of a parallel region. */
struct pearl_team {
    uint32_t group;
    uint32_t path; /* at the fork */
    uint32_t forker, first_member, last_member;
};

/* A thread's part in a team. On a worker, `fork` and `join` are added events that get the forking thread's times. */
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
 * a thread's creation and its start, its end and its joining, a task's creation and its start, an
 * iteration of an ordered loop and those that await it. An arrival may lack its signal. */
struct pearl_signal {
    uint64_t key;
    struct pearl_event_id at;
};

enum pearl_arrival_kind {
    PEARL_LOCK_ACQUIRED, /* also at an ordered directive */
    PEARL_THREAD_STARTED,
    PEARL_THREAD_JOINED,
    PEARL_TASK_STARTED,   /* or resumed, by a thread that was idle in a barrier or taskwait */
    PEARL_TASKS_AWAITED,  /* the key is that of the task that waits */
    PEARL_BARRIER_PASSED, /* has no signal: the threads of one generation of a POSIX barrier share the key */
};

struct pearl_arrival {
    uint64_t key;
    struct pearl_event_id at;
    uint32_t since; /* the event from which the thread may have waited */
    enum pearl_arrival_kind kind;
};

/* A wait for a semaphore, a pipe or the like is ended by the latest notification with its key. */
struct pearl_wakeup {
    uint64_t key; /* 0 if it has timed out, the trace ends in it, or it is for Python's global lock */
    uint32_t location, enter, leave;
};

enum pearl_notification_kind {
    PEARL_NOTIFIES,
    PEARL_UNLOCKS,
    PEARL_ENDS, /* it is outside all of its thread's functions */
};

struct pearl_notification {
    uint64_t key;
    struct pearl_event_id at;
    enum pearl_notification_kind kind;
};

/* What a worker of a pool of threads or processes ran as one task. */
struct pearl_pool_task {
    uint32_t location, begin, end;
};

/* An explicit task. An event that the trace lacks has the location PEARL_NONE. */
struct pearl_task {
    uint64_t key, parent;                      /* an implicit parent has a key too; 0 only without `created` */
    struct pearl_event_id created, begin, end; /* begin: its first start */
};

/* The later task or operation cannot start before the earlier one has ended. */
struct pearl_dependence {
    uint64_t earlier, later;
};

/* A kernel or copy; see devices.h. */
struct pearl_operation {
    struct pearl_event_id begin;
    struct pearl_event_id launch; /* the Enter of its call; the location is PEARL_NONE in a process without threads */
    uint32_t launch_leave;        /* the same event, unless the launch is a call of its own */
};

/* A call that returns only after an operation has ended. */
struct pearl_device_wait {
    struct pearl_event_id enter;
    uint32_t leave, operation;
};
#endif
