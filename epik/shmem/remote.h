/* remote.h - the hooks of puts, gets, atomics, waits and locks. A paused PE notes only its locks and what it awaits. */
#ifndef EPIK_SHMEM_REMOTE_H
#define EPIK_SHMEM_REMOTE_H
#include "epik/shmem/library.h"
#include "epik/shmem/pes.h"
#include "epik/shmem/symmetric.h"

#define ATOMIC(type) (SHMEM_FIRST_ATOMIC + OTF2_RMA_ATOMIC_TYPE_##type)

#define CONTEXT_NUMBER(ctx) ((ctx) == SHMEM_CTX_DEFAULT ? 0 : (uintptr_t)(ctx))

/* `kind` is a shmem_transfer. `context` matters only for one that does not block. */
void remote_read(const struct call *call, unsigned kind, int pe, uint64_t context, uint64_t put, uint64_t got);
/* `extent` is 0 if it has written nothing. */
void remote_write(const struct call *call, unsigned kind, int pe, uint64_t context, uint64_t put, uint64_t got,
                  const void *target, uint64_t extent);
void context_is_quiet(struct call *call, uint64_t context);
void anyone_awaited(const struct call *call, enum mpi_await what);
void variable_changed(struct call *call, const volatile void *variable, size_t size);
void lock_event(struct epk_thread *thread, enum shmem_record_type type, const volatile void *lock);

/* The elements from the first to the last, with those between them. */
static inline uint64_t strided_length(size_t count, ptrdiff_t stride)
{
    return count ? (count - 1) * (uint64_t)(stride > 0 ? stride : 0) + 1 : 0;
}
#endif
