/* threads.h - the journal records of the adapters for OpenMP and POSIX threads. The enum's values are part of the
 * released format (format.h).
 *
 * A team is a number that one thread uses for its forks at one depth of nesting; an instance counts those forks. A
 * team slot is an index in the team, as omp_get_thread_num gives it, and has nothing to do with an enter's slot. It
 * holds the same thread from instance to instance, until a THREADS_SLOT record says otherwise. A task is known by
 * the index of its creator and by its generation, which counts that thread's tasks from 1. */
#ifndef JOURNAL_THREADS_H
#define JOURNAL_THREADS_H
#include "journal/format.h"

enum { THREADS_MOST_SLOTS = 4096 };

/* As a POSIX thread, the first thread of a spawned worker (format.h) has this number plus its process id. */
#define THREADS_FIRST_WORKER (UINT64_C(1) << 32)

enum threads_record {
    THREADS_SLOT = JOURNAL_FIRST_THREADS, /* in the process's journal: team, instance, index, thread */
    THREADS_FORK,                         /* threads asked for, or 0 */
    THREADS_TEAM_BEGIN,                   /* team, instance, size, index; in a summary also a profile_origin */
    THREADS_TEAM_END,                     /* no fields; also ends the regions opened since the beginning */
    THREADS_JOIN,                         /* no fields */
    THREADS_TASK_CREATE,                  /* generation */
    THREADS_TASK_BEGIN,                   /* index of its creator, generation */
    THREADS_TASK_END,                     /* 1 if it is complete, 0 if it will go on later */
    THREADS_ACQUIRE,                      /* OTF2_Paradigm, lock, which acquisition of that lock it is */
    THREADS_RELEASE,                      /* the same */
    THREADS_CREATE,                       /* number of the POSIX thread */
    THREADS_BEGIN,                        /* the same */
    THREADS_END,                          /* the same */
    THREADS_WAIT,                         /* the same, for the thread that was joined */
    /* Short forms, since format 2 and not in a summary */
    THREADS_TEAM_REPEAT, /* size: begins the next instance of the team that the thread left last, in the same slot */
    THREADS_TEAM_DONE,   /* a return, THREADS_TEAM_END and, on the master, THREADS_JOIN */
    /* Absent in older journals */
    THREADS_PARAMETER, /* threads_parameter, value */
};

/* What OTF2 has no event for. The comments give the value. */
enum threads_parameter {
    THREADS_BARRIER_PASSED, /* a POSIX barrier's generation, with the barrier's number in the upper 32 bits */
    THREADS_SINK,           /* the iteration of a doacross loop that has been awaited */
    THREADS_SOURCE,         /* the iteration that lets others go on */
    THREADS_TURN,           /* 0: the thread has its turn in an ordered loop, and hands it on without a block */
    THREADS_TASKLOOP,       /* a number, unique in the team, for the taskloop that begins */
    THREADS_OF_TASKLOOP,    /* that number, for the task that was created last */
    /* An address in a depend clause of the task that was created last */
    THREADS_DEPEND_IN,
    THREADS_DEPEND_OUT, /* or inout */
    THREADS_DEPEND_MUTEXINOUTSET,
    THREADS_DEPEND_INOUTSET,
    /* The key of a semaphore, a pipe or the like (epik/adapter/wakeups.h) */
    THREADS_NOTIFY,    /* the thread lets those go on who wait for it */
    THREADS_UNLOCK,    /* the same, by a thread that has held it as a lock */
    THREADS_WOKEN,     /* the thread's wait for it has succeeded */
    THREADS_POOL_TASK, /* a threads_task_mark of a pool's worker */
    THREADS_PARAMETERS
};

enum threads_task_mark { THREADS_TASK_ENDS, THREADS_TASK_BEGINS, THREADS_TASK_DELIVERS };
#endif
