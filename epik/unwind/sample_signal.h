/* sample_signal.h - the signal that triggers samples, and the POSIX timers on a thread's CPU time that send it.
 *
 * It is SIGCANCEL, which glibc keeps for cancelling threads. Its functions refuse to handle, ignore, block or wait
 * for it, so no program sees or disturbs it. Cancellations are passed on to glibc's handler. */
#ifndef EPIK_UNWIND_SAMPLE_SIGNAL_H
#define EPIK_UNWIND_SAMPLE_SIGNAL_H
#include "epik/core/core.h"

/* Sets the action unless it is NULL, and returns the earlier one. */
struct kernel_action signal_action(int signal, const struct kernel_action *action);

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* The handler runs on the thread's signal stack. False, with nothing left installed, where a timer could interrupt a
 * system call. */
bool sample_signal_take(void (*on_sample)(const ucontext_t *context));
void sample_signal_reclaim(void);
/* Signals are blocked during a sample, except those named here, which signal_relay.h defers instead. */
void sample_signal_unblock(int signal);

struct cpu_times sample_cpu_times(void);
int sample_timer_start(long period_ns); /* for the calling thread; negative on failure */
void sample_timer_delete(int timer);
#endif
