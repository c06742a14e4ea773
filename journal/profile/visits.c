/* Finds the node for a visit that is new where it is made. A recursion continues its earlier node, as far as
 * common/recursion.h can be followed without names, and a full tree gets no further functions. */
#include "common/recursion.h"
#include "journal/profile/profile.h"
#include "journal/threads.h"

/* The index of the frame that began the innermost team, or 0. */
static size_t team_frame(const struct profile *profile)
{
    size_t index = profile_depth(profile) - 1;
    while (index && profile_frames(profile)[index].type != THREADS_TEAM_BEGIN)
        index--;
    return index;
}

static bool is_function(const struct profile_node *nodes, const struct profile_node *node)
{
    return node->kind == NODE_VISITS && (!node->key || nodes[node->key].count == JOURNAL_BIND_FUNCTION);
}

/* The search ends at `outermost`. Returns 0 if there is none. */
static uint32_t earlier_visit(const struct profile *profile, uint32_t at, uint32_t outermost, uint32_t binding,
                              uint32_t type)
{
    const struct profile_node *nodes = profile_nodes(profile);
    for (int distance = 0; at > outermost && distance < RECURSION_LONGEST_CYCLE; distance++, at = nodes[at].parent) {
        if (nodes[at].kind == NODE_VISITS && nodes[at].key == binding)
            return at;
        if (type == JOURNAL_BIND_FUNCTION && !is_function(nodes, &nodes[at]))
            break;
    }
    return 0;
}

/* The node of the innermost parallel region, or 0 outside all, and for the one that is being entered. */
static uint32_t parallel_region(const struct profile *profile)
{
    size_t team = team_frame(profile);
    return team && team + 1 < profile_depth(profile) ? profile_frames(profile)[team + 1].node : 0;
}

static uint32_t add_visit(struct profile *profile, uint32_t parent, uint32_t binding, uint32_t type)
{
    const struct profile_node *caller = &profile_nodes(profile)[parent];
    if (profile_is_full(profile) && type == JOURNAL_BIND_FUNCTION)
        return caller->kind == NODE_VISITS && !caller->key ? parent : profile_child(profile, parent, NODE_VISITS, 0);
    if (profile_node_count(profile) >= (size_t)2 * PROFILE_MOST_NODES &&
        profile_frames(profile)[profile_depth(profile) - 1].type != THREADS_TEAM_BEGIN)
        parent = parallel_region(profile);
    return profile_child(profile, parent, NODE_VISITS, binding);
}

uint32_t profile_place_visit(struct profile *profile, uint32_t parent, uint32_t binding, uint32_t type)
{
    if (profile->is_before_format_3)
        return profile_child(profile, parent, NODE_VISITS, binding);
    uint32_t link = profile_find(profile, parent, NODE_RECURSION, binding);
    if (link)
        return (uint32_t)profile_nodes(profile)[link].most;
    uint32_t outermost = type == JOURNAL_BIND_FUNCTION ? 0 : parallel_region(profile);
    uint32_t earlier = earlier_visit(profile, parent, outermost, binding, type);
    if (!earlier)
        return add_visit(profile, parent, binding, type);
    link = profile_is_full(profile) ? 0 : profile_child(profile, parent, NODE_RECURSION, binding);
    if (link)
        profile_nodes(profile)[link].most = earlier;
    return earlier;
}
