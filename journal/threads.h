/* threads.h - what the thread adapters write into journals.
 *
 * A team is a number that one thread uses for its forks at one depth of nesting; an instance counts those forks.
 * A team slot holds the same thread from instance to instance, until a THREADS_SLOT record says otherwise. */
#ifndef JOURNAL_THREADS_H
#define JOURNAL_THREADS_H
#include "journal/format.h"

enum { THREADS_MOST_SLOTS = 4096 };

enum threads_record {
    THREADS_SLOT = JOURNAL_FIRST_THREADS, /* in the process's journal: team, instance, index, thread */
    THREADS_FORK,                         /* threads asked for, or 0 */
    THREADS_TEAM_BEGIN,                   /* team, instance, size, index; in a summary also the origin */
    THREADS_TEAM_END,                     /* also ends the regions opened since the beginning */
    THREADS_JOIN,
    THREADS_TASK_CREATE, /* generation */
    THREADS_TASK_BEGIN,  /* index of its creator, generation */
    THREADS_TASK_END,    /* 1 if it is complete, 0 if it will go on later */
    THREADS_ACQUIRE,     /* OTF2 paradigm, lock, order */
    THREADS_RELEASE,     /* the same */
    THREADS_CREATE,      /* number of the POSIX thread */
    THREADS_BEGIN,       /* the same */
    THREADS_END,
    THREADS_WAIT,
    /* Short forms, since format 2 and not in a summary */
    THREADS_TEAM_REPEAT, /* size: begins the next instance of the team that the thread left last, in the same slot */
    THREADS_TEAM_DONE,   /* a return, THREADS_TEAM_END and, on the master, THREADS_JOIN */
};
#endif
