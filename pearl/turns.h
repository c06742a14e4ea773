/* turns.h - lists whose items refer to each other, such as the sends of all processes, are worked off in turns:
 * a like share of each at a time. What belongs to one stretch of the run is then in the cache together. */
#ifndef PEARL_TURNS_H
#define PEARL_TURNS_H
#include "common/team.h"
#include "pearl/store.h"

struct pearl_lists {
    uint64_t count, items, longest;
};

static inline void pearl_add_list(struct pearl_lists *lists, size_t length)
{
    lists->count++;
    lists->items += length;
    lists->longest = max_u64(lists->longest, length);
}

/* Collective. Enough that the longest list of any rank is cut small, and few enough to be worth visiting each list. */
static inline size_t pearl_turn_count(const struct team *team, struct pearl_lists lists)
{
    team_reduce_u64(team, TEAM_MAX, &lists.longest, 1);
    return 1 + min_u64(lists.longest / 512, lists.items / (8 * lists.count + 1));
}

/* Where a turn starts in a list. */
static inline size_t pearl_turn_start(size_t length, size_t turn, size_t turns)
{
    return length * turn / turns;
}
#endif
