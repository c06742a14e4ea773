/* Guarded sections: work that must be completed once begun, as under a lock. If a signal handler calls longjmp
 * inside one, the jump is deferred: the unwinder finds the signal's frame, the handler is left by sigreturn, and the
 * jump follows at the section's end. Blocking signals instead would send those for the process to another thread. */
#include "epik/core/core.h"
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <unistd.h>

static EPK_THREAD_LOCAL struct {
    volatile unsigned depth;
    uintptr_t stack;
    void (*volatile jump)(void);
    uint64_t mask;
} guard;

void jump_guard_begin(void)
{
    if (!guard.depth)
        guard.stack = arch_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    guard.depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

void jump_guard_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (--guard.depth || !guard.jump)
        return;
    void (*jump)(void) = guard.jump;
    guard.jump = NULL;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &guard.mask, NULL, sizeof guard.mask);
    jump();
}

uintptr_t jump_guard_stack(void)
{
    return guard.depth ? guard.stack : 0;
}

void jump_guard_defer(void (*jump)(void))
{
    const ucontext_t *context =
        ARCH_CAN_UNWIND && arch_can_return_from_signal() ? unwind_find_interruption(guard.stack) : NULL;
    if (!context)
        return;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &guard.mask, sizeof guard.mask);
    guard.jump = jump;
    arch_return_from_signal(context);
}
