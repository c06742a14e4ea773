#include "epik/compiler/jump.h"

#include "epik/core/events.h"
#include "epik/unwind/crash.h"
#include "epik/unwind/unwind.h"

/* Whether going on at `target` leaves a frame of the thread's own stack. A jump within a signal stack does not. */
static bool leaves(uintptr_t frame, uintptr_t target)
{
    KEEP_ERRNO;
    stack_t present;
    /* A sample runs on the sampler's stack, whose addresses say nothing about the thread's own. */
    bool is_in_sample = epk_self && epk_self->head.buffer && private_part(epk_self)->is_in_sample;
    return (target > frame || is_in_sample) &&
           !(sampler_change_stack(NULL, &present) == 0 && present.ss_flags & SS_ONSTACK &&
             target - (uintptr_t)present.ss_sp < present.ss_size);
}

/* A signal handler has jumped out of the recorder. The time, the frame, the slot and the record of its last event
 * may each be updated or not, so one record states the present depth and time. */
static void resume(struct epk_thread *thread, uintptr_t target)
{
    struct thread *own = private_part(thread);
    thread_forget_slot(own, own->latest_slot);
    thread->fast_cursor = NULL;
    while (thread->top->stack < target)
        thread->top--;
    if (thread->head.cursor < thread->end || epk_make_room(thread, 0)) {
        thread->time = epk_now();
        EPK_RECORD(thread, JOURNAL_RESUME, (uint64_t)(thread->top - own->frames), thread->time);
    }
}

bool jump_leaves_guarded_section(uintptr_t target)
{
    return jump_guard_stack() && leaves(jump_guard_stack(), target);
}

void epk_stack_cut(uintptr_t stack)
{
    struct epk_thread *thread = epk_self;
    if (!epk_returns_on || !thread || !thread->head.buffer || stack >= BOTTOM_OF_STACK || jump_guard_stack())
        return;
    if (thread->busy && !leaves(thread->busy_stack, stack))
        return;
    if (thread->busy)
        resume(thread, stack);
    private_part(thread)->is_in_sample = false;
    thread->blocking_since = 0;
    crash_survived(thread);
    epk_set_busy(thread, true);
    catch_up(thread, 0);
    uint64_t now = epk_now();
    bool has_closed_call = false;
    for (; thread->top->stack < stack; close_frame(thread, now))
        has_closed_call |= !thread->top->function;
    if (thread->library_depth && leaves(thread->library_stack, stack)) {
        thread->library_depth = 0;
        if (thread->library_has_frame && !has_closed_call && !thread->top->function &&
            thread->top != private_part(thread)->frames)
            close_frame(thread, now);
    }
    epk_set_busy(thread, false);
}
