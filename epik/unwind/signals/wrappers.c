/* Keeps the sampler's signal from a program that blocks or handles it. Only the shared library has these. */
#include "epik/unwind/unwind.h"

#include <dlfcn.h>

typedef int mask_function(int how, const sigset_t *set, sigset_t *earlier);

static mask_function *real_sigprocmask, *real_pthread_sigmask;
static __typeof__(sigaction) *real_sigaction;
static __typeof__(signal) *real_signal;

/* Where only a library needs this one, the C library comes before it and not after. */
static void *real_function(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    return next ? next : dlsym(RTLD_DEFAULT, name);
}

/* As a constructor, because a signal handler may be the first to call one of them. */
static void __attribute__((constructor(101))) find_real_functions(void)
{
    if (real_signal)
        return;
    real_sigprocmask = real_function("sigprocmask");
    real_pthread_sigmask = real_function("pthread_sigmask");
    real_sigaction = real_function("sigaction");
    real_signal = real_function("signal");
}

/* A sample that stayed pending would end a later sigwait or sigsuspend, so the timer rests while it is blocked. */
static int change_mask(mask_function *const *real, int how, const sigset_t *set, sigset_t *earlier)
{
    find_real_functions();
    bool is_named = set && sigismember(set, SAMPLE_SIGNAL);
    bool blocks = is_named && how != SIG_UNBLOCK, unblocks = is_named ? how == SIG_UNBLOCK : set && how == SIG_SETMASK;
    if (blocks)
        sampler_set_resting(true);
    int result = (*real)(how, set, earlier);
    if (unblocks && result == 0)
        sampler_set_resting(false);
    return result;
}

EPK_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *earlier)
{
    return change_mask(&real_sigprocmask, how, set, earlier);
}

EPK_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *earlier)
{
    return change_mask(&real_pthread_sigmask, how, set, earlier);
}

static void make_way(int number, sighandler_t handler)
{
    find_real_functions();
    if (number == SAMPLE_SIGNAL && handler != SIG_DFL && handler != SIG_IGN)
        sampler_switch(false);
}

EPK_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    make_way(number, action ? action->sa_handler : SIG_DFL);
    return real_sigaction(number, action, earlier);
}

EPK_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    make_way(number, handler);
    return real_signal(number, handler);
}
