/* hot.h - throttles short constructs that a program runs by the million: once one thread has counted HOT_VISITS of a
 * kind, the process stops recording that kind. */
#ifndef OPARI_HOT_H
#define OPARI_HOT_H
#include "opari/regions.h"

enum { HOT_VISITS = 50000 };

/* Whether the process has stopped recording something. Zero at first. */
struct hot {
    _Atomic bool is_throttled;
};

/* Stops it, unless the settings forbid that, and tells the report. */
void hot_throttle(struct hot *hot, const char *name);

/* Counts a visit on the calling thread's own counter, and tells whether to leave it out. */
static inline bool hot_skips(struct hot *hot, uint32_t *visits, const char *name)
{
    if (atomic_load_explicit(&hot->is_throttled, memory_order_relaxed))
        return true;
    if (EPK_UNLIKELY(++*visits == HOT_VISITS))
        hot_throttle(hot, name);
    return false;
}
#endif
