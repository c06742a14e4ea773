/* unwind.h - stack unwinding, which gives the call paths of code without hooks: at recorded calls, and at the
 * samples of a CPU-time timer. Each thread caches the rules of frame_rule.h by address. A stack is hashed, and
 * recorded in full only when it gets a slot. Where the processor has no port (ARCH_CAN_UNWIND), none of it is
 * switched on. */
#ifndef EPIK_UNWIND_H
#define EPIK_UNWIND_H
#include "epik/core/core.h"

extern _Atomic bool unwind_at_calls;

/* Applies the settings; again once the program turns out to be built with skin. */
void unwind_start(bool is_skin_program);
void unwind_attach(struct thread *thread);
void unwind_release(struct thread *thread); /* on that thread */

/* Record the functions on the stack that are newer than the innermost hooked one. The thread must be marked busy. */
void unwind_here(struct epk_thread *thread, uint64_t ticks);
void unwind_sample(struct epk_thread *thread, struct arch_registers registers);

/* From within signal handlers: the context of the one that interrupted the frame at `stack` or its callees, or NULL. */
const ucontext_t *unwind_find_interruption(uintptr_t stack);

static inline bool stack_holds(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static inline uintptr_t stack_end(const stack_t *stack)
{
    return (uintptr_t)stack->ss_sp + stack->ss_size;
}

/* sampler.c */
void sampler_switch(bool on);
void sampler_attach(struct thread *thread);
void sampler_release(struct thread *thread);
int sampler_change_stack(const stack_t *wanted, stack_t *earlier); /* sigaltstack, as if there were none of ours */
void sampler_reclaim_signal(void);
#endif
