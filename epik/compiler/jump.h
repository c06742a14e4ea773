/* jump.h - tells the recorder when the frames that a longjmp skips have ended. */
#ifndef EPIK_COMPILER_JUMP_H
#define EPIK_COMPILER_JUMP_H
#include "epik/compiler/hooks.h"

#include <setjmp.h>

/* Elsewhere the next hook finds the dead frames. */
static inline void announce_jump(const jmp_buf target)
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
#endif
