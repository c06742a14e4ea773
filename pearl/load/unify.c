#include "pearl/load/unify.h"

bool pearl_unify_trees(struct pearl_trace *trace, struct error *err)
{
    struct pearl_tree own = {0};
    bool fits = true;
    uint32_t **in_own = xcalloc(trace->processes.count, sizeof *in_own); /* per process: its paths' numbers in `own` */
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct pearl_tree *tree = &trace->processes.items[i].tree;
        in_own[i] = xcalloc(tree->paths.count, sizeof **in_own);
        fits = fits && pearl_tree_merge(&own, tree->paths.items, tree->paths.count, in_own[i]);
    }
    byte_array bytes = {0};
    array_append(&bytes, own.paths.items, own.paths.count * sizeof *own.paths.items);
    byte_array *all = communicator_gather(trace->world, &bytes);
    index_array numbers = {0};
    for (int rank = 0; all && fits && rank < trace->world->size; rank++) {
        size_t count = all[rank].count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        fits = pearl_tree_merge(&trace->tree, (struct pearl_path *)all[rank].items, count, numbers.items);
    }
    communicator_free_arrays(trace->world, all);
    array_append(&bytes, trace->tree.paths.items, trace->tree.paths.count * sizeof(struct pearl_path));
    communicator_broadcast(trace->world, 0, &bytes);
    if (!fits)
        error_set(err, "%s has more than %u call paths, which is the limit", trace->defs->anchor, PEARL_NO_PATH);
    fits = communicator_all_ok(trace->world, fits, err);
    if (fits) {
        size_t count = bytes.count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        pearl_tree_merge(&trace->tree, (struct pearl_path *)bytes.items, count, numbers.items);
        pearl_tree_merge(&trace->tree, own.paths.items, own.paths.count, numbers.items);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct pearl_process *process = &trace->processes.items[i];
        process->global_path = xcalloc(process->tree.paths.count, sizeof *process->global_path);
        for (size_t path = 0; fits && path < process->tree.paths.count; path++)
            process->global_path[path] = numbers.items[in_own[i][path]];
        free(in_own[i]);
    }
    free(in_own);
    pearl_tree_seal(&trace->tree);
    array_free(&numbers);
    array_free(&bytes);
    pearl_tree_free(&own);
    return fits;
}
