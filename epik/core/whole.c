#include "epik/core/core.h"
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <unistd.h>

static EPK_THREAD_LOCAL struct {
    volatile unsigned depth;
    uintptr_t stack;
    void (*volatile jump)(void);
    uint64_t mask;
} whole;

void whole_begin(void)
{
    if (!whole.depth)
        whole.stack = epk_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    whole.depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

void whole_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (--whole.depth || !whole.jump)
        return;
    void (*jump)(void) = whole.jump;
    whole.jump = NULL;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &whole.mask, NULL, sizeof whole.mask);
    jump();
}

uintptr_t whole_stack(void)
{
    return whole.depth ? whole.stack : 0;
}

void whole_finish_first(void (*jump)(void))
{
#ifdef __x86_64__
    uintptr_t shadow_stack = 0; /* with one, a handler can only return the usual way */
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8 /* rdsspq %%rax */" : "+a"(shadow_stack));
    const void *context = shadow_stack ? NULL : unwind_find_interruption(whole.stack);
    if (!context)
        return;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &whole.mask, sizeof whole.mask);
    whole.jump = jump;
    __asm__ volatile("mov %0, %%rsp; syscall" : : "r"(context), "a"(SYS_rt_sigreturn) : "memory");
#else
    (void)jump;
#endif
}
