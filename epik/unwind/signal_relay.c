#include "epik/unwind/signal_relay.h"
#include "epik/unwind/crash.h"
#include "epik/unwind/sample_signal.h"
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <unistd.h>

bool relay_is_possible;

enum { LAST_SIGNAL = 64 };

static _Atomic bool is_started;
static signal_handler *_Atomic handlers[LAST_SIGNAL + 1];
static struct kernel_action relayed[LAST_SIGNAL + 1];

/* An overflow of the stack can be noted only on a signal stack, so the relay asks for one where the handler does not.
 */
static _Atomic unsigned long added_flags; /* for SIGSEGV */

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGTRAP ||
           signal == SIGSYS;
}

static EPK_THREAD_LOCAL _Atomic uint64_t deferred; /* the signals that defer() has blocked */

static void defer(int signal, siginfo_t *info, ucontext_t *interrupted)
{
    KEEP_ERRNO;
    uint64_t bit = signal_bit(signal);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
    sigaddset(&interrupted->uc_sigmask, signal);
    deferred |= bit;
    if (relayed[signal].flags & SA_RESETHAND)
        signal_action(signal, &relayed[signal]);
    if (relayed[signal].flags & SA_SIGINFO)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info);
    else
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
}

static void __attribute__((noinline)) unblock_deferred(int signal, const ucontext_t *context)
{
    KEEP_ERRNO;
    uint64_t blocked;
    memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    blocked |= relayed[signal].mask | (relayed[signal].flags & SA_NODEFER ? 0 : signal_bit(signal));
    uint64_t bits = atomic_exchange(&deferred, 0) & ~blocked;
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &bits, NULL, sizeof bits);
}

/* A signal that has interrupted the move is still blocked, and would stay so if the handler left by a jump. */
static void run_moved(int signal, siginfo_t *info, void *context)
{
    if (deferred)
        unblock_deferred(signal, context);
    handlers[signal](signal, info, context);
}

/* The kernel's frame reaches to the end of its signal stack. Returns only if `top` is that of the program's signal
 * stack, which is too small for it. */
static void move_frame(uintptr_t top, const stack_t *given, int signal, siginfo_t *info, ucontext_t *context)
{
    uintptr_t start = arch_signal_frame_start(context), end = stack_end(&context->uc_stack);
    uintptr_t shift = (top - end) & -(uintptr_t)ARCH_SIGNAL_FRAME_ALIGNMENT;
    if (stack_holds(given, top - 1) && !stack_holds(given, start + shift))
        return;
    arch_move_signal_frame(signal, info, context, run_moved, end, shift);
}

/* Where the thread's own stack has no room for the frame, the kernel would have ended the process. */
static void move_to_own_stack(int signal, siginfo_t *info, ucontext_t *context)
{
    uintptr_t top = arch_registers_of(context).sp - ARCH_RED_ZONE;
    uintptr_t size = stack_end(&context->uc_stack) - arch_signal_frame_start(context) + ARCH_SIGNAL_FRAME_ALIGNMENT;
    int saved_errno = errno;
    bool has_room = syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, top - size, sizeof(uint64_t)) == 0;
    errno = saved_errno;
    if (has_room)
        move_frame(top, &(stack_t){0}, signal, info, context);
    crash_end(signal, info, context);
}

static void relay(int signal, siginfo_t *info, void *context)
{
    const struct thread *thread = epk_self && epk_self->head.buffer ? private_part(epk_self) : NULL;
    arch_complete_handler_arguments((uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)__builtin_return_address(0), &info,
                                    &context);
    ucontext_t *interrupted = context;
    /* A handler that was set past the interposers may call this one as its predecessor, with any arguments. */
    bool is_from_kernel = context == arch_signal_context((uintptr_t)__builtin_dwarf_cfa());
    if (is_from_kernel)
        crash_note(signal, interrupted);
    uintptr_t below = is_from_kernel ? arch_registers_of(interrupted).sp : 0;
    if (is_from_kernel && signal == SIGSEGV && added_flags & SA_ONSTACK &&
        stack_holds(&interrupted->uc_stack, (uintptr_t)context) && !stack_holds(&interrupted->uc_stack, below)) {
        move_to_own_stack(signal, info, interrupted);
        return;
    }
    if (thread && is_from_kernel && stack_holds(&thread->signal_stack, (uintptr_t)context)) {
        if (!stack_holds(&thread->signal_stack, below)) {
            const stack_t *given = &thread->program_signal_stack;
            move_frame(given->ss_size && !stack_holds(given, below) ? stack_end(given) : below - ARCH_RED_ZONE, given,
                       signal, info, interrupted);
        } else if (!is_fault(signal)) {
            defer(signal, info, interrupted);
            return;
        }
    }
    handlers[signal](signal, info, context);
}

static void install_relay(int signal)
{
    KEEP_ERRNO;
    for (struct kernel_action action = signal_action(signal, NULL);
         (uintptr_t)action.handler > (uintptr_t)SIG_IGN && action.handler != relay &&
         !crash_is_handler((sighandler_t)(uintptr_t)action.handler);) {
        handlers[signal] = action.handler;
        relayed[signal] = (struct kernel_action){relay, action.flags, action.restorer, action.mask};
        if (signal == SIGSEGV) {
            relayed[signal].flags |= SA_ONSTACK | SA_SIGINFO;
            added_flags = relayed[signal].flags & ~action.flags;
        }
        struct kernel_action replaced = signal_action(signal, &relayed[signal]);
        sample_signal_unblock(signal);
        if (replaced.handler == action.handler)
            break;
        signal_action(signal, &replaced); /* it has changed meanwhile */
        action = replaced;
    }
}

void relay_start(void)
{
    is_started = relay_is_possible;
    for (int signal = 1; is_started && signal <= LAST_SIGNAL; signal++)
        if (!handlers[signal] && (signal < __SIGRTMIN || signal >= SIGRTMIN))
            install_relay(signal);
}

int relay_added_flags(int signal)
{
    return signal == SIGSEGV ? (int)added_flags : 0;
}

sighandler_t relay_handler_of(int signal)
{
    return signal > 0 && signal <= LAST_SIGNAL ? (sighandler_t)(uintptr_t)handlers[signal] : SIG_DFL;
}

sighandler_t relay_action_changed(int signal, bool was_set, sighandler_t reported, sighandler_t known)
{
    if (is_started && was_set)
        install_relay(signal);
    if (was_set)
        crash_action_changed(signal);
    if (crash_is_handler(reported))
        return SIG_DFL;
    return (uintptr_t)reported == (uintptr_t)relay ? known : reported;
}
