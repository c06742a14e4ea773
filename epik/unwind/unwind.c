#include "epik/unwind/unwind.h"

#include "common/settings.h"
#include "epik/core/events.h"
#include "epik/unwind/blocking.h"
#include "epik/unwind/crash.h"
#include "epik/unwind/frame_rule.h"
#include "epik/unwind/known_stacks.h"
#include "epik/unwind/signal_relay.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RULE_BITS = 11, MOST_FRAMES = 512, MOST_STEPS = 1 << 15, LONGEST_CYCLE = 16 };

/* An overflow leaves the stack pointer in the gap that Linux keeps free below the stack. */
enum { STACK_GUARD_GAP = 1 << 20 };

#define UNKNOWN_STACK_SIZE (1ULL << 36)

/* The words that a walk has depended on, in that order. A saved frame pointer counts only once it is followed, since
 * most functions keep other things in that register. */
struct walk_log {
    const struct stack_origin *origin;
    uintptr_t frame_pointer_at; /* where the present one came from */
    size_t count;
    struct stack_word words[MOST_WORDS_OF_STACK];
};

struct unwinder {
    uintptr_t stack_end, stack_size;
    struct arch_registers at_site; /* from epk_find_site, until they are used */
    struct known_stacks known;     /* the rules hold as long as they do */
    struct cached_rule {
        uintptr_t address;
        struct frame_rule rule;
    } rules[1 << RULE_BITS][2];
    struct walk_log log;
    uintptr_t instructions[MOST_FRAMES];
    struct journal_place places[MOST_FRAMES + 1]; /* and a script's */
};

struct unwound_stack {
    size_t depth;
    uint64_t hash;
    bool is_complete;
    unsigned flags;
    uint32_t script_line; /* a region, or 0 */
};

extern void *__libc_stack_end;
void __tsan_init(void) __attribute__((weak));

_Atomic bool unwind_at_calls;
epk_line_finder *epk_script_line;
static uintptr_t script_evaluator;

void unwind_start(bool is_skin_program)
{
    if (!ARCH_CAN_UNWIND) {
        epk_process()->unsampled = JOURNAL_UNSAMPLED_PROCESSOR;
        return;
    }
    unwind_at_calls = setting_on_or(SETTING_UNWIND, !is_skin_program);
    epk_process()->is_unwound = unwind_at_calls;
    /* Without the relay, the handlers of a statically linked program would run on the sampler's stack. Samples would
     * add to the exact counts of hooked functions. And ThreadSanitizer must not be interrupted by a handler that it
     * does not know. */
    bool suits_hooks = relay_is_possible && !*setting_text(SETTING_METRICS);
    bool samples = setting_on_or(SETTING_SAMPLING, (unwind_at_calls || suits_hooks) && !__tsan_init);
    blocking_is_recorded = samples;
    sampler_switch(samples);
    crash_start();
}

void epk_follow_script(const void *evaluator, epk_line_finder *line)
{
    script_evaluator = (uintptr_t)evaluator;
    epk_script_line = line;
    module_note_use(evaluator, JOURNAL_MODULE_INTERPRETER);
}

void unwind_attach(struct thread *thread)
{
    if (!ARCH_CAN_UNWIND)
        return;
    struct unwinder *unwinder = thread->unwinder = epk_allocate(sizeof *unwinder);
    if (!unwinder)
        return;
    known_stacks_forget(thread->known_stacks = &unwinder->known);
    /* pthread_getattr_np would call malloc. glibc puts a thread's descriptor at the end of its stack. */
    bool is_initial = getpid() == syscall(SYS_gettid);
    struct rlimit limit;
    unwinder->stack_end = is_initial ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    unwinder->stack_size = UNKNOWN_STACK_SIZE;
    if (is_initial && getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < unwinder->stack_size)
        unwinder->stack_size = limit.rlim_cur + STACK_GUARD_GAP;
    blocking_attach(thread);
    sampler_attach(thread);
}

void unwind_release(struct thread *thread)
{
    sampler_release(thread);
    thread->known_stacks = NULL;
    epk_release(thread->unwinder, sizeof *thread->unwinder);
}

/* Two ways, as a stack whose frames push each other out would cost an interpretation in every walk. */
static inline const struct frame_rule *cached_rule(struct unwinder *unwinder, uintptr_t address)
{
    struct cached_rule *ways = unwinder->rules[address * SLOT_MULTIPLIER >> (64 - RULE_BITS)];
    if (EPK_LIKELY(ways[0].address == address))
        return &ways[0].rule;
    if (ways[1].address == address)
        return &ways[1].rule;
    ways[1] = ways[0];
    ways[0] = (struct cached_rule){address, frame_rule_at(address)};
    return &ways[0].rule;
}

/* The part of the stack that may be read. */
struct stack_reader {
    uintptr_t low, high;
    struct walk_log *log; /* or NULL */
};

static inline struct stack_reader reader_from(const struct unwinder *unwinder, struct arch_registers at)
{
    return (struct stack_reader){at.sp - ARCH_RED_ZONE, unwinder->stack_end, NULL};
}

static inline __attribute__((no_sanitize("address", "thread"))) bool load(struct stack_reader reader, uintptr_t address,
                                                                          uintptr_t *value)
{
    if (address < reader.low || address > reader.high - sizeof *value || address % sizeof *value)
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static inline __attribute__((no_sanitize("address", "thread"))) void log_word(struct walk_log *log, uintptr_t address)
{
    intptr_t offset = (intptr_t)(address - (uintptr_t)log->origin);
    if (offset != (int32_t)offset)
        log->count = MOST_WORDS_OF_STACK;
    if (log->count++ < MOST_WORDS_OF_STACK)
        log->words[log->count - 1] = (struct stack_word){(int32_t)offset, word_at(log->origin, (int32_t)offset)};
}

static inline bool load_logged(struct stack_reader reader, uintptr_t address, uintptr_t *value)
{
    if (!load(reader, address, value))
        return false;
    if (reader.log)
        log_word(reader.log, address);
    return true;
}

static inline bool load_frame_pointer(struct stack_reader reader, uintptr_t address, struct arch_registers *at)
{
    if (!load(reader, address, &at->fp))
        return false;
    if (reader.log)
        reader.log->frame_pointer_at = address;
    return true;
}

/* Only an interrupted function can have it in the link register still, and may have no frame at all. */
static inline bool find_return_address(struct arch_registers *at, const struct frame_rule *rule, uintptr_t caller,
                                       struct stack_reader reader)
{
    if (ARCH_RETURN_ADDRESS_DEPTH)
        return caller > at->sp && load_logged(reader, caller - ARCH_RETURN_ADDRESS_DEPTH, &at->pc);
    uintptr_t link = at->link;
    at->link = 0;
    if (rule->link_offset ? caller <= at->sp || !load_logged(reader, caller + (uintptr_t)rule->link_offset, &link)
                          : caller < at->sp || !link)
        return false;
    at->pc = arch_unsigned_address(link);
    return true;
}

/* Moves to the caller's frame. */
EPK_INLINE bool step(struct arch_registers *at, const struct frame_rule *rule, struct stack_reader reader)
{
    if (rule->base == FRAME_UNKNOWN || rule->base == FRAME_OUTERMOST)
        return false;
    if (reader.log && rule->base != FRAME_FROM_SP)
        log_word(reader.log, reader.log->frame_pointer_at);
    uintptr_t caller = (rule->base == FRAME_FROM_SP ? at->sp : at->fp) + (uintptr_t)rule->offset;
    if (EPK_UNLIKELY(rule->base == FRAME_REALIGNED)) {
        if (!load_logged(reader, caller, &caller) || !load_frame_pointer(reader, at->fp, at))
            return false;
    } else if (rule->fp_offset && !load_frame_pointer(reader, caller + (uintptr_t)rule->fp_offset, at)) {
        return false;
    }
    if (!find_return_address(at, rule, caller, reader))
        return false;
    at->pc--; /* within the call: a function may end with one */
    at->sp = caller;
    return true;
}

static inline void push(struct unwinder *unwinder, struct unwound_stack *stack, uintptr_t instruction)
{
    unwinder->instructions[stack->depth++] = instruction;
    stack->hash = (stack->hash << 23 | stack->hash >> 41) + instruction * SLOT_MULTIPLIER;
}

/* A deep stack is a recursion, whose levels the report folds anyway. */
static inline bool repeats(const struct unwinder *unwinder, const struct unwound_stack *stack, uintptr_t instruction)
{
    for (size_t back = 1; stack->depth >= MOST_FRAMES / 4 && back <= LONGEST_CYCLE; back++)
        if (unwinder->instructions[stack->depth - back] == instruction)
            return true;
    return false;
}

static inline void forget_stale_rules(struct unwinder *unwinder)
{
    unsigned changes = atomic_load_explicit(&modules_changes, memory_order_relaxed);
    if (EPK_UNLIKELY(unwinder->known.modules_changes != changes)) {
        memset(unwinder->rules, 0, sizeof unwinder->rules);
        known_stacks_forget(&unwinder->known);
        unwinder->known.modules_changes = changes;
    }
}

/* The innermost frame stands for its whole function, which keeps the number of stacks small. `inner` is a function
 * to put inside the first frame, or 0. */
static inline struct unwound_stack walk_from(struct unwinder *unwinder, uintptr_t inner, struct arch_registers at,
                                             uintptr_t hooked, struct walk_log *log)
{
    struct unwound_stack stack = {0};
    struct stack_reader reader = reader_from(unwinder, at);
    reader.log = log;
    forget_stale_rules(unwinder);
    if (inner)
        push(unwinder, &stack, inner);
    if (reader.high - at.sp > unwinder->stack_size)
        return stack; /* a coroutine's stack, whose bounds are unknown */
    bool goes_on = true;
    for (size_t steps = 0; goes_on && stack.depth < MOST_FRAMES && steps < MOST_STEPS; steps++) {
        const struct frame_rule *rule = cached_rule(unwinder, at.pc);
        uintptr_t instruction = at.pc, function = at.pc - rule->into_function;
        if ((stack.is_complete = rule->base == FRAME_OUTERMOST || function == script_evaluator))
            break;
        goes_on = step(&at, rule, reader);
        if (at.sp > hooked || !repeats(unwinder, &stack, instruction))
            push(unwinder, &stack, stack.depth ? instruction : function);
        if ((stack.is_complete = at.sp > hooked)) {
            stack.flags = JOURNAL_ENDS_HOOKED;
            break;
        }
    }
    return stack;
}

static inline struct unwound_stack walk(struct unwinder *unwinder, struct arch_registers at, uintptr_t hooked)
{
    return walk_from(unwinder, 0, at, hooked, NULL);
}

static unsigned __attribute__((noinline))
bind_stack(struct epk_thread *thread, enum journal_type type, uint64_t key, struct unwound_stack stack)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    struct module_span span = {0}; /* of the frame before, as most callers lie in the same module */
    for (size_t i = 0; i < stack.depth; i++) {
        uint32_t into = cached_rule(unwinder, unwinder->instructions[i])->into_function;
        uintptr_t function = unwinder->instructions[i] - into;
        struct journal_place *place = &unwinder->places[i];
        if (function - span.start < span.end - span.start) {
            *place = (struct journal_place){{function - span.bias, place[-1].function.module}, into};
            continue;
        }
        *place = (struct journal_place){module_address(function), into};
        if (!place->function.module || !module_look_up(function, &span))
            span = (struct module_span){0};
    }
    if (stack.script_line)
        unwinder->places[stack.depth++] = (struct journal_place){{stack.script_line, JOURNAL_SCRIPT_FRAME}, 0};
    unsigned slot = slot_claim(thread, key);
    epk_record_blob(thread, type, EPK_FIELDS(slot, stack.is_complete, stack.flags), unwinder->places,
                    stack.depth * sizeof *unwinder->places);
    return slot;
}

static inline uint64_t key_of_stack(uint64_t mark, struct unwound_stack stack)
{
    return key_of_hash(mark,
                       hash_add(stack.hash, (uint64_t)stack.script_line << 8 | stack.flags << 1 | stack.is_complete));
}

static inline unsigned stack_slot(struct epk_thread *thread, enum journal_type type, uint64_t key,
                                  struct unwound_stack stack)
{
    unsigned slot;
    return EPK_LIKELY(slot_find(thread, key, &slot)) ? slot : bind_stack(thread, type, key, stack);
}

static inline unsigned slot_of_call_stack(struct epk_thread *thread, struct unwound_stack stack)
{
    return stack_slot(thread, JOURNAL_BIND_STACK, key_of_stack(KEY_REGION, stack), stack);
}

static struct known_stack *find_or_learn(struct epk_thread *thread, uintptr_t inner, struct arch_registers at,
                                         const struct stack_origin *origin, uint64_t start)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    forget_stale_rules(unwinder);
    uint64_t key;
    struct known_stack *found = known_stacks_find(&unwinder->known, origin, start, &key);
    if (found)
        return found;
    struct walk_log *log = &unwinder->log;
    log->origin = origin;
    log->frame_pointer_at = (uintptr_t)&origin->frame_pointer;
    log->count = 0;
    unsigned slot = slot_of_call_stack(thread, walk_from(unwinder, inner, at, hooked_stack(thread), log));
    return known_stacks_add(&unwinder->known, start, key, log->words, log->count, slot);
}

struct known_stack *unwind_unexpected(struct epk_thread *thread, uintptr_t pc, uintptr_t sp,
                                      const struct stack_origin *origin, uint64_t start)
{
    struct arch_registers at = {.pc = pc, .sp = sp, .fp = origin->frame_pointer};
    struct known_stack *found = find_or_learn(thread, 0, at, origin, start),
                       *latest = private_part(thread)->known_stacks->latest;
    latest->other = latest->next;
    return latest->next = found;
}

static unsigned __attribute__((noinline)) unwind_from_site(struct epk_thread *thread)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    struct arch_registers at = unwinder->at_site;
    unwinder->at_site.pc = 0;
    struct stack_origin place;
    const struct stack_origin *origin = stack_origin_at(&place, at.fp);
    uint64_t start = stack_start(origin, at.pc, hooked_stack(thread), at.sp, 0);
    return find_or_learn(thread, (uintptr_t)epk_find_site, at, origin, start)->slot;
}

unsigned unwind_here(struct epk_thread *thread, const void *site)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    if (EPK_UNLIKELY(unwinder->at_site.pc + 1 == (uintptr_t)site))
        return unwind_from_site(thread);
    unwinder->at_site.pc = 0;
    return unwind_inline(thread, site, NULL)->slot;
}

void unwind_forget_slots(struct thread *thread)
{
    if (thread->unwinder)
        known_stacks_forget(&thread->unwinder->known);
}

const void *epk_find_site(struct epk_thread *thread, epk_library_test *is_library, void *context)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    if (!unwinder)
        return NULL;
    struct arch_registers at = arch_registers_here();
    struct stack_reader reader = reader_from(unwinder, at);
    bool was_busy = epk_set_busy(thread, true), goes_on = reader.high - at.sp <= unwinder->stack_size;
    forget_stale_rules(unwinder);
    do
        goes_on = goes_on && step(&at, cached_rule(unwinder, at.pc), reader);
    while (goes_on && is_library((const void *)at.pc, context));
    unwinder->at_site = goes_on ? at : (struct arch_registers){0};
    epk_set_busy(thread, was_busy);
    return goes_on ? (const void *)(at.pc + 1) : NULL;
}

void epk_forget_site(struct epk_thread *thread)
{
    if (private_part(thread)->unwinder)
        private_part(thread)->unwinder->at_site.pc = 0;
}

void epk_note_routine(struct epk_thread *thread, const void *routine)
{
    struct unwound_stack stack = {.is_complete = true, .flags = JOURNAL_STARTS_THREAD};
    if (!unwind_at_calls || !private_part(thread)->unwinder)
        return;
    bool was_busy = epk_set_busy(thread, true);
    push(private_part(thread)->unwinder, &stack, (uintptr_t)routine);
    write_enter(thread, slot_of_call_stack(thread, stack), 0);
    epk_set_busy(thread, was_busy);
}

struct sampled_stack unwind_sample(struct epk_thread *thread, struct arch_registers registers)
{
    struct unwound_stack stack = walk(private_part(thread)->unwinder, registers, hooked_stack(thread));
    struct epk_region *line = epk_script_line ? epk_script_line(false) : NULL;
    stack.script_line = line ? region_number(line) : 0;
    uint64_t key = key_of_stack(KEY_SAMPLE, stack);
    unsigned into = stack.depth ? (unsigned)(registers.pc - private_part(thread)->unwinder->instructions[0]) : 0;
    return (struct sampled_stack){stack_slot(thread, JOURNAL_BIND_SAMPLE, key, stack), into, stack.is_complete};
}

bool unwind_is_in_handler(struct epk_thread *thread, struct arch_registers at)
{
    return !walk(private_part(thread)->unwinder, at, UINTPTR_MAX).is_complete;
}

size_t unwind_instructions(struct epk_thread *thread, struct arch_registers at, struct journal_frame *frames,
                           size_t most)
{
    struct unwinder *unwinder = private_part(thread)->unwinder;
    size_t depth = walk(unwinder, at, UINTPTR_MAX).depth, count = 0;
    struct epk_region *line = epk_script_line ? epk_script_line(false) : NULL;
    for (; count < (depth ? depth : 1) && count < most - !!line; count++)
        frames[count] = module_address(count ? unwinder->instructions[count] : at.pc);
    if (line)
        frames[count++] = (struct journal_frame){region_number(line), JOURNAL_SCRIPT_FRAME};
    return count;
}

size_t unwind_out_of_recorder(struct epk_thread *thread, struct arch_registers at, struct journal_frame *frames,
                              size_t most)
{
    const struct unwinder *unwinder = private_part(thread)->unwinder;
    struct stack_reader reader = reader_from(unwinder, at);
    size_t count = 0;
    bool goes_on = reader.high - at.sp <= unwinder->stack_size;
    for (size_t steps = 0; goes_on && count < most && steps < MOST_FRAMES; steps++) {
        struct frame_rule rule = frame_rule_at(at.pc);
        count += module_known_address(at.pc, &frames[count]);
        goes_on = step(&at, &rule, reader);
    }
    return count;
}

const ucontext_t *unwind_find_interruption(uintptr_t stack)
{
    enum { LARGEST_FRAME = 1 << 16 };
    const ucontext_t *latest = NULL;
    struct arch_registers at = arch_registers_here();
    while (!latest || at.sp - stack > LARGEST_FRAME) {
        struct frame_rule rule = frame_rule_at(at.pc);
        if (!step(&at, &rule, (struct stack_reader){0, UINTPTR_MAX, NULL}))
            return NULL;
        if (arch_is_signal_return(at.pc + 1)) {
            latest = arch_signal_context(at.sp);
            at = arch_registers_of(latest);
        }
    }
    return latest;
}
