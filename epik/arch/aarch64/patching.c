/* Patches the calls of hooks out of running code. BL and NOP are among the few instructions that the architecture lets
 * one core exchange while others execute them ("Concurrent modification and execution of instructions", Arm ARM
 * B2.2.5). Another core may go on calling the hook for a while. */
#include "epik/core/core.h"

#include <sys/mman.h>
#include <unistd.h>

static const uint32_t nop = 0xd503201f;

static bool is_bl(uint32_t instruction)
{
    return instruction >> 26 == 0x25;
}

bool arch_is_call_of(uintptr_t site, uintptr_t function)
{
    uint32_t instruction = __atomic_load_n((const uint32_t *)site - 1, __ATOMIC_RELAXED);
    intptr_t distance = (int32_t)(instruction << 6) >> 4; /* 26 bits with a sign, in words */
    return instruction == nop || (is_bl(instruction) && site - sizeof instruction + (uintptr_t)distance == function);
}

/* The page loses PROT_BTI, if it had that: then it allows more branches, never fewer. */
bool arch_patch_out_call(uintptr_t site)
{
    KEEP_ERRNO;
    uint32_t *call = (uint32_t *)site - 1;
    if (!is_bl(*call))
        return *call == nop;
    size_t page_size = (size_t)getpagesize();
    void *page = (char *)call - (uintptr_t)call % page_size;
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    __atomic_store_n(call, nop, __ATOMIC_RELAXED);
    __builtin___clear_cache((char *)call, (char *)(call + 1));
    mprotect(page, page_size, PROT_READ | PROT_EXEC);
    return true;
}
