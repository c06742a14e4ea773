/* unwind.h - stack unwinding, which gives the call paths of code without hooks: at recorded calls, and at the
 * samples of a CPU-time timer. Each thread caches the rules of frame_rule.h by address. A stack is hashed, and
 * recorded in full only when it gets a slot. Where the processor has no port (ARCH_CAN_UNWIND), none of it is
 * switched on. */
#ifndef EPIK_UNWIND_H
#define EPIK_UNWIND_H
#include "epik/core/core.h"
#include "epik/unwind/known_stacks.h"

extern _Atomic bool unwind_at_calls;

/* Applies the settings; again once the program turns out to be built with skin. */
void unwind_start(bool is_skin_program);
void unwind_attach(struct thread *thread);
void unwind_release(struct thread *thread); /* on that thread */
void unwind_forget_slots(struct thread *thread);

/* These find the functions on the stack, up to the innermost hooked one. The thread must be marked busy. */
unsigned unwind_here(struct epk_thread *thread, const void *site); /* their slot; needs the thread's unwinder */
struct sampled_stack {
    unsigned slot, into; /* the second is the distance from the innermost function's start */
    bool is_whole;
};
struct sampled_stack unwind_sample(struct epk_thread *thread, struct arch_registers registers);

/* Where the innermost hooked function's frame is. */
static inline uintptr_t hooked_stack(const struct epk_thread *thread)
{
    const struct epk_frame *hooked = thread->top;
    while (EPK_UNLIKELY(!hooked->stack))
        hooked--;
    return hooked->stack + 1; /* a call's frame lies 1 below its function's */
}

struct known_stack *unwind_unexpected(struct epk_thread *thread, uintptr_t pc, uintptr_t sp,
                                      const struct stack_origin *origin, uint64_t start);

/* As unwind_here, but not after epk_find_site. Each region gets a node of its own. */
READS_STACK struct known_stack *unwind_inline(struct epk_thread *thread, const void *site, const void *region)
{
    struct known_stacks *known = private_part(thread)->known_stacks;
    struct arch_registers at = arch_registers_here();
    struct stack_origin place;
    const struct stack_origin *origin = stack_origin_at(&place, at.fp);
    uint64_t start = stack_start(origin, at.pc, hooked_stack(thread), (uintptr_t)site, (uintptr_t)region);
    bool holds = known->modules_changes == atomic_load_explicit(&modules_changes, memory_order_relaxed);
    struct known_stack *found = known->expected;
    if (EPK_UNLIKELY(!holds || !known_stack_is_present(found, origin, start)))
        found = unwind_unexpected(thread, at.pc, at.sp, origin, start);
    known_stacks_use(known, found);
    return found;
}

bool unwind_is_in_handler(struct epk_thread *thread,
                          struct arch_registers at); /* or on a stack that cannot be followed */
/* The instructions of the innermost frames, past any hooked ones. Returns how many. */
size_t unwind_instructions(struct epk_thread *thread, struct arch_registers at, struct journal_frame *frames,
                           size_t most);
/* The same where the recorder itself was interrupted, and may hold a lock or be using the cache. Leaves out the
 * frames of modules that have no number yet. */
size_t unwind_out_of_recorder(struct epk_thread *thread, struct arch_registers at, struct journal_frame *frames,
                              size_t most);

/* Adapters that fold or retract records must know which bytes are only samples. */
struct sample_mark {
    const unsigned char *cursor;
    uint64_t spills;
};

static inline struct sample_mark sample_begin(struct epk_thread *thread)
{
    epk_set_busy(thread, true);
    return (struct sample_mark){thread->head.cursor, thread->spills};
}

static inline void sample_end(struct epk_thread *thread, struct sample_mark mark)
{
    if (thread->spills == mark.spills)
        thread->sample_bytes += (uint64_t)(thread->head.cursor - mark.cursor);
    epk_set_busy(thread, false);
}

/* Whether the thread runs the program's code, and may be recorded from any point in it. */
static inline bool can_sample(const struct epk_thread *thread)
{
    return thread && epk_recording && !thread->busy && !thread->library_depth && !epk_paused && !jump_guard_stack();
}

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
