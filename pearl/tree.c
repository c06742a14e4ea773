#include "pearl/tree.h"

/* The old table stays behind unused, which at most doubles the slots. */
static void widen(struct pearl_tree *tree, struct pearl_child_table *table)
{
    struct pearl_child_table old = *table;
    table->bits++;
    table->first_slot = (uint32_t)tree->slots.count;
    array_extend(&tree->slots, tree->slots.count + ((size_t)1 << table->bits));
    for (uint32_t i = 0; old.bits && i < 1U << old.bits; i++) {
        uint32_t child = tree->slots.items[old.first_slot + i];
        if (child)
            *pearl_tree_slot(tree, *table, tree->paths.items[child - 1]) = child;
    }
}

uint32_t pearl_tree_grow(struct pearl_tree *tree, struct pearl_path path)
{
    if (tree->paths.count == PEARL_NO_PATH)
        return PEARL_NO_PATH;
    array_extend(&tree->child_tables, pearl_child_table_of(path) + 1);
    struct pearl_child_table *table = &tree->child_tables.items[pearl_child_table_of(path)];
    if (2U * ++table->count > 1U << table->bits)
        widen(tree, table);
    array_push(&tree->paths, path);
    *pearl_tree_slot(tree, *table, path) = (uint32_t)tree->paths.count;
    return (uint32_t)tree->paths.count - 1;
}

void pearl_tree_seal(struct pearl_tree *tree)
{
    array_free(&tree->child_tables);
    array_free(&tree->slots);
    pearl_trim(&tree->paths);
}

bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct pearl_path path = paths[i];
        if (path.parent != PEARL_NO_PATH)
            path.parent = numbers[path.parent];
        /* Processes mostly reach their call paths in the same order, which spares the search. */
        uint32_t next = i ? numbers[i - 1] + 1 : 0;
        bool follows = next < tree->paths.count && pearl_same_path(tree->paths.items[next], path);
        numbers[i] = follows ? next : pearl_tree_add(tree, path);
        if (numbers[i] == PEARL_NO_PATH)
            return false;
    }
    return true;
}

void pearl_tree_free(struct pearl_tree *tree)
{
    array_free(&tree->paths);
    array_free(&tree->child_tables);
    array_free(&tree->slots);
}
