/* In a trace, a worker is not told at which call path its team was forked, so its totals know only the parallel region.
 * This hangs them below the call paths at which masters have entered that region. Where there are several, each gets
 * the share that it has of the masters' time and visits. */
#include "convert/summary/naming.h"

#include <math.h>

struct fork_place {
    uint64_t origin;
    double ticks, visits;
    size_t next; /* of the same region, plus 1 */
};

struct fork_places {
    ARRAY(struct fork_place) all;
    struct map by_region;
};

/* A hash of a call's region and site, whether it was entered in the short form or not; 0 for anything else. */
static uint64_t call_of(const struct profile *profile, const struct profile_node *node)
{
    struct journal_record record = {0};
    if (node->kind != NODE_VISITS || !summary_binding_record(profile, &profile_nodes(profile)[node->key], &record) ||
        (record.type != JOURNAL_BIND_CALL && record.type != JOURNAL_BIND_RECORD))
        return 0;
    return hash_bytes(&record.fields[1], 3 * sizeof *record.fields) | 1;
}

/* The NODE_TEAM whose parallel region the node is, or 0. */
static uint32_t team_of_region(const struct profile_node *nodes, const struct profile_node *node)
{
    uint32_t parent = nodes[node->parent].kind == NODE_STACK ? nodes[node->parent].parent : node->parent;
    return node->kind == NODE_VISITS && nodes[parent].kind == NODE_TEAM ? parent : 0;
}

static bool has_node(const struct profile *profile, enum node_kind kind)
{
    for (size_t i = 1; i < profile_node_count(profile); i++)
        if (profile_nodes(profile)[i].kind == kind)
            return true;
    return false;
}

static bool sums_ticks(const struct profile_node *node)
{
    return node->kind != NODE_SAMPLE && node->kind != NODE_AMOUNT && node->kind != NODE_BINDING &&
           node->kind != NODE_FILE && node->kind != NODE_DEVICE;
}

static void add_places(struct fork_places *places, const struct profile *profile, uint32_t thread)
{
    const struct profile_node *nodes = profile_nodes(profile);
    size_t count = has_node(profile, NODE_JOIN) ? profile_node_count(profile) : 1;
    double *ticks = xcalloc(count, sizeof *ticks);
    while (--count) {
        const struct profile_node *node = &nodes[count];
        ticks[count] += sums_ticks(node) ? (double)node->sum : 0;
        ticks[node->parent] += ticks[count];
        if (!call_of(profile, node) || team_of_region(nodes, node))
            continue;
        uint64_t *first = map_at(&places->by_region, call_of(profile, node));
        array_push(&places->all, (struct fork_place){profile_origin(thread, node->parent), ticks[count] + 1,
                                                     (double)node->count, *first});
        *first = places->all.count;
    }
    free(ticks);
}

/* A place's part of the whole, from 0 to 1. */
struct place_share {
    double from, to;
};

/* Rounded so that the parts add up. */
static uint64_t part_of(uint64_t amount, struct place_share share)
{
    double whole = (double)(amount & INT64_MAX);
    return (uint64_t)round(whole * fmin(1, share.to)) - (uint64_t)round(whole * fmin(1, share.from));
}

static void scale(struct profile_node *node, struct place_share of_ticks, struct place_share of_visits)
{
    if (node->kind == NODE_SAMPLE)
        node->most = part_of(node->most, of_ticks);
    else
        node->count = part_of(node->count, of_visits);
    node->sum = part_of(node->sum, of_ticks);
}

static uint32_t add_node(struct profile *profile, struct profile_node node)
{
    struct profile_node *added = profile_append(profile, PROFILE_NODES, sizeof *added);
    if (added)
        *added = node;
    return added ? (uint32_t)profile_node_count(profile) - 1 : 0;
}

/* `members` are a region's node and all below it, parents first. The last place gets the nodes themselves. */
static void share_out(struct profile *profile, const id_array *members, const struct fork_places *places, size_t first,
                      uint32_t *copies)
{
    double ticks = 0, visits = 0;
    for (size_t at = first; at; at = places->all.items[at - 1].next) {
        ticks += places->all.items[at - 1].ticks;
        visits += places->all.items[at - 1].visits;
    }
    struct place_share of_ticks = {0}, of_visits = {0};
    for (size_t at = first; at; at = places->all.items[at - 1].next) {
        const struct fork_place *place = &places->all.items[at - 1];
        of_ticks = (struct place_share){of_ticks.to, of_ticks.to + place->ticks / ticks};
        of_visits = (struct place_share){of_visits.to, of_visits.to + place->visits / fmax(1, visits)};
        uint32_t team = add_node(profile, (struct profile_node){0, NODE_TEAM, place->origin, .least = UINT64_MAX});
        ARRAY_EACH (member, members) {
            struct profile_node node = profile_nodes(profile)[*member];
            node.parent = member == members->items ? team : place->next ? copies[node.parent] : node.parent;
            scale(&node, of_ticks, of_visits);
            if (place->next)
                copies[*member] = add_node(profile, node);
            else
                profile_nodes(profile)[*member] = node;
        }
    }
}

static void place_teams(struct profile *profile, const struct fork_places *places)
{
    size_t count = profile_node_count(profile);
    uint32_t *regions = xcalloc(count, sizeof *regions), *copies = xcalloc(count, sizeof *copies);
    ARRAY(id_array) members = {0};
    for (uint32_t i = 1; i < count; i++) {
        const struct profile_node *nodes = profile_nodes(profile);
        uint32_t team = team_of_region(nodes, &nodes[i]);
        regions[i] = team && !nodes[team].key ? (uint32_t)members.count + 1 : regions[nodes[i].parent];
        array_extend(&members, regions[i]);
        if (regions[i])
            array_push(&members.items[regions[i] - 1], i);
    }
    ARRAY_EACH (region, &members) {
        const uint64_t *first = map_find(&places->by_region, call_of(profile, &profile_nodes(profile)[*region->items]));
        if (first)
            share_out(profile, region, places, *first, copies);
        array_free(region);
    }
    array_free(&members);
    free(regions);
    free(copies);
}

/* Masters of nested teams are workers themselves, and are placed before theirs. */
void naming_find_origins(struct naming *naming)
{
    struct fork_places places = {0};
    for (int of_workers = 0; of_workers < 2; of_workers++) {
        for (uint32_t thread = 0; thread < naming->process->public.threads; thread++) {
            struct profile *profile = &naming->threads[thread].profile;
            if (!profile->index.items || has_node(profile, NODE_TEAM) != of_workers)
                continue;
            if (of_workers)
                place_teams(profile, &places);
            add_places(&places, profile, thread);
        }
    }
    array_free(&places.all);
    map_free(&places.by_region);
}
