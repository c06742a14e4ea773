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
        whole.stack = arch_stack_pointer();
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
    const ucontext_t *context =
        ARCH_CAN_UNWIND && arch_can_return_from_signal() ? unwind_find_interruption(whole.stack) : NULL;
    if (!context)
        return;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &whole.mask, sizeof whole.mask);
    whole.jump = jump;
    arch_return_from_signal(context);
}
