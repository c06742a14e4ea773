/* The C side of hooks.S: checks its offsets and sizes its save area. */
#include "epik/arch/x86_64/offsets.h"
#include "epik/core/core.h"

#include <cpuid.h>

_Static_assert(offsetof(struct epk_thread, head.cursor) == THREAD_CURSOR &&
                   offsetof(struct epk_thread, fast_end) == THREAD_FAST_END &&
                   offsetof(struct epk_thread, time) == THREAD_TIME &&
                   offsetof(struct epk_thread, slots) == THREAD_SLOTS &&
                   offsetof(struct epk_thread, top) == THREAD_TOP &&
                   offsetof(struct epk_thread, last_frame) == THREAD_LAST_FRAME &&
                   offsetof(struct epk_thread, busy) == THREAD_BUSY &&
                   offsetof(struct epk_thread, busy_stack) == THREAD_BUSY_STACK && sizeof(struct epk_frame) == 16,
               "hooks.S knows the layout");

/* The bytes that XSAVE needs up to the AVX-512 registers; 0 where there is only FXSAVE. */
uint64_t hook_xsave_size;

static void __attribute__((constructor(101))) size_register_area(void)
{
    enum { UP_TO_AVX512 = 2688 };
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSXSAVE) &&
        __get_cpuid_count(13, 0, &eax, &ebx, &ecx, &edx))
        hook_xsave_size = ebx < UP_TO_AVX512 ? ebx : UP_TO_AVX512;
}
