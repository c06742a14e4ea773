/* Keeps the sampler's signal stack and its handler out of the program's way. */
#include "epik/interposers/interposers.h"
#include "epik/unwind/unwind.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

EPK_EXPORT int sigaltstack(const stack_t *wanted, stack_t *earlier)
{
    return epk_self ? sampler_change_stack(wanted, earlier) : (int)syscall(SYS_sigaltstack, wanted, earlier);
}

/* The first cancellation makes the C library install its handler for the signal that we share with it. */
EPK_EXPORT int pthread_cancel(pthread_t thread)
{
    static void *_Atomic real_pthread_cancel;
    int error = REAL(pthread_cancel)(thread);
    sampler_reclaim_signal();
    return error;
}
