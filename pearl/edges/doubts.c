#include "pearl/edges/doubts.h"

#define ALWAYS_RENDEZVOUS_BYTES 65536

uint32_t pearl_doubt_number(struct pearl_doubts *doubts, uint64_t key)
{
    array_extend(&doubts->classes, PEARL_SHARED_DOUBTS);
    if (key < PEARL_SHARED_DOUBTS)
        return (uint32_t)key;
    uint64_t *number = map_at(&doubts->numbers, key);
    if (!*number) {
        *number = doubts->classes.count;
        array_extend(&doubts->classes, *number + 1);
    }
    return (uint32_t)*number;
}

/* A start can fall into a call by chance, above all just after a certain need. So a need has held up a call only if
 * it explains most of the time that the certain needs leave. */
static void find_held_up(struct pearl_doubts *doubts, const struct pearl_timeline *timeline,
                         const pearl_edge_array *edges)
{
    PEARL_EACH_GATE (gate, timeline, edges) {
        uint64_t certain = gate.begin;
        uint32_t last = gate.since;
        ARRAY_EACH (edge, &gate) {
            certain = edge->doubt ? certain : max_u64(certain, edge->time);
            last = edge->at > last ? edge->at : last;
        }
        if (certain == gate.ready)
            continue;
        /* The record of a blocking send stands at the start of its call. */
        while (last + 1 < pearl_event_count(timeline) && pearl_time(timeline, last) < gate.ready)
            last++;
        ARRAY_EACH (edge, &gate)
            if (excess_u64(edge->time, certain) > excess_u64(pearl_time(timeline, last), edge->time))
                doubts->classes.items[edge->doubt].has_held_up = true;
    }
}

static void share(struct pearl_doubts *doubts, const struct communicator *world)
{
    uint64_t seen[PEARL_SHARED_DOUBTS]; /* 2 outweighs 1 */
    for (size_t i = 0; i < PEARL_SHARED_DOUBTS; i++)
        seen[i] = doubts->classes.items[i].is_contradicted ? 2 : doubts->classes.items[i].has_held_up;
    communicator_reduce_u64(world, REDUCE_MAX, seen, PEARL_SHARED_DOUBTS);
    for (size_t i = 0; i < PEARL_SHARED_DOUBTS; i++)
        doubts->classes.items[i] = (struct pearl_doubt){seen[i] == 2, seen[i] == 1};
    for (uint64_t key = pearl_message_doubt(PEARL_RENDEZVOUS, ALWAYS_RENDEZVOUS_BYTES, false);
         key <= pearl_message_doubt(PEARL_RENDEZVOUS, UINT64_MAX, true); key++)
        doubts->classes.items[key].has_held_up = true;
}

void pearl_settle_doubts(struct pearl_doubts *doubts, struct pearl_graph *graph)
{
    const struct pearl_trace *trace = graph->trace;
    array_extend(&doubts->classes, PEARL_SHARED_DOUBTS);
    for (size_t i = 0; i < graph->locations.count; i++)
        find_held_up(doubts, &trace->locations.items[i].timeline, &graph->locations.items[i].edges);
    share(doubts, trace->world);
    ARRAY_EACH (location, &graph->locations) {
        size_t kept = 0;
        ARRAY_EACH (edge, &location->edges) {
            struct pearl_doubt doubt = doubts->classes.items[edge->doubt];
            if (!edge->doubt || (doubt.has_held_up && !doubt.is_contradicted))
                location->edges.items[kept++] = *edge;
        }
        location->edges.count = kept;
        pearl_trim(&location->edges);
    }
    array_free(&doubts->classes);
    map_free(&doubts->numbers);
}
