#include "epik/core/events.h"

#include "epik/compiler/throttle.h"
#include "epik/core/short_calls.h"
#include "epik/unwind/blocking.h"
#include "epik/unwind/unwind.h"

#include <sys/mman.h>

void (*epk_before_event)(struct epk_thread *thread);

unsigned slot_claim(struct epk_thread *thread, uint64_t key)
{
    struct thread *own = private_part(thread);
    if (++own->slots_used > JOURNAL_SLOTS * 3 / 4) {
        throttle_scan(own); /* while the slots still mean what the buffer says */
        throttle_forget_slots(own);
        unwind_forget_slots(own);
        for (unsigned slot = 0; slot < JOURNAL_SLOTS; slot++)
            __atomic_store_n(&thread->slots[slot], KEY_FREE, __ATOMIC_RELAXED);
        own->slots_used = 1;
    }
    unsigned slot;
    slot_find(thread, key, &slot);
    own->latest_slot = slot;
    atomic_signal_fence(memory_order_seq_cst);
    __atomic_store_n(&thread->slots[slot], key, __ATOMIC_RELAXED);
    atomic_store_explicit(&own->has_new_keys, true, memory_order_release);
    own->is_throttled[slot] = false;
    return slot;
}

static inline bool has_room(struct epk_thread *thread)
{
    return EPK_LIKELY(thread->head.cursor < thread->end) || epk_make_room(thread, 0);
}

static void __attribute__((noinline)) write_advance(struct epk_thread *thread, uint64_t ticks)
{
    blocking_check_gap(thread, ticks);
    epk_commit(thread, journal_put_fields(thread->head.cursor, JOURNAL_ADVANCE, EPK_FIELDS(ticks), false));
    if (EPK_UNLIKELY(thread->time + ticks > __atomic_load_n(&clock_next_sample, __ATOMIC_RELAXED)) && epk_recording)
        clock_sample();
}

/* Moves the time on. Returns the ticks that the next record must carry, at most `most`. */
static inline uint32_t step_to(struct epk_thread *thread, uint64_t ticks, uint32_t most)
{
    uint64_t step = ticks > thread->time ? ticks - thread->time : 0;
    bool is_long = step > epk_longest_step(most);
    if (EPK_UNLIKELY(is_long))
        write_advance(thread, step);
    thread->time += step;
    return is_long ? 0 : (uint32_t)step;
}

void epk_advance(struct epk_thread *thread, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    if (has_room(thread))
        step_to(thread, ticks, 0);
    epk_set_busy(thread, was_busy);
}

static inline bool ready_for_event(struct epk_thread *thread)
{
    if (EPK_UNLIKELY(epk_before_event) && has_room(thread))
        epk_before_event(thread);
    return has_room(thread);
}

static inline void put_enter(struct epk_thread *thread, unsigned slot, uint64_t ticks)
{
    uint32_t record = journal_enter(step_to(thread, ticks, JOURNAL_ENTER_TICKS), slot);
    epk_commit(thread, mempcpy(thread->head.cursor, &record, sizeof record));
}

void write_enter(struct epk_thread *thread, unsigned slot, uint64_t ticks)
{
    if (has_room(thread))
        put_enter(thread, slot, ticks);
}

static bool __attribute__((noinline)) grow_frames(struct epk_thread *thread)
{
    KEEP_ERRNO;
    struct thread *own = private_part(thread);
    size_t count = (size_t)(thread->last_frame + 1 - own->frames), size = count * sizeof *own->frames;
    jump_guard_begin();
    struct epk_frame *frames = mremap(own->frames, size, 2 * size, MREMAP_MAYMOVE);
    if (frames == MAP_FAILED) {
        process_stop(ENOMEM);
    } else {
        own->frames = frames;
        thread->top = frames + count - 1;
        thread->last_frame = frames + 2 * count - 1;
    }
    jump_guard_end();
    return frames != MAP_FAILED;
}

inline __attribute__((always_inline)) void open_frame(struct epk_thread *thread, struct epk_frame frame, unsigned slot,
                                                      uint64_t ticks)
{
    if (EPK_UNLIKELY(thread->top == thread->last_frame) && !grow_frames(thread))
        return;
    *++thread->top = frame;
    if (ready_for_event(thread))
        put_enter(thread, slot, ticks);
}

inline __attribute__((always_inline)) void close_frame(struct epk_thread *thread, uint64_t ticks)
{
    thread->top--;
    if (!ready_for_event(thread))
        return;
    uint16_t record = journal_return(step_to(thread, ticks, JOURNAL_RETURN_TICKS));
    epk_commit(thread, mempcpy(thread->head.cursor, &record, sizeof record));
}

static uint32_t __attribute__((noinline)) define_region(struct epk_region *region)
{
    char text[8192];
    size_t name = strnlen(region->name, sizeof text / 2 - 1);
    size_t file = region->file ? strnlen(region->file, sizeof text / 2) : 0;
    *(char *)mempcpy(text, region->name, name) = '\0';
    memcpy(text + name + 1, region->file ? region->file : "", file);
    /* Defined before it is published, so that a killed process leaves no event without its definition. */
    uint32_t number = ++rank_page->state.regions, earlier = 0;
    epk_define(JOURNAL_REGION,
               EPK_FIELDS(number, region->paradigm, region->role, region->flags, region->line, region->last_line), text,
               name + 1 + file);
    return atomic_compare_exchange_strong(&region->number, &earlier, number) ? number : earlier;
}

uint32_t region_number(struct epk_region *region)
{
    uint32_t number = atomic_load_explicit(&region->number, memory_order_acquire);
    return EPK_LIKELY(number) ? number : define_region(region);
}

uint32_t epk_region_number(struct epk_region *region)
{
    return region_number(region);
}

static unsigned __attribute__((noinline))
bind_region(struct epk_thread *thread, enum journal_type type, uint64_t key, uint32_t number, const void *site)
{
    struct journal_frame address = site ? module_address((uintptr_t)site) : (struct journal_frame){0};
    unsigned slot = slot_claim(thread, key);
    EPK_RECORD(thread, type, slot, number, address.module, address.offset);
    return slot;
}

static bool __attribute__((noinline)) find_script_slot(struct epk_thread *thread, uint32_t number, unsigned *slot)
{
    struct epk_region *line = epk_script_line(true);
    if (!line || thread->top->function)
        return false;
    uint32_t place = region_number(line);
    uint64_t key = key_of_hash(KEY_CALL, hash_add(hash_add(0, number), place));
    if (!slot_find(thread, key, slot))
        EPK_RECORD(thread, JOURNAL_BIND_CALL, *slot = slot_claim(thread, key), number, JOURNAL_SCRIPT_MODULE, place);
    return true;
}

static inline unsigned region_slot(struct epk_thread *thread, enum journal_type type, struct epk_region *region,
                                   const void *site)
{
    uint32_t number = region_number(region);
    unsigned slot;
    if (EPK_UNLIKELY(epk_script_line) && site && !(region->flags & JOURNAL_NAMED_BY_SITE) &&
        type == JOURNAL_BIND_CALL && find_script_slot(thread, number, &slot))
        return slot;
    uint64_t key = key_of_site(type == JOURNAL_BIND_CALL ? KEY_CALL : KEY_REGION, number, site);
    return EPK_LIKELY(slot_find(thread, key, &slot)) ? slot : bind_region(thread, type, key, number, site);
}

unsigned epk_call_slot(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    bool was_busy = epk_set_busy(thread, true);
    unsigned slot = region_slot(thread, JOURNAL_BIND_CALL, region, site);
    epk_set_busy(thread, was_busy);
    return slot;
}

/* The slot of the thread's stack, if that is to be recorded. */
EPK_INLINE unsigned find_stack(struct epk_thread *thread, const void *site)
{
    struct thread *own = private_part(thread);
    catch_up(thread, 0);
    /* A script's own calls have no site, and come after the compiled functions of the last stack have returned. */
    if (!(site || EPK_UNLIKELY(own->has_left_script)) ||
        !atomic_load_explicit(&unwind_at_calls, memory_order_relaxed) || EPK_UNLIKELY(!own->unwinder))
        return NO_SLOT;
    own->has_left_script = EPK_UNLIKELY(epk_script_line) && site;
    return unwind_here(thread, site);
}

EPK_INLINE void enter_stack(struct epk_thread *thread, unsigned stack, uint64_t ticks)
{
    private_part(thread)->enters_of_call = stack == NO_SLOT ? 1 : 2;
    if (stack != NO_SLOT && has_room(thread))
        put_enter(thread, stack, ticks);
}

EPK_INLINE void locate(struct epk_thread *thread, const void *site, uint64_t ticks)
{
    enter_stack(thread, find_stack(thread, site), ticks);
}

void epk_locate(struct epk_thread *thread, const void *site, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    locate(thread, site, ticks);
    epk_advance(thread, ticks);
    epk_set_busy(thread, was_busy);
}

void epk_call_begin_at(struct epk_thread *thread, struct epk_region *region, const void *site, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    locate(thread, site, ticks);
    unsigned slot = region_slot(thread, JOURNAL_BIND_CALL, region, site);
    open_frame(thread, frame_of_call(thread->top), slot, ticks);
    epk_set_busy(thread, was_busy);
}

enum beginning { NOT_YET, ENTERED, COUNTED };

/* The clock is read last, so that finding the call path does not count as the call's time. */
static enum beginning __attribute__((noinline))
begin_slowly(struct epk_thread *thread, struct epk_region *region, const void *site, bool is_query)
{
    unsigned stack = find_stack(thread, site), slots_used = private_part(thread)->slots_used;
    unsigned slot = region_slot(thread, JOURNAL_BIND_CALL, region, site);
    if (EPK_UNLIKELY(private_part(thread)->slots_used < slots_used)) /* the table was full, and is empty now */
        stack = find_stack(thread, site);
    if (is_query && short_calls_count(thread, stack, slot))
        return COUNTED;
    uint64_t ticks = epk_now();
    enter_stack(thread, stack, ticks);
    open_frame(thread, frame_of_call(thread->top), slot, ticks);
    return ENTERED;
}

static void __attribute__((noinline))
begin_in_stack(struct epk_thread *thread, unsigned stack, unsigned slot, uint64_t ticks)
{
    enter_stack(thread, stack, ticks);
    open_frame(thread, frame_of_call(thread->top), slot, ticks);
}

/* False if that has emptied the table of slots. */
static bool __attribute__((noinline))
learn_call(struct epk_thread *thread, struct known_stack *known, struct epk_region *region, const void *site)
{
    unsigned slots_used = private_part(thread)->slots_used;
    known->call_slot = (uint16_t)region_slot(thread, JOURNAL_BIND_CALL, region, site);
    return private_part(thread)->slots_used >= slots_used;
}

/* The usual call of a program that was not rebuilt: both its enters come from one search, and go in with one store. */
READS_STACK enum beginning begin_unwound(struct epk_thread *thread, struct epk_region *region, const void *site,
                                         bool is_query)
{
    if (!site || !private_part(thread)->known_stacks || EPK_UNLIKELY(epk_script_line) ||
        !atomic_load_explicit(&unwind_at_calls, memory_order_relaxed) ||
        EPK_UNLIKELY(!__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED) || !thread->top->stack))
        return NOT_YET;
    struct known_stack *known = unwind_inline(thread, site, region);
    if (EPK_UNLIKELY(known->call_slot == NO_SLOT) && !learn_call(thread, known, region, site))
        return NOT_YET;
    if (is_query && short_calls_count(thread, known->slot, known->call_slot))
        return COUNTED;
    uint64_t ticks = arch_cycles(), step = ticks - thread->time;
    unsigned char *cursor = thread->head.cursor;
    struct epk_frame *top = thread->top;
    if (EPK_UNLIKELY(step > epk_longest_step(JOURNAL_ENTER_TICKS) || cursor >= thread->end ||
                     top == thread->last_frame)) {
        begin_in_stack(thread, known->slot, known->call_slot, ticks);
        return ENTERED;
    }
    uint64_t enters = (uint64_t)journal_enter(0, known->call_slot) << 32 | journal_enter((uint32_t)step, known->slot);
    top[1] = frame_of_call(top);
    thread->top = top + 1;
    thread->time = ticks;
    private_part(thread)->enters_of_call = 2;
    memcpy(cursor, &enters, sizeof enters);
    epk_commit(thread, cursor + sizeof enters);
    return ENTERED;
}

READS_STACK bool begin_call(struct epk_thread *thread, struct epk_region *region, const void *site, bool is_query)
{
    bool was_busy = epk_set_busy(thread, true);
    enum beginning beginning = begin_unwound(thread, region, site, is_query);
    if (beginning == NOT_YET)
        beginning = begin_slowly(thread, region, site, is_query);
    epk_set_busy(thread, was_busy);
    return beginning == ENTERED;
}

__attribute__((no_sanitize("address", "thread"))) void epk_call_begin(struct epk_thread *thread,
                                                                      struct epk_region *region, const void *site)
{
    begin_call(thread, region, site, false);
}

__attribute__((no_sanitize("address", "thread"))) bool epk_query_begin(struct epk_thread *thread,
                                                                       struct epk_region *region, const void *site)
{
    return begin_call(thread, region, site, true);
}

void epk_call_end_at(struct epk_thread *thread, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    if (EPK_UNLIKELY(!__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED)))
        thread_apply_changes(thread);
    while (EPK_UNLIKELY(thread->top->function))
        close_frame(thread, thread->time);
    if (EPK_LIKELY(thread->top != private_part(thread)->frames))
        close_frame(thread, ticks);
    epk_set_busy(thread, was_busy);
}

void epk_call_end(struct epk_thread *thread)
{
    epk_call_end_at(thread, epk_now());
}

void epk_region_begin(struct epk_thread *thread, struct epk_region *region, const void *site, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    locate(thread, site, ticks);
    unsigned slot = region_slot(thread, JOURNAL_BIND_REGION, region, site);
    if (ready_for_event(thread))
        put_enter(thread, slot, ticks);
    epk_set_busy(thread, was_busy);
}

void epk_region_end(struct epk_thread *thread, struct epk_region *region, uint64_t ticks)
{
    bool was_busy = epk_set_busy(thread, true);
    locate(thread, NULL, ticks);
    uint32_t number = region_number(region); /* another region of the same description may have begun it */
    if (ready_for_event(thread)) {
        step_to(thread, ticks, 0);
        epk_commit(thread, journal_put_fields(thread->head.cursor, JOURNAL_REGION_END, EPK_FIELDS(number), false));
    }
    epk_set_busy(thread, was_busy);
}
