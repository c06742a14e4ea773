#include "opari/hot.h"

#include "common/settings.h"
#include "journal/extras.h"
#include "opari/addresses.h"

#include <string.h>

enum { VISITS_PER_DECISION = 5000, LONGEST_MEAN_NS = 20000, LONGEST_MEAN_NS_OVER_BUDGET = 1000000 };
enum { THROTTLED = INT32_MAX, NEVER_THROTTLED = THROTTLED - 1 };
enum { COARSE_BITS = 20 }; /* so that a time fits into a counter */

/* Returns the coarse ticks since the last call for that place. The address after it is no other's. */
static uint32_t restart_clock(uintptr_t place)
{
    _Atomic uint32_t *start = address_counter(place + 1, &(uint32_t){0});
    uint32_t now = (uint32_t)(epk_now() >> COARSE_BITS);
    return start ? now - atomic_exchange(start, now) : 0;
}

static void decide(struct hot_kind *kind, uintptr_t place, _Atomic uint32_t *counter)
{
    uint64_t longest = epk_ticks_in(epk_is_over_budget() ? LONGEST_MEAN_NS_OVER_BUDGET : LONGEST_MEAN_NS);
    if (restart_clock(place) > longest * VISITS_PER_DECISION >> COARSE_BITS)
        return;
    *counter = setting_on(SETTING_THROTTLE) ? THROTTLED : NEVER_THROTTLED;
    if (*counter == THROTTLED && !atomic_exchange(&kind->is_reported, true))
        epk_define(EXTRAS_DEFINE_THROTTLED, EPK_FIELDS(0, epk_now()), kind->name, strlen(kind->name) + 1);
}

bool hot_visit(struct hot_kind *kind, const struct epk_region *region, const void *site)
{
    uintptr_t place = (uintptr_t)(site ? site : region);
    _Atomic uint32_t *counter = address_counter(place, &(uint32_t){0});
    uint32_t visits = counter ? atomic_load_explicit(counter, memory_order_relaxed) : NEVER_THROTTLED;
    if (EPK_LIKELY(visits >= NEVER_THROTTLED))
        return visits == THROTTLED;
    if (!atomic_compare_exchange_strong(counter, &visits, visits % VISITS_PER_DECISION + 1))
        return false; /* a lost count only delays the decision */
    if (!visits)
        restart_clock(place);
    else if (visits == VISITS_PER_DECISION)
        decide(kind, place, counter);
    return false;
}
