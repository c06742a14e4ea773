#include "pearl/load/folding.h"

#include "common/recursion.h"

enum { MOST_WITH_CALLS = PEARL_NO_PATH - 8192 }; /* the rest takes each call once more, below the root */

static enum recursion_scope scope_of(const struct pearl_defs *defs, uint32_t region)
{
    const struct region_properties *is = &defs->regions.items[region].properties;
    return recursion_scope_of(is->kind, is->paradigm);
}

uint32_t pearl_fold_recursion(const struct pearl_tree *tree, const struct pearl_defs *defs, struct pearl_path path)
{
    enum recursion_scope scope = scope_of(defs, path.region);
    uint32_t at = path.parent;
    for (int distance = 0; at != PEARL_NO_PATH && distance < RECURSION_LONGEST_CYCLE; distance++) {
        struct pearl_path caller = tree->paths.items[at];
        if (!recursion_reaches(scope, scope_of(defs, caller.region)))
            break;
        if (caller.region == path.region && (scope == RECURSION_FUNCTION || caller.site == path.site))
            return at;
        at = caller.parent;
    }
    return PEARL_NO_PATH;
}

/* A construct that has been moved to the root keeps those inside it. */
static uint32_t add_below_root(struct pearl_tree *tree, struct pearl_path path)
{
    while (path.parent < MOST_WITH_CALLS && tree->paths.items[path.parent].parent != PEARL_NO_PATH)
        path.parent = tree->paths.items[path.parent].parent;
    path.site = PEARL_NONE;
    return pearl_tree_add(tree, path, PEARL_NO_PATH);
}

uint32_t pearl_add_or_fold(struct pearl_tree *tree, const struct pearl_defs *defs, struct pearl_path path,
                           bool *is_full)
{
    /* The analysis knows a call by the region of its path, so a call cannot count as its caller. */
    bool needs_path = defs->regions.items[path.region].properties.kind != REGION_USER_CODE;
    bool is_root = path.parent == PEARL_NO_PATH;
    uint32_t number = pearl_tree_add(tree, path, needs_path || is_root ? MOST_WITH_CALLS : PEARL_MOST_PATHS);
    if (number != PEARL_NO_PATH)
        return number;
    *is_full = true;
    if (needs_path)
        number = add_below_root(tree, path);
    return number != PEARL_NO_PATH ? number : is_root ? 0 : path.parent;
}
