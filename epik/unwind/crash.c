#include "epik/unwind/crash.h"

#include "epik/unwind/sample_signal.h"
#include "epik/unwind/signal_relay.h"
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <unistd.h>

static atomic_flag noting = ATOMIC_FLAG_INIT;
static _Atomic bool is_started;

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT;
}

/* `at` is NULL where there may be no room on the stack for finding the place. */
static void note_failure(int signal, const struct arch_registers *at)
{
    KEEP_ERRNO;
    struct journal_failure *failure = &epk_process()->failure;
    struct epk_thread *thread = epk_self && epk_self->head.buffer ? epk_self : NULL;
    if (!epk_recording || epk_process()->pid != getpid() || atomic_flag_test_and_set(&noting))
        return;
    failure->thread = thread ? thread->number : UINT32_MAX;
    failure->signal = (uint16_t)signal;
    failure->depth = 0;
    __atomic_store_n(&failure->ticks, epk_now(), __ATOMIC_RELEASE);
    if (!at || !thread || !private_part(thread)->unwinder || thread->busy || jump_guard_stack())
        return;
    bool runs_program = can_sample(thread);
    private_part(thread)->is_in_sample = true;
    struct sample_mark mark = sample_begin(thread);
    failure->depth = (uint16_t)unwind_instructions(thread, *at, failure->frames, JOURNAL_FAILURE_FRAMES);
    if (runs_program && signal) { /* so that the trace ends there too */
        struct sampled_stack stack = unwind_sample(thread, *at);
        EPK_RECORD(thread, JOURNAL_SAMPLE, stack.slot, stack.into, 1, 0);
    }
    sample_end(thread, mark);
    private_part(thread)->is_in_sample = false;
}

void epk_note_abort(void)
{
    struct arch_registers here = arch_registers_here();
    note_failure(0, &here);
}

void crash_note(int signal, const ucontext_t *context)
{
    if (!is_crash(signal))
        return;
    const struct thread *thread = epk_self && epk_self->head.buffer ? private_part(epk_self) : NULL;
    struct arch_registers at = arch_registers_of(context);
    note_failure(signal, thread && stack_holds(&thread->program_signal_stack, (uintptr_t)context) ? NULL : &at);
}

void crash_survived(const struct epk_thread *thread)
{
    struct journal_failure *failure = &epk_process()->failure;
    if (!failure->ticks || !failure->signal || failure->thread != thread->number)
        return;
    failure->ticks = 0;
    atomic_flag_clear(&noting);
}

/* The signal stays blocked until this returns. */
static void on_crash(int signal, siginfo_t *info, void *context)
{
    signal_action(signal, &(struct kernel_action){0});
    crash_note(signal, context);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0)
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
}

bool crash_is_handler(sighandler_t handler)
{
    return (uintptr_t)handler == (uintptr_t)on_crash;
}

void crash_action_changed(int signal)
{
    KEEP_ERRNO;
    if (!is_started || !is_crash(signal) || signal_action(signal, NULL).handler)
        return;
    struct kernel_action action = arch_signal_action(on_crash, SA_SIGINFO | SA_ONSTACK, ~UINT64_C(0));
    struct kernel_action replaced = signal_action(signal, &action);
    if (replaced.handler) /* another thread has set one meanwhile */
        signal_action(signal, &replaced);
}

void crash_start(void)
{
    is_started = relay_is_possible;
    for (int signal = 1; signal < __SIGRTMIN; signal++)
        crash_action_changed(signal);
}
