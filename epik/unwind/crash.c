#include "epik/unwind/crash.h"

#include "epik/unwind/sample_signal.h"
#include "epik/unwind/signal_relay.h"
#include "epik/unwind/unwind.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { FULL_NOTE_INTERVAL_NS = 1400000 };

static atomic_flag noting = ATOMIC_FLAG_INIT;
static _Atomic bool is_started;

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGABRT;
}

static void note_place(struct epk_thread *thread, struct journal_failure *failure, struct arch_registers at,
                       bool runs_program, bool is_brief)
{
    failure->depth = (uint8_t)unwind_instructions(thread, at, failure->frames, is_brief ? 2 : JOURNAL_FAILURE_FRAMES);
    if (runs_program && failure->signal && !is_brief) { /* so that the trace ends there too */
        struct sampled_stack stack = unwind_sample(thread, at);
        EPK_RECORD(thread, JOURNAL_SAMPLE, stack.slot, stack.into, 1, 0);
    }
}

/* A stack often overflows there, as the recorder needs more of it than most functions. */
static void note_place_in_recorder(struct epk_thread *thread, struct journal_failure *failure, struct arch_registers at)
{
    bool was_in_sample = private_part(thread)->is_in_sample;
    private_part(thread)->is_in_sample = true;
    failure->depth = (uint8_t)unwind_out_of_recorder(thread, at, failure->frames, JOURNAL_FAILURE_FRAMES);
    private_part(thread)->is_in_sample = was_in_sample;
}

/* `at` is NULL where there may be no room on the stack for finding the place. A failure within the handler of a fault
 * is that fault's end; one elsewhere shows that the program had got over it. */
static void note_failure(int signal, const struct arch_registers *at, bool is_final)
{
    static uint64_t latest_in_full; /* a garbage collector may take faults all the time */
    KEEP_ERRNO;
    struct journal_failure *failure = &epk_process()->failure;
    struct epk_thread *thread = epk_self && epk_self->head.buffer ? epk_self : NULL;
    if (!epk_recording || failure->is_final || epk_process()->pid != getpid() || atomic_flag_test_and_set(&noting))
        return;
    uint32_t number = thread ? thread->number : UINT32_MAX;
    bool has_unwinder = at && thread && private_part(thread)->unwinder;
    bool can_unwind = has_unwinder && !thread->busy && !jump_guard_stack();
    bool runs_program = can_sample(thread);
    struct sample_mark mark = {0};
    if (can_unwind) {
        private_part(thread)->is_in_sample = true;
        mark = sample_begin(thread);
    }
    if (!failure->ticks || failure->thread != number || (can_unwind && !unwind_is_in_handler(thread, *at))) {
        *failure = (struct journal_failure){.ticks = epk_now(), .thread = number, .signal = (uint8_t)signal};
        bool is_brief = !is_final && failure->ticks - latest_in_full < epk_ticks_in(FULL_NOTE_INTERVAL_NS);
        latest_in_full = is_brief ? latest_in_full : failure->ticks;
        if (can_unwind)
            note_place(thread, failure, *at, runs_program, is_brief);
        else if (has_unwinder)
            note_place_in_recorder(thread, failure, *at);
    }
    failure->is_final = is_final;
    if (can_unwind) {
        sample_end(thread, mark);
        private_part(thread)->is_in_sample = false;
    }
    atomic_flag_clear(&noting);
}

void epk_note_abort(void)
{
    struct arch_registers here = arch_registers_here();
    note_failure(0, &here, true);
}

static void note_signal(int signal, const ucontext_t *context, bool is_final)
{
    const struct thread *thread = epk_self && epk_self->head.buffer ? private_part(epk_self) : NULL;
    struct arch_registers at = arch_registers_of(context);
    note_failure(signal, thread && stack_holds(&thread->program_signal_stack, (uintptr_t)context) ? NULL : &at,
                 is_final);
}

void crash_note(int signal, const ucontext_t *context)
{
    if (is_crash(signal))
        note_signal(signal, context, false);
}

void crash_survived(const struct epk_thread *thread)
{
    struct journal_failure *failure = &epk_process()->failure;
    if (failure->ticks && !failure->is_final && failure->thread == thread->number)
        failure->ticks = 0;
}

void crash_end(int signal, siginfo_t *info, void *context)
{
    signal_action(signal, &(struct kernel_action){0});
    note_signal(signal, context, true);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0)
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
}

bool crash_is_handler(sighandler_t handler)
{
    return (uintptr_t)handler == (uintptr_t)crash_end;
}

void crash_action_changed(int signal)
{
    KEEP_ERRNO;
    if (!is_started || !is_crash(signal) || signal_action(signal, NULL).handler)
        return;
    struct kernel_action action = arch_signal_action(crash_end, SA_SIGINFO | SA_ONSTACK, ~UINT64_C(0));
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
