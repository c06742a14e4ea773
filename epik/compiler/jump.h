/* jump.h - where a longjmp goes on, which tells the recorder what frames have ended. */
#ifndef EPIK_COMPILER_JUMP_H
#define EPIK_COMPILER_JUMP_H
#include "epik/compiler/hooks.h"

#include <setjmp.h>

/* Its stack pointer. Where that is not known, 0: the next hook then finds the dead frames. */
static inline uintptr_t jump_target(const jmp_buf target)
{
#ifdef __x86_64__
    /* glibc keeps it in the seventh word, xored with the thread's guard and rotated. */
    uintptr_t guard, stored = (uintptr_t)target[0].__jmpbuf[6];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (stored >> 17 | stored << 47) ^ guard;
#else
    (void)target;
    return 0;
#endif
}

bool jump_leaves_whole_work(uintptr_t target); /* see whole_begin */
#endif
