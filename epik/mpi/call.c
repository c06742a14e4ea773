#include "epik/mpi/call.h"

EPK_THREAD_LOCAL struct mpi_thread mpi_thread;
bool mpi_is_up;
struct mpi_table epk_mpi_table = {.c = &mpi_c_entries, .fortran = &mpi_fortran_entries};

static bool is_in_library(const void *site)
{
    for (size_t i = 0; i < epk_mpi_table.module_count; i++)
        if ((uintptr_t)site >= epk_mpi_table.modules[i].start && (uintptr_t)site < epk_mpi_table.modules[i].end)
            return true;
    return false;
}

static bool is_inside_call(void)
{
    return epk_self && epk_self->library_depth;
}

/* Inside a call, a layer is reached from a Fortran binding or from one of the program's callbacks. */
bool pass_on_for_program(struct epk_region *region, const void *site)
{
    if (mpi_thread.passed_region == region)
        return true;
    if (is_inside_call() && (!epk_mpi_table.has_layers || is_in_library(site)))
        return false;
    mpi_thread.passed_region = region;
    mpi_thread.passed_site = site;
    return true;
}

void call_is_unknown(const char *name)
{
    if (!is_inside_call())
        epk_disable_recording("the program calls %s, which is newer than Tarry's adapter for %s. " MPI_HOW_TO_ADD, name,
                              epk_mpi_table.library);
}

struct plain_call plain_begin(struct epk_region *region, const void *site)
{
    return begin_without_hooks(region, site, false);
}

void plain_end(const struct plain_call *call)
{
    if (call->thread)
        epk_leave_library(call->thread);
    static const struct epk_details none;
    if (call->entered)
        epk_end_short_call(call->thread, epk_end_time(), &none);
}

struct plain_call fortran_begin(struct epk_region *region, const void *site)
{
    struct plain_call call = {.thread = epk_rank_thread()};
    mpi_thread.passed_region = region;
    mpi_thread.passed_site = site;
    if (call.thread)
        epk_enter_library(call.thread, false);
    return call;
}

void fortran_end(const struct plain_call *call)
{
    struct epk_region *unanswered = mpi_thread.passed_region;
    mpi_thread.passed_region = NULL;
    plain_end(call);
    /* A binding may answer a trivial call itself, such as MPI_Waitall of no requests. */
    if (unanswered) {
        struct plain_call visit = plain_begin(unanswered, mpi_thread.passed_site);
        plain_end(&visit);
    }
}
