#include "epik/shmem/call.h"

#include "journal/shmem.h"

bool pe_call_begin(struct call *call, struct epk_region *region, const void *site)
{
    return call_begin(call, region, site, false) && (call->hides_inner_calls = mpi_thread.hides_inner_calls = true);
}

bool pe_poll_begin(struct poll *poll)
{
    return poll_begin(poll) && (mpi_thread.hides_inner_calls = true);
}

void pe_poll_end(const struct poll *poll)
{
    mpi_thread.hides_inner_calls = false;
    poll_end(poll);
}

void pe_call_ready(struct call *call)
{
    call_ready(call);
}

void pe_call_end(struct call *call)
{
    call_end(call);
}

void pe_call_is_unknown(const struct call *call, atomic_flag *is_noted)
{
    if (!atomic_flag_test_and_set(is_noted))
        epk_define(SHMEM_DEFINE_UNKNOWN_CALL, 0, NULL, call->region->name, strlen(call->region->name));
}
