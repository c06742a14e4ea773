/* tree.h - a call tree. A call path is (parent, region, call site); parents are numbered before
 * their children. A zeroed tree is empty. */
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

/* The children of one path, as a hash table among the tree's slots. A table for each keeps a search near the last. */
struct pearl_brood {
    uint32_t first_slot;
    uint32_t bits : 8; /* of the table's size; 0 while it has none */
    uint32_t count : 24;
};

struct pearl_tree {
    ARRAY(struct pearl_path) paths;
    ARRAY(struct pearl_brood) broods; /* the roots', then each path's */
    index_array slots;                /* 1 + a path, or 0 */
};

static inline bool pearl_same_path(struct pearl_path a, struct pearl_path b)
{
    return a.parent == b.parent && a.region == b.region && a.site == b.site;
}

static inline size_t pearl_brood_of(struct pearl_path path)
{
    return (path.parent + 1) & PEARL_NO_PATH;
}

/* The slot that holds the path, or else the free one for it. */
static inline uint32_t *pearl_tree_slot(const struct pearl_tree *tree, struct pearl_brood brood, struct pearl_path path)
{
    uint32_t *slots = tree->slots.items + brood.first_slot;
    uint32_t mask = (1U << brood.bits) - 1;
    uint32_t i = hash_add(0, pearl_pair(path.site, path.region)) & mask;
    while (slots[i] && !pearl_same_path(tree->paths.items[slots[i] - 1], path))
        i = (i + 1) & mask;
    return &slots[i];
}

uint32_t pearl_tree_grow(struct pearl_tree *tree, struct pearl_path path);

/* Finds or adds a call path. PEARL_NO_PATH if the tree is full. */
static inline uint32_t pearl_tree_add(struct pearl_tree *tree, struct pearl_path path)
{
    size_t brood = pearl_brood_of(path);
    uint32_t found = brood < tree->broods.count && tree->broods.items[brood].bits
                         ? *pearl_tree_slot(tree, tree->broods.items[brood], path)
                         : 0;
    return found ? found - 1 : pearl_tree_grow(tree, path);
}

/* Frees what only adding needs. Nothing may be added afterwards. */
void pearl_tree_seal(struct pearl_tree *tree);

/* Adds all the paths of another tree, and sets numbers[count] to what they are called here. False if full. */
bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t *numbers);

void pearl_tree_free(struct pearl_tree *tree);
#endif
