/* turns.h - lists whose items refer to each other, such as the sends of all processes, are worked off in turns:
 * a like share of each at a time. What belongs to one stretch of the run is then in the cache together. */
#ifndef PEARL_EDGES_TURNS_H
#define PEARL_EDGES_TURNS_H
#include "common/exchange.h"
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

/* Collective. Enough turns that the longest list of any rank is cut small, and few enough to be worth visiting each
 * list. Where these conflict, one list deals with very many, as a master does with its workers; the mail is told. */
static inline size_t pearl_plan_turns(struct exchange *mail, struct pearl_lists lists)
{
    communicator_reduce_u64(mail->world, REDUCE_MAX, &lists.longest, 1);
    uint64_t wanted = lists.longest / 512;
    uint64_t worthwhile = lists.items / (16 * lists.count + 1);
    uint64_t scatter = wanted > worthwhile ? lists.count : 0;
    communicator_reduce_u64(mail->world, REDUCE_MAX, &scatter, 1);
    mail->scatter = scatter;
    return 1 + min_u64(wanted, worthwhile);
}

/* Where a turn starts in a list. */
static inline size_t pearl_turn_start(size_t length, size_t turn, size_t turns)
{
    return length * turn / turns;
}
#endif
