/* tree.h - a call tree, in which a hash table with linear probing for each path finds its children. A call path is
 * (parent, region, call site); parents are numbered before their children. A zeroed tree is empty. */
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

/* The children of one path, as a hash table among the tree's slots. A table per path keeps consecutive lookups close
 * together in memory. */
struct pearl_child_table {
    uint32_t first_slot;
    uint32_t bits : 8; /* of the table's size; 0 while it has none */
    uint32_t count : 24;
};

struct pearl_tree {
    ARRAY(struct pearl_path) paths;
    ARRAY(struct pearl_child_table) child_tables; /* the roots', then each path's */
    index_array slots;                            /* 1 + a path, or 0 */
};

static inline bool pearl_same_path(struct pearl_path a, struct pearl_path b)
{
    return a.parent == b.parent && a.region == b.region && a.site == b.site;
}

static inline size_t pearl_child_table_of(struct pearl_path path)
{
    return (path.parent + 1) & PEARL_NO_PATH;
}

/* The slot that holds the path, or else the free one for it. */
static inline uint32_t *pearl_tree_slot(const struct pearl_tree *tree, struct pearl_child_table table,
                                        struct pearl_path path)
{
    uint32_t *slots = tree->slots.items + table.first_slot;
    uint32_t mask = (1U << table.bits) - 1;
    uint32_t i = hash_add(0, pearl_pair(path.site, path.region)) & mask;
    while (slots[i] && !pearl_same_path(tree->paths.items[slots[i] - 1], path))
        i = (i + 1) & mask;
    return &slots[i];
}

uint32_t pearl_tree_grow(struct pearl_tree *tree, struct pearl_path path);

/* Finds or adds a call path. PEARL_NO_PATH if the tree is full. */
static inline uint32_t pearl_tree_add(struct pearl_tree *tree, struct pearl_path path)
{
    size_t table = pearl_child_table_of(path);
    uint32_t found = table < tree->child_tables.count && tree->child_tables.items[table].bits
                         ? *pearl_tree_slot(tree, tree->child_tables.items[table], path)
                         : 0;
    return found ? found - 1 : pearl_tree_grow(tree, path);
}

/* Frees what only adding needs. Nothing may be added afterwards. */
void pearl_tree_seal(struct pearl_tree *tree);

/* Adds all the paths of another tree, and sets numbers[count] to what they are called here. False if full. */
bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t *numbers);

void pearl_tree_free(struct pearl_tree *tree);
#endif
