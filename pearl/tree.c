#include "pearl/tree.h"

uint32_t pearl_tree_grow(struct pearl_tree *tree, struct pearl_path path)
{
    if (tree->paths.count == PEARL_NO_PATH)
        return PEARL_NO_PATH;
    *map_at(&tree->children, pearl_path_key(path)) = tree->paths.count;
    array_push(&tree->paths, path);
    return (uint32_t)tree->paths.count - 1;
}

bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct pearl_path path = paths[i];
        if (path.parent != PEARL_NO_PATH)
            path.parent = numbers[path.parent];
        /* Processes mostly meet their call paths in the same order, which spares the search. */
        uint32_t next = i ? numbers[i - 1] + 1 : 0;
        bool follows = next < tree->paths.count && pearl_path_key(tree->paths.items[next]) == pearl_path_key(path);
        numbers[i] = follows ? next : pearl_tree_add(tree, path);
        if (numbers[i] == PEARL_NO_PATH)
            return false;
    }
    return true;
}

void pearl_tree_free(struct pearl_tree *tree)
{
    array_free(&tree->paths);
    map_free(&tree->children);
}
