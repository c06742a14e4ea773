/* sample_signal.h - the signal that brings samples, and the timers on a thread's CPU time that send it.
 *
 * It is the one that glibc keeps for cancelling threads. Its functions refuse to handle, ignore, block or wait for it,
 * so no program sees or disturbs it. Cancellations are passed on to glibc's handler. */
#ifndef EPIK_UNWIND_SAMPLE_SIGNAL_H
#define EPIK_UNWIND_SAMPLE_SIGNAL_H
#include "epik/core/core.h"

#include <ucontext.h>

/* The handler runs on the thread's signal stack, and may be interrupted by itself. False, with nothing left installed,
 * where a timer could interrupt a system call. */
bool sample_signal_take(void (*on_sample)(const ucontext_t *context));
void sample_signal_reclaim(void);

int sample_timer_start(long period_ns); /* for the calling thread; negative on failure */
void sample_timer_delete(int timer);

/* Calls function(a, b, c) on the stack that ends at `top`. A handler that comes meanwhile would take the present
 * signal stack for unused, so its contents up to `end` are saved and put back. */
void call_on_stack(uintptr_t a, uintptr_t b, uintptr_t c, void (*function)(uintptr_t, uintptr_t, uintptr_t), void *top,
                   const void *end);
#endif
