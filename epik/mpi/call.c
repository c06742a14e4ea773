#include "epik/mpi/call.h"

#include <dlfcn.h>
#include <stdlib.h>

EPK_THREAD_LOCAL struct mpi_thread mpi_thread;
bool mpi_is_up;

void *next_definition(const char *name, const void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info module, found, ours;
    /* A library that came through dlopen may have a binding that only it can see. */
    if (!function && caller && dladdr(caller, &module)) {
        void *handle = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        function = handle ? dlsym(handle, name) : NULL;
        if (function && dladdr(function, &found) && dladdr(&mpi_is_up, &ours) && found.dli_fbase == ours.dli_fbase)
            function = NULL;
    }
    if (!function) {
        epk_warn("the program calls %s, but is not linked with an MPI library that has it", name);
        exit(EXIT_FAILURE);
    }
    return function;
}

struct plain_call plain_begin(struct epk_region *region, const void *site)
{
    struct epk_thread *thread = epk_thread();
    if (!thread || thread->library_depth)
        return (struct plain_call){0};
    struct plain_call call = {thread, !is_paused()};
    if (call.entered)
        epk_call_begin(thread, region, site);
    thread->library_depth++;
    return call;
}

void plain_end(const struct plain_call *call)
{
    if (call->thread)
        call->thread->library_depth--;
    if (call->entered)
        epk_call_end(call->thread);
}

struct plain_call fortran_begin(struct epk_region *region, const void *site)
{
    struct plain_call call = {.thread = epk_thread()};
    mpi_thread.fortran_region = region;
    mpi_thread.fortran_site = site;
    if (call.thread)
        call.thread->library_depth++;
    return call;
}

void fortran_end(const struct plain_call *call)
{
    struct epk_region *unanswered = mpi_thread.fortran_region;
    mpi_thread.fortran_region = NULL;
    plain_end(call);
    /* A binding may answer a trivial call itself, such as MPI_Waitall of no requests. */
    if (unanswered) {
        struct plain_call visit = plain_begin(unanswered, mpi_thread.fortran_site);
        plain_end(&visit);
    }
}
