/* fast_path.h - the fast path: inline forms of the adapters' calls, for constructs that take well under a
 * microsecond themselves, such as OpenMP's barriers.
 *
 * Each appends two or four bytes after a few checks, and leaves all other cases to the core. The checks are few
 * because fast records come in sequences, which any other record ends. The core starts a sequence once it has done
 * all that these functions leave out, such as throttling's scan, and never while it reads counters.
 * Regions must be named by their sites, as a script's line is ignored. The thread must not be busy. */
#ifndef EPIK_ADAPTER_FAST_PATH_H
#define EPIK_ADAPTER_FAST_PATH_H
#include "epik/adapter/slots.h"

/* The bytes that stay free after a call begins. Its end may be recorded late, and a spill then would move the time
 * on. */
enum { FAST_PATH_ROOM = 256 };

/* A general record with one field, which recurs so often that it is bound to a slot and written as an enter record. */
struct epk_short_record {
    uint32_t type, field;
};

/* Writes one enter record that stands for `record` at the present time and, given a region, for the beginning of
 * that call. That begins on the present call path; a record without a call finds its own from `site`. Starts a
 * sequence. False, with nothing done, where none may start. */
EPK_EXPORT bool epk_record_short(struct epk_thread *thread, struct epk_short_record record, struct epk_region *region,
                                 const void *site);

/* Begins a barrier: any call in which threads wait for each other. Spills at different times would each hold up all
 * of them, so a thread whose buffer is nearly full announces that here, and all spill as they leave. */
EPK_EXPORT void epk_begin_barrier(struct epk_thread *thread, struct epk_region *region, const void *site);
EPK_EXPORT void epk_spill_together(struct epk_thread *thread); /* if that is due */

/* Counts a visit of a call on its call path, and one of `inner` within it, unless that is NULL. Mostly it neither reads
 * the clock nor adds a record. Their time is their caller's. */
EPK_EXPORT void epk_fast_count(struct epk_thread *thread, struct epk_region *region, struct epk_region *inner,
                               const void *site);

/* Whether call paths come from the stack. Then fast_enter has this form, which records the path first. */
EPK_EXPORT extern _Atomic bool epk_fast_unwinds;
EPK_EXPORT bool epk_fast_enter_unwound(struct epk_thread *thread, uint64_t key, bool is_call, const void *site);

/* The time, for the functions below. It is valid only if they succeed with it. */
EPK_INLINE uint64_t epk_fast_now(void)
{
    return arch_cycles();
}

/* Unlike epk_set_busy it does not load the flag. */
EPK_INLINE void fast_set_busy(struct epk_thread *thread, bool busy)
{
    if (busy)
        thread->busy_stack = arch_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

EPK_INLINE bool fast_is_in_sequence(const struct epk_thread *thread, size_t room)
{
    unsigned char *cursor = thread->head.cursor;
    return EPK_LIKELY(cursor == thread->fast_cursor) &&
           EPK_LIKELY((uintptr_t)cursor + room < (uintptr_t)__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED));
}

EPK_INLINE void fast_put(struct epk_thread *thread, uint32_t bytes, size_t size, uint64_t ticks)
{
    unsigned char *cursor = thread->head.cursor;
    thread->time = ticks;
    thread->fast_cursor = cursor + size;
    memcpy(cursor, &bytes, size);
    epk_commit(thread, cursor + size);
}

EPK_INLINE bool fast_may_enter(const struct epk_thread *thread, uint64_t key, bool is_call, uint64_t step,
                               unsigned *slot)
{
    return fast_is_in_sequence(thread, FAST_PATH_ROOM) && (!is_call || EPK_LIKELY(thread->top < thread->fast_top)) &&
           EPK_LIKELY(slot_find(thread, key, slot)) && EPK_LIKELY(step <= epk_longest_step(JOURNAL_ENTER_TICKS));
}

/* Without a site, it stays on the present call path. */
EPK_INLINE bool fast_enter(struct epk_thread *thread, uint64_t key, bool is_call, const void *site)
{
    if (site && atomic_load_explicit(&epk_fast_unwinds, memory_order_relaxed))
        return epk_fast_enter_unwound(thread, key, is_call, site);
    uint64_t ticks = epk_fast_now();
    fast_set_busy(thread, true);
    struct epk_frame *top = thread->top;
    uint64_t step = ticks - thread->time;
    unsigned slot;
    bool fits = fast_may_enter(thread, key, is_call, step, &slot);
    if (fits) {
        fast_put(thread, journal_enter((uint32_t)step, slot), 4, ticks);
        if (is_call)
            thread->top = top + 1;
    }
    fast_set_busy(thread, false);
    return fits;
}

EPK_INLINE uint32_t fast_region_number(const struct epk_region *region)
{
    return atomic_load_explicit(&region->number, memory_order_relaxed);
}

/* As epk_begin_barrier. False if nothing was done. */
EPK_INLINE bool epk_fast_begin_barrier(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    return fast_enter(thread, key_of_site(KEY_CALL, fast_region_number(region), site), true, site);
}

/* Ends a barrier in any case: outside a sequence through the core, and then with a spill if one is due. */
EPK_INLINE void epk_fast_end_barrier(struct epk_thread *thread)
{
    fast_set_busy(thread, true);
    uint64_t ticks = epk_fast_now(), step = ticks - thread->time;
    bool fits = fast_is_in_sequence(thread, 0) && EPK_LIKELY(step <= epk_longest_step(JOURNAL_RETURN_TICKS));
    if (fits) {
        thread->top--;
        fast_put(thread, journal_return((uint32_t)step), 2, ticks);
    }
    fast_set_busy(thread, false);
    if (fits)
        return;
    epk_call_end(thread);
    epk_spill_together(thread);
}

/* Ends a barrier and the call around it. A record of `type`, without fields, stands for the second return. False if
 * nothing was done, as in a summary. */
EPK_INLINE bool epk_fast_end_barrier_and_call(struct epk_thread *thread, uint64_t ticks, unsigned type)
{
    fast_set_busy(thread, true);
    uint64_t step = ticks - thread->time;
    bool fits = fast_is_in_sequence(thread, 0) && EPK_LIKELY(step <= epk_longest_step(JOURNAL_RETURN_TICKS)) &&
                EPK_LIKELY(!thread->top[-1].function);
    if (fits) {
        thread->top -= 2;
        fast_put(thread, (uint32_t)journal_bare(type) << 16 | journal_return((uint32_t)step), 4, ticks);
    }
    fast_set_busy(thread, false);
    return fits;
}

EPK_INLINE uint64_t key_of_short_record(struct epk_short_record record, uint32_t region, const void *site)
{
    return key_of_site(KEY_REGION, (uint64_t)record.field << 32 | record.type << 24 | region, site);
}

/* As epk_record_short. False if nothing was done. */
EPK_INLINE bool epk_fast_record_short(struct epk_thread *thread, struct epk_short_record record,
                                      struct epk_region *region, const void *site)
{
    return region ? fast_enter(thread, key_of_short_record(record, fast_region_number(region), site), true, NULL)
                  : fast_enter(thread, key_of_short_record(record, 0, NULL), false, site);
}
#endif
