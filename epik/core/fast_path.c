/* The core's side of epik/adapter/fast_path.h: starts sequences of fast records, lets the threads in a barrier spill
 * together, and counts visits in place. */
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
__attribute__((no_sanitize("address", "thread"))) bool epk_fast_enter_unwound(struct epk_thread *thread, uint64_t key,
                                                                              bool is_call, const void *site)
{
    if (!fast_is_in_sequence(thread, FAST_PATH_ROOM) || EPK_UNLIKELY(!private_part(thread)->known_stacks))
        return false;
    fast_set_busy(thread, true);
    private_part(thread)->has_left_script = epk_script_line;
    unsigned stack = unwind_inline(thread, site, NULL)->slot, slot;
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

enum { TALLY_BITS = 7, TALLIES = 1 << TALLY_BITS };

/* The calls that the thread has counted since its latest other record. Each is in the journal once, behind a
 * JOURNAL_VISITS that grows in place. */
static EPK_THREAD_LOCAL struct counted_calls {
    unsigned char *cursor; /* the journal's, after the latest of them */
    uint64_t spills, run;
    unsigned count;
    struct counted_call {
        uint64_t key, run;        /* free if that is an earlier one */
        unsigned char *visits[2]; /* the call's, and the inner one's or NULL */
    } items[TALLIES];             /* open addressing */
} * tallies;

/* The top bits of a number in LEB128 that always takes four bytes. A carry passes through them. */
#define PADDING UINT32_C(0x808080)

/* False if the number is nearly full. */
static inline bool add_visit(unsigned char *visits)
{
    uint32_t word;
    memcpy(&word, visits, sizeof word);
    word = (word + 1) | PADDING;
    memcpy(visits, &word, sizeof word);
    return word >> 24 != 0x7f;
}

static unsigned char *begin_tally(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    unsigned slot = epk_call_slot(thread, region, site);
    if (thread->head.cursor + FAST_PATH_ROOM >= thread->end)
        epk_make_room(thread, FAST_PATH_ROOM);
    unsigned char *visits = NULL;
    if (thread->head.cursor < thread->end) {
        visits = journal_put_fields(thread->head.cursor, JOURNAL_VISITS, EPK_FIELDS(0), false) - 1;
        epk_commit(thread, mempcpy(visits, &(uint32_t){PADDING + 1}, sizeof(uint32_t)));
    }
    open_frame(thread, frame_of_call(thread->top), slot, thread->time);
    return visits;
}

static void __attribute__((noinline)) write_tally(struct epk_thread *thread, struct counted_call *tally, unsigned stack,
                                                  struct epk_region *const regions[2], const void *site)
{
    unsigned slots_used = private_part(thread)->slots_used;
    ptrdiff_t depth = thread->top - private_part(thread)->frames;
    uint64_t spills = thread->spills;
    if (stack != NO_SLOT)
        write_enter(thread, stack, epk_now());
    else
        epk_advance(thread, epk_now());
    for (size_t i = 0; i < 2; i++)
        tally->visits[i] = regions[i] ? begin_tally(thread, regions[i], site) : NULL;
    while (thread->top - private_part(thread)->frames > depth)
        close_frame(thread, thread->time);
    bool goes_on = tally->visits[0] && thread->spills == spills && private_part(thread)->slots_used >= slots_used &&
                   ++tallies->count < TALLIES / 2;
    tallies->cursor = goes_on ? thread->head.cursor : NULL;
    tallies->spills = spills;
}

static void release_tallies(struct epk_thread *thread)
{
    (void)thread;
    epk_release(tallies, sizeof *tallies);
    tallies = NULL;
}

static void __attribute__((constructor)) register_tallies(void)
{
    static struct epk_adapter adapter = {.thread_end = release_tallies, .runs_in_workers = true};
    epk_register(&adapter);
}

__attribute__((no_sanitize("address", "thread"))) void
epk_fast_count(struct epk_thread *thread, struct epk_region *region, struct epk_region *inner, const void *site)
{
    if (EPK_UNLIKELY(!tallies) && !(tallies = epk_allocate(sizeof *tallies)))
        return;
    struct thread *own = private_part(thread);
    struct counted_calls *all = tallies;
    fast_set_busy(thread, true);
    catch_up(thread, 0);
    unsigned stack = NO_SLOT;
    if (site && atomic_load_explicit(&unwind_at_calls, memory_order_relaxed) && EPK_LIKELY(own->known_stacks)) {
        own->has_left_script = epk_script_line;
        stack = unwind_inline(thread, site, NULL)->slot;
    }
    if (EPK_UNLIKELY(thread->head.cursor != all->cursor || thread->spills != all->spills)) {
        all->run++;
        all->count = 0;
    }
    uint64_t key =
        (((uintptr_t)region + ((uint64_t)stack << 48)) * SLOT_MULTIPLIER + (uintptr_t)site) * SLOT_MULTIPLIER;
    size_t index = key >> (64 - TALLY_BITS);
    while (EPK_UNLIKELY(all->items[index].key != key) && all->items[index].run == all->run)
        index = (index + 1) % TALLIES;
    struct counted_call *tally = &all->items[index];
    if (EPK_UNLIKELY(tally->run != all->run)) {
        *tally = (struct counted_call){.key = key, .run = all->run};
        write_tally(thread, tally, stack, (struct epk_region *[]){region, inner}, site);
    } else {
        if (tally->visits[1])
            add_visit(tally->visits[1]);
        if (EPK_UNLIKELY(!add_visit(tally->visits[0])))
            all->cursor = NULL;
    }
    fast_set_busy(thread, false);
}
