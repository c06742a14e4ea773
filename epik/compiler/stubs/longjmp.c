/* Reached through the linker's --wrap: tells when the frames that a jump skips have ended. */
#include "epik/compiler/hooks.h"

#include <setjmp.h>

/* Elsewhere the next hook finds the dead frames. */
static void announce(const jmp_buf target)
{
#ifdef __x86_64__
    /* glibc keeps the stack pointer in the seventh word, xored with the thread's guard and rotated. */
    uintptr_t guard, stored = (uintptr_t)target[0].__jmpbuf[6];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    epk_stack_cut((stored >> 17 | stored << 47) ^ guard);
#else
    (void)target;
#endif
}

#define WRAP(name)                                           \
    _Noreturn void __real_##name(jmp_buf target, int value); \
    _Noreturn void __wrap_##name(jmp_buf target, int value); \
    void __wrap_##name(jmp_buf target, int value)            \
    {                                                        \
        announce(target);                                    \
        __real_##name(target, value);                        \
    }

WRAP(longjmp)
WRAP(_longjmp)
WRAP(siglongjmp)
WRAP(__longjmp_chk)
