/* Samples each thread by its CPU time, on a stack of our own. */
#include "epik/unwind/sample_signal.h"
#include "epik/unwind/unwind.h"

#ifdef __x86_64__
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_SIZE = 1 << 20,        /* handlers that ask for a signal stack get it too, if the program has given none */
    SMALLEST_SIGNAL_STACK = 8192 /* holds the kernel's frame for a sample beside one for the program's own signal */
};

static _Atomic bool is_on;

static void take_sample(uintptr_t rip, uintptr_t rsp, uintptr_t rbp)
{
    KEEP_ERRNO;
    unwind_sample(epk_self, (struct registers){rip, rsp, rbp});
}

/* Of a signal stack that the program has given, it takes only the kernel's frame. */
static void on_sample(const ucontext_t *context)
{
    struct epk_thread *thread = epk_self;
    if (!is_on || !thread || thread->busy || !epk_recording || thread->library_depth || epk_paused || whole_stack())
        return;
    const greg_t *saved = context->uc_mcontext.gregs;
    char *own = private_part(thread)->signal_stack, *present = context->uc_stack.ss_sp;
    size_t size = context->uc_stack.ss_size;
    bool is_first_there = (uintptr_t)context - (uintptr_t)present < size && saved[REG_RSP] - (uintptr_t)present >= size;
    if (!own || !is_first_there)
        return;
    private_part(thread)->is_in_sample = true;
    epk_set_busy(thread, true);
    if (present == own)
        take_sample(saved[REG_RIP], saved[REG_RSP], saved[REG_RBP]);
    else
        call_on_stack(saved[REG_RIP], saved[REG_RSP], saved[REG_RBP], take_sample, own + STACK_SIZE, present + size);
    epk_set_busy(thread, false);
    private_part(thread)->is_in_sample = false;
}

static void stop_timer(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        sample_timer_delete(timer - 1);
}

static void note_unsampled(enum journal_unsampled reason)
{
    __atomic_fetch_or(&epk_process()->unsampled, reason, __ATOMIC_RELAXED);
}

void sampler_switch(bool on)
{
    KEEP_ERRNO;
    epk_process()->unsampled = 0;
    if (on && !(on = sample_signal_take(on_sample)))
        note_unsampled(JOURNAL_UNSAMPLED_KERNEL);
    if (atomic_exchange(&is_on, on) && !on && epk_recording)
        threads_each(stop_timer);
    epk_process()->is_sampled = on;
}

/* A signal stack within the thread's own may belong to a function that has returned. */
static void start_timer(struct thread *thread)
{
    stack_t present;
    if (system_signal_stack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        system_signal_stack(&(stack_t){thread->signal_stack, 0, STACK_SIZE}, NULL);
    else if (present.ss_size < SMALLEST_SIGNAL_STACK || unwind_is_on_stack(thread, (uintptr_t)present.ss_sp)) {
        note_unsampled(JOURNAL_UNSAMPLED_STACK);
        return;
    }
    if (is_on)
        thread->timer = sample_timer_start(JOURNAL_SAMPLE_PERIOD_NS) + 1;
}

void sampler_adopt(struct thread *thread)
{
    if (!is_on || !(thread->signal_stack = epk_allocate(STACK_SIZE)))
        return;
    mprotect(thread->signal_stack, (size_t)getpagesize(), PROT_NONE);
    start_timer(thread);
}

void sampler_release(struct thread *thread)
{
    stack_t present;
    stop_timer(thread);
    if (!thread->signal_stack || system_signal_stack(NULL, &present) != 0)
        return;
    if (present.ss_sp != thread->signal_stack || system_signal_stack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        epk_release(thread->signal_stack, STACK_SIZE);
    thread->signal_stack = NULL;
}

int sampler_change_stack(const stack_t *wanted, stack_t *earlier)
{
    struct thread *thread = epk_self->head.buffer ? private_part(epk_self) : NULL;
    if (!thread || !thread->signal_stack)
        return system_signal_stack(wanted, earlier);
    bool restarts = wanted && epk_recording;
    if (restarts)
        stop_timer(thread);
    int result = system_signal_stack(wanted, earlier);
    KEEP_ERRNO;
    if (result == 0 && earlier && earlier->ss_sp == thread->signal_stack)
        *earlier = (stack_t){.ss_flags = SS_DISABLE};
    if (restarts)
        start_timer(thread);
    return result;
}

void sampler_reclaim_signal(void)
{
    KEEP_ERRNO;
    sample_signal_reclaim();
}
#else
void sampler_switch(bool on)
{
    (void)on;
}

void sampler_adopt(struct thread *thread)
{
    (void)thread;
}

void sampler_release(struct thread *thread)
{
    (void)thread;
}

int sampler_change_stack(const stack_t *wanted, stack_t *earlier)
{
    return system_signal_stack(wanted, earlier);
}

void sampler_reclaim_signal(void)
{
}
#endif
