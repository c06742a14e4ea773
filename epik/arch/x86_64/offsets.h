/* offsets.h - where hooks.S finds the members of struct epk_thread; hook_support.c checks the numbers. */
#ifndef EPIK_ARCH_X86_64_OFFSETS_H
#define EPIK_ARCH_X86_64_OFFSETS_H

#define THREAD_CURSOR 16
#define THREAD_FAST_END 48
#define THREAD_TIME 64
#define THREAD_SLOTS 72
#define THREAD_TOP 80
#define THREAD_LAST_FRAME 88
#define THREAD_BUSY 96
#define THREAD_BUSY_STACK 160

#endif
