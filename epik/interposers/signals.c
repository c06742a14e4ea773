/* Wraps sigaction, sigaltstack and their relatives, so that the program sees neither the sampler's signal stack nor
 * the relay that stands in for its handlers. */
#include "epik/interposers/interposers.h"
#include "epik/unwind/crash.h"
#include "epik/unwind/signal_relay.h"
#include "epik/unwind/unwind.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

EPK_EXPORT int sigaltstack(const stack_t *wanted, stack_t *earlier)
{
    return epk_self ? sampler_change_stack(wanted, earlier) : (int)syscall(SYS_sigaltstack, wanted, earlier);
}

static void *_Atomic real_sigaction;

static void __attribute__((constructor(101))) find_sigaction(void)
{
    (void)REAL(sigaction);
    relay_is_possible = dlsym(RTLD_NEXT, "sigaction");
}

EPK_EXPORT int sigaction(int number, const struct sigaction *wanted, struct sigaction *earlier)
{
    if (!relay_is_possible)
        return REAL(sigaction)(number, wanted, earlier);
    sighandler_t known = relay_handler_of(number);
    int added = relay_added_flags(number), result = REAL(sigaction)(number, wanted, earlier);
    if (result != 0)
        return result;
    sighandler_t handler = relay_action_changed(number, wanted, earlier ? earlier->sa_handler : SIG_DFL, known);
    if (earlier && crash_is_handler(earlier->sa_handler))
        *earlier = (struct sigaction){0};
    if (earlier && handler != earlier->sa_handler)
        earlier->sa_flags &= ~added;
    if (earlier)
        earlier->sa_handler = handler;
    return 0;
}

#define INTERPOSE_SIGNAL(name)                                                           \
    EPK_EXPORT sighandler_t own_##name(int number, sighandler_t handler) __asm__(#name); \
    FIND_REAL_EARLY(name)                                                                \
    sighandler_t own_##name(int number, sighandler_t handler)                            \
    {                                                                                    \
        sighandler_t known = relay_handler_of(number);                                   \
        __typeof__(own_##name) *real = real_function(&real_##name, #name);               \
        sighandler_t earlier = real(number, handler);                                    \
        return relay_action_changed(number, earlier != SIG_ERR, earlier, known);         \
    }

INTERPOSE_SIGNAL(signal)
INTERPOSE_SIGNAL(bsd_signal)
INTERPOSE_SIGNAL(ssignal)
INTERPOSE_SIGNAL(sysv_signal)
INTERPOSE_SIGNAL(__sysv_signal)
INTERPOSE_SIGNAL(sigset)

/* The first cancellation makes the C library install its handler for the signal that we share with it. */
EPK_EXPORT int pthread_cancel(pthread_t thread)
{
    static void *_Atomic real_pthread_cancel;
    int error = REAL(pthread_cancel)(thread);
    sampler_reclaim_signal();
    return error;
}
