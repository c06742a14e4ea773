/* blocking.h - time off the processor, which a timer on CPU time never sees.
 *
 * A timer on the wall clock would make the program's system calls fail with EINTR, and a watching thread would make it
 * a threaded program. So the calls that may block are wrapped, and note their stack. How long a thread was blocked
 * follows from readings of its CPU time and context switches: after a long call, at samples, and at the end of a long
 * gap between events. The last two find the blocking that no wrapper sees, though not its exact place. */
#ifndef EPIK_UNWIND_BLOCKING_H
#define EPIK_UNWIND_BLOCKING_H
#include "epik/unwind/unwind.h"

extern bool blocking_is_recorded;

void blocking_attach(struct thread *thread);

struct blocking_call {
    uint64_t begin; /* 0 if it is not recorded */
    struct sampled_stack stack;
};

struct blocking_call blocking_begin(void);
void blocking_end(const struct blocking_call *call);
/* Up to the end of the block. */
#define BLOCKING_CALL \
    __attribute__((cleanup(blocking_end), unused)) const struct blocking_call blocking_call = blocking_begin()

/* The thread is marked busy, and has room for a record. */
void blocking_check_gap(struct epk_thread *thread, uint64_t ticks);
uint64_t
blocking_check_sample(struct epk_thread *thread); /* gives the nanoseconds for which it has just lacked a core */
#endif
