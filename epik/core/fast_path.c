/* The core's side of epik/adapter/fast_path.h: starts sequences of fast records, and lets the threads in a barrier
 * spill together. */
#include "epik/adapter/fast_path.h"

#include "epik/compiler/throttle.h"
#include "epik/core/events.h"
#include "epik/unwind/unwind.h"

_Atomic bool epk_fast_unwinds;

/* Counters put records of their own before an event, and a summary knows only the general forms. */
static bool allows_fast_path(void)
{
    return !epk_before_event && !epk_fold;
}

/* Counts the requests to spill together. */
static _Atomic unsigned spill_round;

static bool is_spill_due(struct epk_thread *thread)
{
    return private_part(thread)->spill_round != atomic_load_explicit(&spill_round, memory_order_relaxed);
}

/* A sequence's calls all lie in one function, so their frames are alike: a team's and its barrier's are filled in
 * now. */
static void start_sequence(struct epk_thread *thread)
{
    const struct epk_frame *around = thread->top;
    while (!around->function && around > private_part(thread)->frames)
        around--;
    bool is_throttled = !around->stack; /* it is to be closed as soon as nothing is open in it */
    if (is_throttled || thread->top + 2 > thread->last_frame || is_spill_due(thread))
        return;
    if (epk_fast_unwinds != unwind_at_calls)
        epk_fast_unwinds = unwind_at_calls;
    thread->top[1] = thread->top[2] = frame_of_call(thread->top);
    thread->fast_top = thread->top + 2;
    throttle_scan(private_part(thread));
    thread->fast_cursor = thread->head.cursor;
}

/* A stack that is new gets a record, which ends the sequence. */
bool epk_fast_enter_unwound(struct epk_thread *thread, uint64_t key, bool is_call, const void *site)
{
    if (!fast_is_in_sequence(thread, FAST_PATH_ROOM) || EPK_UNLIKELY(!private_part(thread)->unwinder))
        return false;
    fast_set_busy(thread, true);
    private_part(thread)->has_left_script = epk_script_line;
    unsigned stack = unwind_here(thread, site), slot;
    uint64_t ticks = epk_fast_now(), step = ticks - thread->time;
    bool fits = fast_may_enter(thread, key, is_call, step, &slot);
    if (fits) {
        fast_put(thread, journal_enter((uint32_t)step, stack), 4, ticks);
        fast_put(thread, journal_enter(0, slot), 4, ticks);
        thread->top += is_call;
    }
    fast_set_busy(thread, false);
    return fits;
}

void epk_begin_barrier(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    bool was_busy = epk_set_busy(thread, true);
    if (thread->head.cursor + FAST_PATH_ROOM >= thread->end)
        epk_make_room(thread, FAST_PATH_ROOM);
    epk_call_begin(thread, region, site);
    if (epk_recording && journal_is_nearly_full(private_part(thread)) && !is_spill_due(thread)) {
        spill_round++;
        threads_announce_change();
    }
    if (allows_fast_path())
        start_sequence(thread);
    epk_set_busy(thread, was_busy);
}

void epk_spill_together(struct epk_thread *thread)
{
    if (!is_spill_due(thread))
        return;
    bool was_busy = epk_set_busy(thread, true);
    private_part(thread)->spill_round = spill_round;
    journal_spill_early(private_part(thread));
    epk_set_busy(thread, was_busy);
}

static unsigned short_record_slot(struct epk_thread *thread, struct epk_short_record record, uint32_t region,
                                  const void *site)
{
    uint64_t key = key_of_short_record(record, region, site);
    unsigned slot;
    if (slot_find(thread, key, &slot))
        return slot;
    struct journal_frame address = site ? module_address((uintptr_t)site) : (struct journal_frame){0};
    slot = slot_claim(thread, key);
    EPK_RECORD(thread, JOURNAL_BIND_RECORD, slot, region, address.module, address.offset, record.type, record.field);
    return slot;
}

bool epk_record_short(struct epk_thread *thread, struct epk_short_record record, struct epk_region *region,
                      const void *site)
{
    if (!allows_fast_path())
        return false;
    epk_set_busy(thread, true);
    uint64_t ticks = epk_now();
    catch_up(thread, 0);
    if (!region && unwind_at_calls)
        epk_locate(thread, site, ticks);
    unsigned slot = short_record_slot(thread, record, region ? region_number(region) : 0, region ? site : NULL);
    if (region)
        open_frame(thread, frame_of_call(thread->top), slot, ticks);
    else
        write_enter(thread, slot, ticks);
    start_sequence(thread);
    epk_set_busy(thread, false);
    return true;
}
