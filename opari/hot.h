/* hot.h - throttles short constructs that a program runs by the million: once the process visits a site often
 * enough, its visits are counted and no longer recorded one by one. */
#ifndef OPARI_HOT_H
#define OPARI_HOT_H
#include "opari/regions.h"

/* A kind of construct, as the report names it. */
struct hot_kind {
    const char *name;
    _Atomic bool is_reported;
};

/* Notes a visit, and tells whether its site is throttled. Without a site, the region stands for one. */
bool hot_visit(struct hot_kind *kind, const struct epk_region *region, const void *site);
#endif
