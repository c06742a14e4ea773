/* callers.h - tells by its module whose call has reached a wrapper of a POSIX function. */
#ifndef OPARI_CALLERS_H
#define OPARI_CALLERS_H

enum caller_kind {
    CALLER_IS_RUNTIME, /* a library whose threads and locks are its own affair */
    CALLER_IS_PYTHON,  /* its threads and semaphores are the script's, but its mutexes and conditions its own */
    CALLER_IS_PROGRAM,
};

enum caller_kind caller_at(const void *address); /* cached */
#endif
