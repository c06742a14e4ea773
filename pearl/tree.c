#include "pearl/tree.h"

/* The old table stays behind unused, which at most doubles the slots. */
static void widen(struct pearl_tree *tree, struct pearl_link_table *table)
{
    struct pearl_link_table old = *table;
    table->bits++;
    table->first_slot = (uint32_t)tree->slots.count;
    array_extend(&tree->slots, tree->slots.count + ((size_t)1 << table->bits));
    for (uint32_t i = 0; old.bits && i < 1U << old.bits; i++) {
        uint32_t link = tree->slots.items[old.first_slot + i];
        if (link)
            *pearl_tree_slot(tree, *table, tree->links.items[link - 1].region, tree->links.items[link - 1].site) = link;
    }
}

void pearl_tree_link(struct pearl_tree *tree, struct pearl_path path, uint32_t target)
{
    array_extend(&tree->tables, pearl_table_of(path) + 1);
    struct pearl_link_table *table = &tree->tables.items[pearl_table_of(path)];
    if (2U * ++table->count > 1U << table->bits)
        widen(tree, table);
    array_push(&tree->links, (struct pearl_link){path.region, path.site, target});
    *pearl_tree_slot(tree, *table, path.region, path.site) = (uint32_t)tree->links.count;
}

uint32_t pearl_tree_add(struct pearl_tree *tree, struct pearl_path path, uint32_t limit)
{
    uint32_t number = pearl_tree_find(tree, path);
    if (number != PEARL_NO_PATH || tree->paths.count >= limit)
        return number;
    number = (uint32_t)tree->paths.count;
    array_push(&tree->paths, path);
    pearl_tree_link(tree, path, number);
    return number;
}

void pearl_tree_seal(struct pearl_tree *tree)
{
    array_free(&tree->links);
    array_free(&tree->tables);
    array_free(&tree->slots);
    pearl_trim(&tree->paths);
}

static bool is_same(struct pearl_path a, struct pearl_path b)
{
    return a.parent == b.parent && a.region == b.region && a.site == b.site;
}

bool pearl_tree_merge(struct pearl_tree *tree, const struct pearl_path *paths, size_t count, uint32_t limit,
                      uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct pearl_path path = paths[i];
        if (path.parent != PEARL_NO_PATH)
            path.parent = numbers[path.parent];
        /* Processes mostly reach their call paths in the same order, which spares the search. */
        uint32_t next = i ? numbers[i - 1] + 1 : 0;
        bool follows = next < tree->paths.count && is_same(tree->paths.items[next], path);
        numbers[i] = follows ? next : pearl_tree_add(tree, path, limit);
        if (numbers[i] == PEARL_NO_PATH)
            return false;
    }
    return true;
}

void pearl_tree_free(struct pearl_tree *tree)
{
    array_free(&tree->paths);
    array_free(&tree->links);
    array_free(&tree->tables);
    array_free(&tree->slots);
}
