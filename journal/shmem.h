/* shmem.h - the journal records of the OpenSHMEM adapter. Their values are part of the released format (format.h).
 *
 * OpenSHMEM is a companion of MPI (mpi.h): an active set is a communicator with one window, and collectives, failed
 * tests and what a call awaits have MPI's records. An "address" is the same on all PEs for one symmetric object. A
 * "context" is 0 for the default one, and else any number that no other living context of the PE has. */
#ifndef JOURNAL_SHMEM_H
#define JOURNAL_SHMEM_H
#include "journal/format.h"

enum shmem_record_type {
    /* In a thread's journal */
    SHMEM_RECORD_TRANSFER = JOURNAL_FIRST_SHMEM, /* shmem_transfer, PE, context, bytes put, got; address, extent */
    SHMEM_RECORD_QUIET,                          /* context: its transfers are complete */
    SHMEM_RECORD_CHANGED,                        /* address, extent: the variable has the awaited value */
    SHMEM_RECORD_LOCK_REQUESTED,                 /* address */
    SHMEM_RECORD_LOCK_ACQUIRED,                  /* address */
    SHMEM_RECORD_LOCK_RELEASED,                  /* address */

    /* In the process's journal */
    SHMEM_DEFINE_START,        /* no fields; ahead of the first active set */
    SHMEM_DEFINE_ALL_PES,      /* the scope of their window */
    SHMEM_DEFINE_UNKNOWN_CALL, /* blob: the name of a call of which only the time is recorded */
    SHMEM_DEFINE_UNRECORDED,   /* shmem_obstacle; blob: the library's name */
};

/* Only a transfer that has written to its target has an address. */
enum shmem_transfer {
    SHMEM_PUT,
    SHMEM_GET,
    SHMEM_PUT_NBI,
    SHMEM_GET_NBI,
    SHMEM_FIRST_ATOMIC, /* plus its OTF2_RmaAtomicType */
};

enum shmem_obstacle { SHMEM_NOT_BUILT, SHMEM_OTHER_LIBRARY, SHMEM_NOT_REDIRECTED };

/* The address of the first object on the symmetric heap. Static data lie below it, at their offsets in the program. */
#define SHMEM_FIRST_ALLOCATION (UINT64_C(1) << 40)
#endif
