/* The C side of hooks.S: checks its offsets, sizes its save area, and patches its calls out of running code. */
#include "epik/arch/x86_64/offsets.h"
#include "epik/core/core.h"

#include <cpuid.h>
#include <sys/mman.h>
#include <unistd.h>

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

bool arch_is_call_of(uintptr_t site, uintptr_t function)
{
    (void)site, (void)function;
    return false;
}

/* One byte turns `call rel32` or `call *disp32(%rip)` into a `test` of the same length, whatever other threads run. */
bool arch_patch_out_call(uintptr_t site)
{
    KEEP_ERRNO;
    unsigned char *after = (unsigned char *)site;
    if (after[-5] == 0xa9)
        return true;
    bool is_direct = after[-5] == 0xe8;
    if (!is_direct && (after[-6] != 0xff || after[-5] != 0x15))
        return false;
    unsigned char *opcode = after - (is_direct ? 5 : 6);
    size_t page_size = (size_t)getpagesize();
    void *page = opcode - (uintptr_t)opcode % page_size;
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    *(volatile unsigned char *)opcode = is_direct ? 0xa9 : 0x85;
    mprotect(page, page_size, PROT_READ | PROT_EXEC);
    return true;
}
