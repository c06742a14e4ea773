#include "epik/unwind/unwind.h"

#include "common/settings.h"
#include "epik/core/events.h"
#include "epik/unwind/frame_rule.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RULE_BITS = 11, MOST_FRAMES = 512 };

#define UNKNOWN_STACK_SIZE (1ULL << 36)

struct unwinder {
    uintptr_t stack_end, stack_size;
    unsigned modules_changes; /* for which the rules hold */
    struct {
        uintptr_t address;
        struct frame_rule rule;
    } rules[1 << RULE_BITS];
    uintptr_t functions[MOST_FRAMES];
    struct journal_frame frames[MOST_FRAMES];
};

struct unwound_stack {
    size_t depth;
    uint64_t hash;
    bool is_complete;
};

extern void *__libc_stack_end;

_Atomic bool unwind_at_calls;

static void switch_unwinding(bool at_calls, bool samples)
{
    unwind_at_calls = at_calls;
    epk_process()->is_unwound = at_calls;
    sampler_switch(samples);
}

void unwind_start(bool is_skin_program)
{
    if (!ARCH_CAN_UNWIND)
        return;
    bool at_calls = setting_on_or(SETTING_UNWIND, !is_skin_program);
    switch_unwinding(at_calls, setting_on_or(SETTING_SAMPLING, at_calls));
}

void epk_stop_unwinding(void)
{
    switch_unwinding(false, false);
}

void unwind_attach(struct thread *thread)
{
    if (!unwind_at_calls && !epk_process()->is_sampled)
        return;
    struct unwinder *unwinder = thread->unwinder = epk_allocate(sizeof *unwinder);
    if (!unwinder)
        return;
    /* pthread_getattr_np would call malloc. glibc puts a thread's descriptor at the end of its stack. */
    bool is_initial = getpid() == syscall(SYS_gettid);
    struct rlimit limit;
    unwinder->stack_end = is_initial ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    unwinder->stack_size = UNKNOWN_STACK_SIZE;
    if (is_initial && getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < unwinder->stack_size)
        unwinder->stack_size = limit.rlim_cur;
    sampler_attach(thread);
}

void unwind_release(struct thread *thread)
{
    sampler_release(thread);
    epk_release(thread->unwinder, sizeof *thread->unwinder);
}

static inline const struct frame_rule *cached_rule(struct unwinder *unwinder, uintptr_t address)
{
    size_t index = address * SLOT_MULTIPLIER >> (64 - RULE_BITS);
    if (EPK_UNLIKELY(unwinder->rules[index].address != address)) {
        unwinder->rules[index].address = address;
        unwinder->rules[index].rule = frame_rule_at(address);
    }
    return &unwinder->rules[index].rule;
}

static inline __attribute__((no_sanitize("address", "thread"))) bool load(uintptr_t address, uintptr_t low,
                                                                          uintptr_t high, uintptr_t *value)
{
    if (address < low || address > high - sizeof *value || address % sizeof *value)
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

/* Moves to the caller's frame, reading only the stack from `low` to `high`. */
static inline bool step(struct arch_registers *at, const struct frame_rule *rule, uintptr_t low, uintptr_t high)
{
    uintptr_t caller = (rule->base == FRAME_FROM_SP ? at->sp : at->fp) + (uintptr_t)rule->offset;
    if (EPK_UNLIKELY(rule->base == FRAME_REALIGNED)) {
        if (!load(caller, low, high, &caller) || !load(at->fp, low, high, &at->fp))
            return false;
    } else if (rule->base == FRAME_UNKNOWN || rule->base == FRAME_OUTERMOST ||
               (rule->fp_offset && !load(caller + (uintptr_t)rule->fp_offset, low, high, &at->fp))) {
        return false;
    }
    if (caller <= at->sp || !load(caller - ARCH_RETURN_ADDRESS_DEPTH, low, high, &at->pc))
        return false;
    at->pc--; /* within the call: a function may end with one */
    at->sp = caller;
    return true;
}

static inline struct unwound_stack walk(struct unwinder *unwinder, struct arch_registers at, uintptr_t hooked)
{
    struct unwound_stack stack = {0};
    uintptr_t low = at.sp - ARCH_RED_ZONE, high = unwinder->stack_end;
    if (high - at.sp > unwinder->stack_size)
        return stack; /* a coroutine's stack, whose bounds are unknown */
    for (bool goes_on = true; goes_on && stack.depth < MOST_FRAMES;) {
        const struct frame_rule *rule = cached_rule(unwinder, at.pc);
        uintptr_t function = at.pc - rule->into_function;
        goes_on = step(&at, rule, low, high);
        if ((stack.is_complete = rule->base == FRAME_OUTERMOST || at.sp > hooked))
            break;
        unwinder->functions[stack.depth++] = function;
        stack.hash = (stack.hash << 23 | stack.hash >> 41) + function * SLOT_MULTIPLIER;
    }
    return stack;
}

static unsigned __attribute__((noinline))
bind_stack(struct epk_thread *thread, enum journal_type type, uint64_t key, struct unwound_stack stack)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    for (size_t i = 0; i < stack.depth; i++)
        unwinder->frames[i] = module_address(unwinder->functions[i]);
    unsigned slot = slot_claim(thread, key);
    epk_record_blob(thread, type, EPK_FIELDS(slot, stack.is_complete), unwinder->frames,
                    stack.depth * sizeof *unwinder->frames);
    return slot;
}

static inline void record_stack(struct epk_thread *thread, enum journal_type type, struct arch_registers at,
                                uint64_t ticks)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    if (!unwinder)
        return;
    unsigned changes = atomic_load_explicit(&modules_changes, memory_order_relaxed);
    if (EPK_UNLIKELY(unwinder->modules_changes != changes)) {
        memset(unwinder->rules, 0, sizeof unwinder->rules);
        unwinder->modules_changes = changes;
    }
    const struct epk_frame *hooked = thread->top;
    while (!hooked->stack)
        hooked--;
    struct unwound_stack stack = walk(unwinder, at, hooked->stack + 1); /* a call's frame lies 1 below its function's */
    uint64_t key =
        key_of_hash(type == JOURNAL_BIND_SAMPLE ? KEY_SAMPLE : KEY_REGION, hash_add(stack.hash, stack.is_complete));
    unsigned slot;
    if (EPK_UNLIKELY(!slot_find(thread, key, &slot)))
        slot = bind_stack(thread, type, key, stack);
    write_enter(thread, slot, ticks);
}

void unwind_here(struct epk_thread *thread, uint64_t ticks)
{
    record_stack(thread, JOURNAL_BIND_STACK, arch_registers_here(), ticks);
}

const ucontext_t *unwind_find_interruption(uintptr_t stack)
{
    enum { LARGEST_FRAME = 1 << 16 };
    const ucontext_t *latest = NULL;
    struct arch_registers at = arch_registers_here();
    while (!latest || at.sp - stack > LARGEST_FRAME) {
        struct frame_rule rule = frame_rule_at(at.pc);
        if (!step(&at, &rule, 0, UINTPTR_MAX))
            return NULL;
        if (arch_is_signal_return(at.pc + 1)) {
            latest = arch_signal_context(at.sp);
            at = arch_registers_of(latest);
        }
    }
    return latest;
}

void unwind_sample(struct epk_thread *thread, struct arch_registers registers)
{
    const unsigned char *before = thread->head.cursor;
    uint64_t spills = thread->spills;
    record_stack(thread, JOURNAL_BIND_SAMPLE, registers, 0); /* an adapter may hold an earlier time to record */
    if (thread->spills == spills)
        thread->sample_bytes += (uint64_t)(thread->head.cursor - before);
}
