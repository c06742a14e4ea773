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

uint64_t blocking_begin(void); /* the time, or 0 if the call is not recorded */
void blocking_end(const uint64_t *begin);
/* Up to the end of the block. */
#define BLOCKING_CALL_IF(may_block) \
    __attribute__((cleanup(blocking_end), unused)) const uint64_t blocking_call = (may_block) ? blocking_begin() : 0
#define BLOCKING_CALL BLOCKING_CALL_IF(true)

/* The thread is marked busy, and has room for a record. */
void blocking_check_gap(struct epk_thread *thread, uint64_t ticks);
uint64_t
blocking_check_sample(struct epk_thread *thread); /* gives the nanoseconds for which it has just lacked a core */
#endif
