#include "pearl/edges/doubts.h"

#define LEAST_SECONDS 5e-6

struct pearl_doubts pearl_doubts_open(const struct pearl_defs *defs)
{
    struct pearl_doubts doubts = {.least_ticks = (uint64_t)(LEAST_SECONDS * (double)defs->ticks_per_second)};
    array_extend(&doubts.classes, PEARL_SHARED_DOUBTS);
    return doubts;
}

uint32_t pearl_doubt_number(struct pearl_doubts *doubts, uint64_t key)
{
    if (key < PEARL_SHARED_DOUBTS)
        return (uint32_t)key;
    uint64_t *number = map_at(&doubts->numbers, key);
    if (!*number) {
        *number = doubts->classes.count;
        array_extend(&doubts->classes, *number + 1);
    }
    return (uint32_t)*number;
}

void pearl_share_doubts(struct pearl_doubts *doubts, const struct communicator *world)
{
    uint64_t seen[PEARL_SHARED_DOUBTS]; /* 2 outweighs 1 */
    for (size_t i = 0; i < PEARL_SHARED_DOUBTS; i++)
        seen[i] = doubts->classes.items[i].is_contradicted ? 2 : doubts->classes.items[i].has_held_up;
    communicator_reduce_u64(world, REDUCE_MAX, seen, PEARL_SHARED_DOUBTS);
    for (size_t i = 0; i < PEARL_SHARED_DOUBTS; i++)
        doubts->classes.items[i] = (struct pearl_doubt){seen[i] == 2, seen[i] == 1};
}

void pearl_settle_doubts(struct pearl_doubts *doubts, struct pearl_graph *graph)
{
    ARRAY_EACH (location, &graph->locations) {
        size_t kept = 0;
        ARRAY_EACH (edge, &location->edges)
            if (!edge->doubt || edge->doubt == PEARL_EXCEPTION || pearl_has_need(doubts, edge->doubt))
                location->edges.items[kept++] = *edge;
        location->edges.count = kept;
        pearl_trim(&location->edges);
    }
    array_free(&doubts->classes);
    map_free(&doubts->numbers);
}
