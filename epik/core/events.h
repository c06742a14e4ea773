/* events.h - slots, open frames, and the enter and return records. The thread must be marked busy. */
#ifndef EPIK_CORE_EVENTS_H
#define EPIK_CORE_EVENTS_H
#include "epik/adapter/slots.h"
#include "epik/core/core.h"

#define BOTTOM_OF_STACK (1ULL << 62)

/* For a key that has none. The caller then records what it means. */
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

/* Comes first in any event: follows changes, and closes the frames that they or the stack pointer show as dead. */
static inline void catch_up(struct epk_thread *thread, uintptr_t stack)
{
    if (EPK_UNLIKELY(!__atomic_load_n(&thread->fast_end, __ATOMIC_RELAXED)))
        thread_follow_changes(thread);
    close_dead_frames(thread, stack);
}
#endif
