#include "opari/hot.h"

#include "common/settings.h"
#include "journal/extras.h"
#include "opari/addresses.h"

#include <string.h>

enum { HOT_VISITS = 50000, HOT_VISITS_OVER_BUDGET = 5000, THROTTLED = INT32_MAX, NEVER_THROTTLED = THROTTLED - 1 };

static uint32_t __attribute__((noinline)) decide(struct hot_kind *kind)
{
    if (!setting_on(SETTING_THROTTLE))
        return NEVER_THROTTLED;
    if (!atomic_exchange(&kind->is_reported, true))
        epk_define(EXTRAS_DEFINE_THROTTLED, EPK_FIELDS(0, epk_now()), kind->name, strlen(kind->name) + 1);
    return THROTTLED;
}

/* Threads may overwrite each other's counts, which only delays the decision. */
bool hot_visit(struct hot_kind *kind, const struct epk_region *region, const void *site)
{
    _Atomic uint32_t *counter = address_counter((uintptr_t)(site ? site : region), &(uint32_t){0});
    uint32_t visits = counter ? atomic_load_explicit(counter, memory_order_relaxed) : NEVER_THROTTLED;
    if (visits < NEVER_THROTTLED) {
        bool is_hot = ++visits >= (epk_is_over_budget() ? HOT_VISITS_OVER_BUDGET : HOT_VISITS);
        atomic_store_explicit(counter, is_hot ? decide(kind) : visits, memory_order_relaxed);
    }
    return visits == THROTTLED;
}
