#include "epik/compiler/hooks.h"

#include "epik/compiler/throttle.h"
#include "epik/core/events.h"
#include "epik/unwind/unwind.h"

#include <signal.h>

static struct epk_thread *begin_event(void)
{
    struct epk_thread *thread = epk_thread();
    if (thread)
        epk_set_busy(thread, true);
    return thread;
}

static unsigned __attribute__((noinline)) bind_function(struct epk_thread *thread, uintptr_t key)
{
    struct journal_frame address = module_address(key);
    unsigned slot = slot_claim(thread, key);
    private_part(thread)->is_throttled[slot] = throttle_register(private_part(thread), key);
    EPK_RECORD(thread, JOURNAL_BIND_FUNCTION, slot, address.module, address.offset);
    return slot;
}

/* A handler on a signal stack of its own has a stack pointer that says nothing about the open frames. */
static bool is_on_signal_stack(const struct epk_thread *thread, uintptr_t stack)
{
    KEEP_ERRNO;
    stack_t current;
    return thread->top->stack < stack && sampler_change_stack(NULL, &current) == 0 && (current.ss_flags & SS_ONSTACK);
}

/* Frames at or below the stack pointer `dead` have ended without a return hook. */
static inline void enter_function(uintptr_t key, uintptr_t stack, uintptr_t dead)
{
    struct epk_thread *thread = begin_event();
    if (!thread)
        return;
    if (EPK_LIKELY(thread->top->stack >= stack) || !is_on_signal_stack(thread, stack)) {
        catch_up(thread, dead);
        unsigned slot;
        if (EPK_UNLIKELY(!slot_find(thread, key, &slot)))
            slot = bind_function(thread, key);
        if (!private_part(thread)->is_throttled[slot])
            open_frame(thread, (struct epk_frame){stack, key}, slot, epk_now());
    }
    epk_set_busy(thread, false);
}

void hook_enter_slowly(uintptr_t site, uintptr_t stack)
{
    enter_function(site, stack, stack);
}

void hook_return_slowly(uintptr_t site, uintptr_t stack)
{
    struct epk_thread *thread = epk_self ? begin_event() : NULL;
    if (!thread)
        return;
    unsigned slot;
    if (!is_on_signal_stack(thread, stack)) {
        catch_up(thread, stack - 1);
        if (thread->top->stack == stack)
            close_frame(thread, epk_now());
        else if (!slot_find(thread, site, &slot) && !throttle_patch_out_return(site))
            slot_claim(thread, site); /* such as a thunk's return: the assembler hook ignores it from now on */
    }
    epk_set_busy(thread, false);
}

/* An inlined function shares its caller's stack pointer, so only lower frames are dead. */
void epk_function_enter(const void *function, uintptr_t stack)
{
    if (atomic_load_explicit(&epk_enters_on, memory_order_relaxed))
        enter_function((uintptr_t)function, stack, stack - 1);
}

/* The compiler may make this a tail call, so the frame is found by its function and not by the stack pointer. */
void epk_function_exit(const void *function)
{
    struct epk_thread *thread = atomic_load_explicit(&epk_returns_on, memory_order_relaxed) ? begin_event() : NULL;
    if (!thread)
        return;
    catch_up(thread, 0);
    struct epk_frame *frame = thread->top, *bottom = private_part(thread)->frames;
    unsigned slot;
    if (frame->function != (uintptr_t)function &&
        (!slot_find(thread, (uintptr_t)function, &slot) || private_part(thread)->is_throttled[slot] || thread->paused))
        frame = bottom;
    while (frame > bottom && frame->function != (uintptr_t)function)
        frame--;
    while (frame > bottom && thread->top >= frame)
        close_frame(thread, thread->top == frame ? epk_now() : thread->time);
    epk_set_busy(thread, false);
}

void epk_module_loaded(const void *address)
{
    KEEP_ERRNO;
    struct module_span span;
    process_built_with_skin(!module_find((uintptr_t)address, &span) || !*span.name);
    module_note_use(address, JOURNAL_MODULE_HOOKED);
}

void epk_module_loaded_with_sleds(const struct arch_sled *first, const struct arch_sled *end, const void *enter_stub,
                                  const void *return_stub)
{
    KEEP_ERRNO;
    if (arch_fill_sleds(first, end, (uintptr_t)enter_stub, (uintptr_t)return_stub)) {
        epk_module_loaded(enter_stub);
        return;
    }
    process_built_with_skin(false);
    if (epk_recording && epk_process()->rank <= 0)
        epk_warn("this system forbids changing code, so Clang's is measured as if it was not built with skin");
}

/* Another module may come to lie at the same addresses. */
void epk_module_unloading(const void *address)
{
    struct module_span span;
    struct epk_thread *thread = module_find((uintptr_t)address, &span) && *span.name ? begin_event() : NULL;
    if (!thread)
        return;
    throttle_forget_module(span.start, span.end);
    threads_forget_keys(span.start, span.end);
    epk_set_busy(thread, false);
}
