/* symmetric.h - gives a symmetric object one address on all PEs, wherever each has mapped it. Static data count from
 * the program's load address, and the heap from its first allocation, which is the same object everywhere. */
#ifndef EPIK_SHMEM_SYMMETRIC_H
#define EPIK_SHMEM_SYMMETRIC_H
#include "journal/shmem.h"

struct symmetric_memory {
    uintptr_t program_start, program_size, program_bias, first_allocation;
};

extern struct symmetric_memory symmetric_memory;

void symmetric_start(void);

static inline void symmetric_note_allocation(const void *object)
{
    if (!symmetric_memory.first_allocation)
        symmetric_memory.first_allocation = (uintptr_t)object;
}

static inline uint64_t symmetric_address(const volatile void *object)
{
    uintptr_t address = (uintptr_t)object;
    if (address - symmetric_memory.program_start < symmetric_memory.program_size)
        return address - symmetric_memory.program_bias;
    return SHMEM_FIRST_ALLOCATION + address - symmetric_memory.first_allocation;
}
#endif
