#include "epik/compiler/throttle.h"

#include "common/settings.h"
#include "epik/core/events.h"
#include "epik/unwind/frame_rule.h"
#include "journal/decode.h"

enum { CALLS_PER_DECISION = 5000, LONGEST_MEAN_NS = 5000, DEPTH = 1024, MOST_SILENT = 8192 };

struct tally {
    uint64_t ticks;
    uint32_t calls;
    bool is_needed; /* it has led to a recorded call */
};

/* Of a function that has led to no recorded call so far. */
struct visit {
    uint64_t start;
    uint32_t slot;
};

struct throttle {
    const unsigned char *next;
    uint64_t time;
    size_t depth;
    struct visit visits[DEPTH]; /* the innermost ones, as a ring */
    struct tally tallies[JOURNAL_SLOTS];
    unsigned followed; /* how many silent functions the thread knows */
};

/* Only appended to, under the lock. A forgotten entry is zero. */
static struct {
    _Atomic uintptr_t key, function;
} silenced[MOST_SILENT];
static _Atomic unsigned silenced_count;
static atomic_flag patching = ATOMIC_FLAG_INIT;

static bool is_silent(uintptr_t key)
{
    for (unsigned i = silenced_count; i--;)
        if (silenced[i].key == key)
            return true;
    return false;
}

static bool silence(uintptr_t key)
{
    uintptr_t function = frame_function_start(key);
    system_lock(&patching);
    bool is_new = !is_silent(key) && silenced_count < MOST_SILENT;
    if (is_new) {
        /* -finstrument-functions names a function by its start. Hooks that cannot be patched return early. */
        if (function && function != key)
            arch_patch_out_call(key);
        silenced[silenced_count].key = key;
        silenced[silenced_count].function = function;
        silenced_count++;
    }
    system_unlock(&patching);
    if (is_new) {
        struct journal_frame address = module_address(key);
        epk_define(JOURNAL_THROTTLE, EPK_FIELDS(address.module, address.offset, epk_now()), NULL, 0);
    }
    return is_new;
}

bool throttle_silence_return(uintptr_t site)
{
    uintptr_t function = frame_function_start(site - 1);
    bool done = false;
    system_lock(&patching);
    for (unsigned i = 0; function && i < silenced_count && !done; i++)
        done = silenced[i].function == function && arch_patch_out_call(site);
    system_unlock(&patching);
    return done;
}

void throttle_forget_module(uintptr_t start, uintptr_t end)
{
    for (unsigned i = 0; i < silenced_count; i++)
        if (silenced[i].key - start < end - start)
            silenced[i].key = silenced[i].function = 0;
}

void throttle_follow(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    for (; throttle && throttle->followed < silenced_count; throttle->followed++) {
        uintptr_t key = silenced[throttle->followed].key;
        unsigned slot;
        if (key && slot_find(&thread->public, key, &slot))
            thread->silent[slot] = true;
        /* Their returns may be gone, so they count as dead once nothing is open above them. */
        for (struct epk_frame *frame = thread->public.top; key && frame > thread->frames; frame--)
            if (frame->function == key)
                frame->stack = 0;
    }
}

bool throttle_watch(struct thread *thread, uintptr_t key)
{
    static _Atomic signed char wanted = -1;
    if (wanted < 0)
        wanted = (signed char)setting_on(SETTING_THROTTLE);
    if (wanted && !thread->throttle && (thread->throttle = epk_allocate(sizeof *thread->throttle)))
        throttle_skip_to_cursor(thread);
    return is_silent(key);
}

/* The open functions have led to a recorded call, so their returns no longer matter. */
static inline void note_needed(struct throttle *throttle)
{
    for (size_t kept = throttle->depth < DEPTH ? throttle->depth : DEPTH; kept; kept--) {
        uint32_t slot = throttle->visits[throttle->depth-- % DEPTH].slot;
        if (slot != JOURNAL_SLOTS)
            throttle->tallies[slot].is_needed = true;
    }
    throttle->depth = 0;
}

static void note_enter(struct throttle *throttle, unsigned slot, uint64_t key)
{
    if (key < KEY_CALL)
        throttle->visits[++throttle->depth % DEPTH] = (struct visit){throttle->time, slot};
    else if (key < KEY_SAMPLE)
        note_needed(throttle);
}

static void decide(struct thread *thread, unsigned slot)
{
    struct tally *tally = &thread->throttle->tallies[slot];
    uint64_t key = __atomic_load_n(&thread->public.slots[slot], __ATOMIC_RELAXED);
    if (key > KEY_FORGOTTEN && (double)tally->ticks * clock_ns_per_tick() < (double)LONGEST_MEAN_NS * tally->calls &&
        silence(key))
        threads_announce_change();
}

static inline void note_return(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    if (!throttle->depth)
        return;
    struct visit visit = throttle->visits[throttle->depth-- % DEPTH];
    /* Once the ring has wrapped, the caller finds this entry again: let that count against no function. */
    throttle->visits[(throttle->depth + 1) % DEPTH].slot = JOURNAL_SLOTS;
    if (visit.slot == JOURNAL_SLOTS)
        return;
    struct tally *tally = &throttle->tallies[visit.slot];
    tally->ticks += throttle->time - visit.start;
    if (!tally->is_needed && ++tally->calls % CALLS_PER_DECISION == 0)
        decide(thread, visit.slot);
}

void throttle_study(struct thread *thread)
{
    struct throttle *throttle = thread->throttle;
    if (!throttle)
        return;
    struct journal_step step;
    struct journal_record record;
    const unsigned char *next = throttle->next, *end = thread->public.head.cursor;
    /* Quick records follow a call that has been studied, so no visit is open and they could change nothing. */
    if (thread->public.quick_cursor && thread->public.quick_cursor > next)
        next = thread->public.quick_cursor;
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
    memset(thread->throttle->tallies, 0, sizeof thread->throttle->tallies);
    for (size_t i = 0; i < DEPTH; i++)
        thread->throttle->visits[i].slot = JOURNAL_SLOTS;
}

void throttle_release(struct thread *thread)
{
    epk_release(thread->throttle, sizeof *thread->throttle);
}
