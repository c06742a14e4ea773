#include "epik/compiler/throttle.h"

#include "common/settings.h"
#include "epik/core/events.h"
#include "epik/unwind/frame_rule.h"
#include "journal/decode.h"

enum { CALLS_PER_DECISION = 5000, LONGEST_MEAN_NS = 5000, DEPTH = 1024, MOST_THROTTLED = 8192 };
enum { LARGEST_FUNCTION = 1 << 20 };

struct throttle_counts {
    uint64_t ticks;
    uint32_t calls;
    bool is_needed; /* it has led to a recorded call */
};

/* An open visit of a function that has led to no recorded call so far. */
struct throttle_visit {
    uint64_t start;
    uint32_t slot;
};

struct throttle {
    const unsigned char *next;
    uint64_t time;
    size_t depth;
    struct throttle_visit visits[DEPTH]; /* the innermost ones, as a ring */
    struct throttle_counts counts[JOURNAL_SLOTS];
    unsigned applied; /* how many of the throttled functions the thread has marked */
};

/* Only appended to, under the lock. A forgotten entry is zero. */
static struct {
    _Atomic uintptr_t key, function;
} throttled[MOST_THROTTLED];
static _Atomic unsigned throttled_count;
static atomic_flag patching = ATOMIC_FLAG_INIT;

static bool is_throttled(uintptr_t key)
{
    for (unsigned i = throttled_count; i--;)
        if (throttled[i].key == key)
            return true;
    return false;
}

static bool throttle_function(uintptr_t key)
{
    uintptr_t function = frame_function_start(key);
    system_lock(&patching);
    bool is_new = !is_throttled(key) && throttled_count < MOST_THROTTLED;
    if (is_new) {
#ifdef ARCH_HAS_OWN_HOOKS
        /* -finstrument-functions names a function by its start. Hooks that cannot be patched return early. */
        if (function && function != key)
            arch_patch_out_call(key);
#endif
        throttled[throttled_count].key = key;
        throttled[throttled_count].function = function;
        throttled_count++;
    }
    system_unlock(&patching);
    if (is_new) {
        struct journal_frame address = module_address(key);
        epk_define(JOURNAL_THROTTLE, EPK_FIELDS(address.module, address.offset, epk_now()), NULL, 0);
    }
    return is_new;
}

bool throttle_patch_out_return(uintptr_t site)
{
    uintptr_t function = frame_function_start(site - 1);
    bool done = false;
    system_lock(&patching);
    for (unsigned i = 0; function && i < throttled_count && !done; i++)
        done = throttled[i].function == function && arch_patch_out_call(site);
    system_unlock(&patching);
    return done;
}

bool throttle_patch_out(uintptr_t site)
{
    system_lock(&patching);
    bool done = arch_patch_out_call(site);
    system_unlock(&patching);
    return done;
}

/* By bisection, as only an address's function can be looked up. */
static uintptr_t function_end(uintptr_t function)
{
    uintptr_t last = function;
    for (uintptr_t step = LARGEST_FUNCTION / 2; step; step /= 2)
        if (frame_function_start(last + step) == function)
            last += step;
    return last + 1;
}

void throttle_patch_out_tail_calls(uintptr_t function, uintptr_t stub)
{
    uintptr_t end = function_end(function);
    system_lock(&patching);
    arch_patch_out_jumps(function, end, stub);
    system_unlock(&patching);
}

void throttle_forget_module(uintptr_t start, uintptr_t end)
{
    for (unsigned i = 0; i < throttled_count; i++)
        if (throttled[i].key - start < end - start)
            throttled[i].key = throttled[i].function = 0;
}

void throttle_apply(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    for (; throttle && throttle->applied < throttled_count; throttle->applied++) {
        uintptr_t key = throttled[throttle->applied].key;
        unsigned slot;
        if (key && slot_find(&thread->public, key, &slot))
            thread->is_throttled[slot] = true;
        /* Their return hooks may be patched out, so they count as dead once nothing is open above them. */
        for (struct epk_frame *frame = thread->public.top; key && frame > thread->frames; frame--)
            if (frame->function == key)
                frame->stack = 0;
    }
}

bool throttle_register(struct thread *thread, uintptr_t key)
{
    static _Atomic signed char wanted = -1;
    if (wanted < 0)
        wanted = (signed char)setting_on(SETTING_THROTTLE);
    if (wanted && !thread->throttle && (thread->throttle = epk_allocate(sizeof *thread->throttle)))
        throttle_skip_to_cursor(thread);
    return is_throttled(key);
}

/* The open functions have led to a recorded call, so their returns no longer matter. */
static inline void note_needed(struct throttle *throttle)
{
    for (size_t kept = throttle->depth < DEPTH ? throttle->depth : DEPTH; kept; kept--) {
        uint32_t slot = throttle->visits[throttle->depth-- % DEPTH].slot;
        if (slot != JOURNAL_SLOTS)
            throttle->counts[slot].is_needed = true;
    }
    throttle->depth = 0;
}

static void note_enter(struct throttle *throttle, unsigned slot, uint64_t key)
{
    if (key < KEY_CALL)
        throttle->visits[++throttle->depth % DEPTH] = (struct throttle_visit){throttle->time, slot};
    else if (key < KEY_SAMPLE)
        note_needed(throttle);
}

static void decide(struct thread *thread, unsigned slot)
{
    struct throttle_counts *counts = &thread->throttle->counts[slot];
    uint64_t key = __atomic_load_n(&thread->public.slots[slot], __ATOMIC_RELAXED);
    if (key > KEY_FORGOTTEN && (double)counts->ticks * clock_ns_per_tick() < (double)LONGEST_MEAN_NS * counts->calls &&
        throttle_function(key))
        threads_announce_change();
}

static inline void note_return(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    if (!throttle->depth)
        return;
    struct throttle_visit visit = throttle->visits[throttle->depth-- % DEPTH];
    /* Once the ring has wrapped, the caller finds this entry again: let that count against no function. */
    throttle->visits[(throttle->depth + 1) % DEPTH].slot = JOURNAL_SLOTS;
    if (visit.slot == JOURNAL_SLOTS)
        return;
    struct throttle_counts *counts = &throttle->counts[visit.slot];
    counts->ticks += throttle->time - visit.start;
    if (!counts->is_needed && ++counts->calls % CALLS_PER_DECISION == 0)
        decide(thread, visit.slot);
}

void throttle_scan(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    if (!throttle)
        return;
    struct journal_step step;
    struct journal_record record;
    const unsigned char *next = throttle->next, *end = thread->public.head.cursor;
    /* A fast-path sequence follows a call that has been scanned, so no visit is open and it could change nothing. */
    if (thread->public.fast_cursor && thread->public.fast_cursor > next)
        next = thread->public.fast_cursor;
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record));) {
        if (shape == JOURNAL_ENTER) {
            throttle->time += step.ticks;
            note_enter(throttle, step.slot, __atomic_load_n(&thread->public.slots[step.slot], __ATOMIC_RELAXED));
        } else if (shape == JOURNAL_RETURN) {
            throttle->time += step.ticks;
            note_return(thread);
        } else if (record.type == JOURNAL_ADVANCE && record.count) {
            throttle->time += record.fields[0];
        } else if (record.type >= JOURNAL_FIRST_MPI && record.type < JOURNAL_FIRST_EXTRAS) {
            note_needed(throttle);
        }
    }
    throttle->next = next;
}

void throttle_skip_to_cursor(struct thread *thread)
{
    if (thread->throttle)
        thread->throttle->next = thread->public.head.cursor;
}

void throttle_forget_slots(struct thread *thread)
{
    if (!thread->throttle)
        return;
    memset(thread->throttle->counts, 0, sizeof thread->throttle->counts);
    for (size_t i = 0; i < DEPTH; i++)
        thread->throttle->visits[i].slot = JOURNAL_SLOTS;
}

void throttle_release(struct thread *thread)
{
    epk_release(thread->throttle, sizeof *thread->throttle);
}
