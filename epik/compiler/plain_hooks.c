/* Patches out the hooks of -finstrument-functions, which serve where a compiler has no better ones.
 *
 * GCC and Flang put them in before they inline. Those of an inlined copy go at their first call, which leaves what
 * hooks after inlining would record; samples find the inlined functions. Those of a throttled function go at their next
 * call. Each thread keeps its verdict on a call in a slot, so one that cannot be patched is at least ignored. */
#include "epik/compiler/hooks.h"

#include "epik/compiler/throttle.h"
#include "epik/core/events.h"
#include "epik/unwind/frame_rule.h"

static bool is_inlined(uintptr_t function, uintptr_t site)
{
    uintptr_t around = frame_function_start(site - 1);
    return around && around != function && frame_function_start(function) == function;
}

static bool is_throttled_function(struct epk_thread *thread, uintptr_t function)
{
    unsigned slot;
    return slot_find(thread, function, &slot) && private_part(thread)->is_throttled[slot];
}

static bool __attribute__((noinline))
judge_call(struct epk_thread *thread, uintptr_t function, uintptr_t site, uintptr_t stub)
{
    unsigned slot;
    /* After a tail call, the site is that of another call. The key that notes the search is no call's site. */
    if (!arch_is_call_of(site, stub)) {
        if (is_throttled_function(thread, function) && !slot_find(thread, function + 1, &slot)) {
            slot_claim(thread, function + 1);
            throttle_patch_out_tail_calls(function, stub);
        }
        return false;
    }
    bool is_unwanted = is_throttled_function(thread, function) || is_inlined(function, site);
    if (is_unwanted && throttle_patch_out(site))
        return true;
    if (!slot_find(thread, site, &slot))
        slot = slot_claim(thread, site);
    return private_part(thread)->is_throttled[slot] = is_unwanted;
}

static inline bool is_ignored(uintptr_t function, uintptr_t site, uintptr_t stub)
{
    struct epk_thread *thread = epk_thread();
    if (!thread)
        return true;
    epk_set_busy(thread, true);
    unsigned slot;
    bool is_known = slot_find(thread, site, &slot), ignores = is_known && private_part(thread)->is_throttled[slot];
    if (EPK_UNLIKELY(!is_known || (!ignores && is_throttled_function(thread, function)))) {
        catch_up(thread, 0); /* a throttled function that is still open ends here */
        ignores = judge_call(thread, function, site, stub);
    }
    epk_set_busy(thread, false);
    return ignores;
}

void epk_function_enter_at(const void *function, uintptr_t stack, uintptr_t site, uintptr_t stub)
{
    if (atomic_load_explicit(&epk_enters_on, memory_order_relaxed) && !is_ignored((uintptr_t)function, site, stub))
        epk_function_enter(function, stack);
}

void epk_function_exit_at(const void *function, uintptr_t site, uintptr_t stub)
{
    if (atomic_load_explicit(&epk_returns_on, memory_order_relaxed) && !is_ignored((uintptr_t)function, site, stub))
        epk_function_exit(function);
}
