/* tiling.h - loop tiling over lists whose items refer to each other, such as the sends of all processes. Each tile
 * takes the same fraction of every list, so that what belongs to one period of the run is in the cache together. */
#ifndef PEARL_MATCH_TILING_H
#define PEARL_MATCH_TILING_H
#include "common/exchange.h"
#include "pearl/store.h"

struct pearl_list_sizes {
    uint64_t count, items, longest;
};

static inline void pearl_add_list(struct pearl_list_sizes *lists, size_t length)
{
    lists->count++;
    lists->items += length;
    lists->longest = max_u64(lists->longest, length);
}

/* Collective. Returns enough tiles that the longest list of any rank is in small parts, and few enough to be worth
 * visiting each list. Where these conflict, one list deals with very many, as a master does with its workers; the
 * exchange is then set to deliver by topic. */
static inline size_t pearl_plan_tiles(struct exchange *exchange, struct pearl_list_sizes lists)
{
    communicator_reduce_u64(exchange->world, REDUCE_MAX, &lists.longest, 1);
    uint64_t wanted = lists.longest / 512;
    uint64_t worthwhile = lists.items / (16 * lists.count + 1);
    uint64_t topic_count = wanted > worthwhile ? lists.count : 0;
    communicator_reduce_u64(exchange->world, REDUCE_MAX, &topic_count, 1);
    exchange->topic_count = topic_count;
    return 1 + min_u64(wanted, worthwhile);
}

/* Where a tile starts in a list. */
static inline size_t pearl_tile_start(size_t length, size_t tile, size_t tiles)
{
    return length * tile / tiles;
}
#endif
