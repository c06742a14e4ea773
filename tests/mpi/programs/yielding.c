/* To be preloaded. MPICH never yields its core, so where ranks outnumber cores each message would take a time slice. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <sched.h>

/* What MPICH polls, if it is built on UCX. */
unsigned ucp_worker_progress(void *worker);
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*real)(void *);
    if (!real)
        real = (unsigned (*)(void *))dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    unsigned events = real(worker);
    if (!events)
        sched_yield();
    return events;
}
