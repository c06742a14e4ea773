/* tree.h - a call tree, in which a hash table with linear probing for each path finds where its calls lead: to a child,
 * or back to a caller. A call path is (parent, region, call site); parents are numbered before their children. A zeroed
 * tree is empty. */
#ifndef PEARL_TREE_H
#define PEARL_TREE_H
#include "common/hash.h"
#include "pearl/store.h"

#define PEARL_PATH_BITS 20
#define PEARL_NO_PATH ((1U << PEARL_PATH_BITS) - 1) /* the parent of roots, and the limit to the number of paths */

struct pearl_path {
    uint32_t parent, region;
    uint32_t site; /* or PEARL_NONE */
};

/* A call that is made in one path, and the path that it leads to. */
struct pearl_link {
    uint32_t region, site, target;
};

/* The links of one path, as a hash table among the tree's slots. A table per path keeps consecutive lookups close
 * together in memory. */
struct pearl_link_table {
    uint32_t first_slot;
    uint32_t bits : 8; /* of the table's size; 0 while it has none */
    uint32_t count : 24;
};

struct pearl_tree {
    ARRAY(struct pearl_path) paths;
    ARRAY(struct pearl_link) links;
    ARRAY(struct pearl_link_table) tables; /* the roots', then each path's */
    index_array slots;                     /* 1 + a link, or 0 */
};

static inline size_t pearl_table_of(struct pearl_path path)
{
    return (path.parent + 1) & PEARL_NO_PATH;
}

/* The slot that holds the link, or else the free one for it. */
static inline uint32_t *pearl_tree_slot(const struct pearl_tree *tree, struct pearl_link_table table, uint32_t region,
                                        uint32_t site)
{
    uint32_t *slots = tree->slots.items + table.first_slot;
    uint32_t mask = (1U << table.bits) - 1;
    uint32_t i = hash_add(0, pearl_pair(site, region)) & mask;
    while (slots[i] &&
           (tree->links.items[slots[i] - 1].region != region || tree->links.items[slots[i] - 1].site != site))
        i = (i + 1) & mask;
    return &slots[i];
}

/* PEARL_NO_PATH if it is new. */
static inline uint32_t pearl_tree_find(const struct pearl_tree *tree, struct pearl_path path)
{
    size_t table = pearl_table_of(path);
    uint32_t link = table < tree->tables.count && tree->tables.items[table].bits
                        ? *pearl_tree_slot(tree, tree->tables.items[table], path.region, path.site)
                        : 0;
    return link ? tree->links.items[link - 1].target : PEARL_NO_PATH;
}

/* Makes pearl_tree_find() give `target` for a new path. */
void pearl_tree_link(struct pearl_tree *tree, struct pearl_path path, uint32_t target);

/* Finds or adds a call path. PEARL_NO_PATH if it is new, and the tree has `limit` paths. */
uint32_t pearl_tree_add(struct pearl_tree *tree, struct pearl_path path, uint32_t limit);

/* Frees what only adding needs. Nothing may be added afterwards. */
void pearl_tree_seal(struct pearl_tree *tree);

/* Adds all the paths of another tree, and sets numbers[count] to what they are called here. False at the limit. */
bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t limit,
                      uint32_t *numbers);

void pearl_tree_free(struct pearl_tree *tree);
#endif
