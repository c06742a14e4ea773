/* quick.h - inline forms of the adapters' calls, for constructs that take well under a microsecond themselves.
 *
 * Quick records come in runs, which any other record ends. The core starts a run after it has seen to all that these
 * functions leave out, such as throttling's study, and never while it unwinds or reads counters. Regions must be
 * named by their sites, as a script's line plays no part. The thread must not be busy. */
#ifndef EPIK_ADAPTER_FAST_PATH_H
#define EPIK_ADAPTER_FAST_PATH_H
#include "epik/adapter/slots.h"

/* Free in the buffer after a beginning. Its end may be recorded late, and a spill then would move the time on. */
enum { QUICK_ROOM = 256 };

/* A general record of one field, which recurs, so that a slot can stand for it. */
struct epk_note {
    uint32_t type, field;
};

/* One enter record for the note at the present time and, given a region, for the beginning of that call. Starts a
 * run. False, with nothing done, where none may start. */
EPK_EXPORT bool epk_note(struct epk_thread *thread, struct epk_note note, struct epk_region *region, const void *site);

/* A meeting is a call in which threads wait for each other. Spills at different times would each hold up all of
 * them, so a thread whose buffer is nearly full says so there, and all spill as they set out again. */
EPK_EXPORT void epk_begin_meeting(struct epk_thread *thread, struct epk_region *region, const void *site);
EPK_EXPORT void epk_spill_together(struct epk_thread *thread); /* if that is due */

/* Right only where the functions below succeed with it. */
EPK_INLINE uint64_t epk_quick_now(void)
{
    return arch_cycles();
}

/* Unlike epk_set_busy it does not load the flag. */
EPK_INLINE void quick_set_busy(struct epk_thread *thread, bool busy)
{
    if (busy)
        thread->busy_stack = arch_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

EPK_INLINE bool quick_is_running(const struct epk_thread *thread, size_t room)
{
    unsigned char *cursor = thread->head.cursor;
    return EPK_LIKELY(cursor == thread->quick_cursor) &&
           EPK_LIKELY((uintptr_t)cursor + room < (uintptr_t)__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED));
}

EPK_INLINE void quick_put(struct epk_thread *thread, uint32_t bytes, size_t size, uint64_t ticks)
{
    unsigned char *cursor = thread->head.cursor;
    thread->time = ticks;
    thread->quick_cursor = cursor + size;
    memcpy(cursor, &bytes, size);
    epk_commit(thread, cursor + size);
}

EPK_INLINE bool quick_enter(struct epk_thread *thread, uint64_t key, bool is_call)
{
    uint64_t ticks = epk_quick_now();
    quick_set_busy(thread, true);
    struct epk_frame *top = thread->top;
    uint64_t step = ticks - thread->time;
    unsigned slot;
    bool fits = quick_is_running(thread, QUICK_ROOM) && (!is_call || EPK_LIKELY(top < thread->quick_top)) &&
                EPK_LIKELY(slot_find(thread, key, &slot)) && EPK_LIKELY(step <= JOURNAL_ENTER_TICKS);
    if (fits) {
        quick_put(thread, journal_enter((uint32_t)step, slot), 4, ticks);
        if (is_call)
            thread->top = top + 1;
    }
    quick_set_busy(thread, false);
    return fits;
}

EPK_INLINE uint32_t quick_number(const struct epk_region *region)
{
    return atomic_load_explicit(&region->number, memory_order_relaxed);
}

/* As epk_begin_meeting. False if nothing was done. */
EPK_INLINE bool epk_quick_begin(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    return quick_enter(thread, key_of_site(KEY_CALL, quick_number(region), site), true);
}

/* Ends a meeting in any case: outside a run through the core, and then with a spill if one is due. */
EPK_INLINE void epk_quick_end(struct epk_thread *thread)
{
    quick_set_busy(thread, true);
    uint64_t ticks = epk_quick_now(), step = ticks - thread->time;
    bool fits = quick_is_running(thread, 0) && EPK_LIKELY(step <= JOURNAL_RETURN_TICKS);
    if (fits) {
        thread->top--;
        quick_put(thread, journal_return((uint32_t)step), 2, ticks);
    }
    quick_set_busy(thread, false);
    if (fits)
        return;
    epk_call_end(thread);
    epk_spill_together(thread);
}

/* Ends such a call and the one around it. A record of `type`, without fields, stands for the second return.
 * False if nothing was done, as in a summary. */
EPK_INLINE bool epk_quick_end_two(struct epk_thread *thread, uint64_t ticks, unsigned type)
{
    quick_set_busy(thread, true);
    uint64_t step = ticks - thread->time;
    bool fits = quick_is_running(thread, 0) && EPK_LIKELY(step <= JOURNAL_RETURN_TICKS) &&
                EPK_LIKELY(!thread->top[-1].function);
    if (fits) {
        thread->top -= 2;
        quick_put(thread, (uint32_t)journal_bare(type) << 16 | journal_return((uint32_t)step), 4, ticks);
    }
    quick_set_busy(thread, false);
    return fits;
}

EPK_INLINE uint64_t key_of_note(struct epk_note note, uint32_t region, const void *site)
{
    return key_of_site(KEY_REGION, (uint64_t)note.field << 32 | note.type << 24 | region, site);
}

/* As epk_note. False if nothing was done. */
EPK_INLINE bool epk_quick_note(struct epk_thread *thread, struct epk_note note, struct epk_region *region,
                               const void *site)
{
    return quick_enter(thread, key_of_note(note, region ? quick_number(region) : 0, site), region);
}
#endif
