/* tree.h - a call tree. A call path is (parent, region, call site); parents are numbered before
 * their children. A zeroed tree is empty. */
#ifndef PEARL_TREE_H
#define PEARL_TREE_H
#include "common/map.h"
#include "pearl/store.h"

#define PEARL_PATH_BITS 20
#define PEARL_NO_PATH ((1U << PEARL_PATH_BITS) - 1) /* the parent of roots, and the limit to the number of paths */

struct pearl_path {
    uint32_t parent, region;
    uint32_t site; /* or PEARL_NONE */
};

struct pearl_tree {
    ARRAY(struct pearl_path) paths;
    struct map children;
};

static inline uint64_t pearl_path_key(struct pearl_path path)
{
    return (uint64_t)path.parent << 44 | (uint64_t)path.region << 22 | (uint32_t)(path.site + 1);
}

uint32_t pearl_tree_grow(struct pearl_tree *tree, struct pearl_path path);

/* Finds or adds a call path. PEARL_NO_PATH if the tree is full. */
static inline uint32_t pearl_tree_add(struct pearl_tree *tree, struct pearl_path path)
{
    const uint64_t *found = map_find(&tree->children, pearl_path_key(path));
    return found ? (uint32_t)*found : pearl_tree_grow(tree, path);
}

/* Adds all the paths of another tree, and sets numbers[count] to what they are called here. False if full. */
bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t *numbers);

void pearl_tree_free(struct pearl_tree *tree);
#endif
