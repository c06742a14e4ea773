/* events.h - the enter and return records, with the slots that they name and the thread's shadow stack of open
 * frames. Times are delta-encoded. The thread must be marked busy. */
#ifndef EPIK_CORE_EVENTS_H
#define EPIK_CORE_EVENTS_H
#include "epik/adapter/slots.h"
#include "epik/core/core.h"

#define BOTTOM_OF_STACK (1ULL << 62)

/* Gives a slot to a key that has none, and empties the table first if it is too full. The caller then records what
 * the slot means. */
unsigned slot_claim(struct epk_thread *thread, uint64_t key);

uint32_t region_number(struct epk_region *region); /* defines it on its first use */

static inline struct epk_frame frame_of_call(const struct epk_frame *around)
{
    return (struct epk_frame){.stack = around->stack - (around->function != 0)};
}

/* These write the record even while the thread is paused. */
void write_enter(struct epk_thread *thread, unsigned slot, uint64_t ticks);
void open_frame(struct epk_thread *thread, struct epk_frame frame, unsigned slot, uint64_t ticks);
void close_frame(struct epk_thread *thread, uint64_t ticks);

/* Closes the frames at or below a stack pointer. When they ended is unknown, so they get the thread's time. */
static inline void close_dead_frames(struct epk_thread *thread, uintptr_t stack)
{
    while (EPK_UNLIKELY(thread->top->stack <= stack))
        close_frame(thread, thread->time);
}

/* Comes first in any event: applies the process's changes, and closes the frames that they or the stack pointer show
 * as dead. */
static inline void catch_up(struct epk_thread *thread, uintptr_t stack)
{
    if (EPK_UNLIKELY(!__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED)))
        thread_apply_changes(thread);
    close_dead_frames(thread, stack);
}
#endif
