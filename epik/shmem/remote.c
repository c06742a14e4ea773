#include "epik/shmem/remote.h"

void remote_read(const struct call *call, unsigned kind, int pe, uint64_t context, uint64_t put, uint64_t got)
{
    if (EPK_LIKELY(call->entered))
        EPK_RECORD(call->thread, SHMEM_RECORD_TRANSFER, kind, (uint32_t)pe, context, put, got);
}

void remote_write(const struct call *call, unsigned kind, int pe, uint64_t context, uint64_t put, uint64_t got,
                  const void *target, uint64_t extent)
{
    if (EPK_UNLIKELY(!extent))
        remote_read(call, kind, pe, context, put, got);
    else if (EPK_LIKELY(call->entered))
        EPK_RECORD(call->thread, SHMEM_RECORD_TRANSFER, kind, (uint32_t)pe, context, put, got,
                   symmetric_address(target), extent);
}

void context_is_quiet(struct call *call, uint64_t context)
{
    if (call->entered)
        EPK_RECORD(call_at_end(call), SHMEM_RECORD_QUIET, context);
}

void anyone_awaited(const struct call *call, enum mpi_await what)
{
    EPK_RECORD(call->thread, MPI_RECORD_AWAIT, what, all_pes->scope.number, 0, 0, 0);
}

void variable_changed(struct call *call, const volatile void *variable, size_t size)
{
    if (call->entered)
        EPK_RECORD(call_at_end(call), SHMEM_RECORD_CHANGED, symmetric_address(variable), size);
}

void lock_event(struct epk_thread *thread, enum shmem_record_type type, const volatile void *lock)
{
    EPK_RECORD(thread, type, symmetric_address(lock));
}
