#include "pearl/load/unify.h"

#include "pearl/load/folding.h"

/* Collective. False on all ranks if the paths of all processes together are too many. */
static bool merge_all(struct pearl_trace *trace)
{
    struct pearl_tree own = {0};
    uint64_t fits = true;
    ARRAY_EACH (process, &trace->processes) /* for now it gets their numbers in `own` */
        fits = fits && pearl_tree_merge(&own, process->tree.paths.items, process->tree.paths.count, PEARL_MOST_PATHS,
                                        process->global_path);
    byte_array bytes = {0};
    array_append(&bytes, own.paths.items, own.paths.count * sizeof *own.paths.items);
    byte_array *all = communicator_gather(trace->world, &bytes);
    index_array numbers = {0};
    for (int rank = 0; all && fits && rank < trace->world->size; rank++) {
        size_t count = all[rank].count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        fits = pearl_tree_merge(&trace->tree, (struct pearl_path *)all[rank].items, count, PEARL_MOST_PATHS,
                                numbers.items);
    }
    communicator_free_arrays(trace->world, all);
    communicator_reduce_u64(trace->world, REDUCE_MIN, &fits, 1);
    if (fits) {
        array_append(&bytes, trace->tree.paths.items, trace->tree.paths.count * sizeof(struct pearl_path));
        communicator_broadcast(trace->world, 0, &bytes);
        size_t count = bytes.count / sizeof(struct pearl_path);
        array_reserve(&numbers, count);
        pearl_tree_merge(&trace->tree, (struct pearl_path *)bytes.items, count, PEARL_MOST_PATHS, numbers.items);
        pearl_tree_merge(&trace->tree, own.paths.items, own.paths.count, PEARL_MOST_PATHS, numbers.items);
        ARRAY_EACH (process, &trace->processes)
            for (size_t path = 0; path < process->tree.paths.count; path++)
                process->global_path[path] = numbers.items[process->global_path[path]];
    }
    array_free(&numbers);
    array_free(&bytes);
    pearl_tree_free(&own);
    return fits;
}

/* Where several paths of a process have become one, the first takes the events of all. `first` leads to it. */
static void move_events(struct pearl_trace *trace, struct pearl_process *process, const uint32_t *first)
{
    ARRAY_EACH (path, &process->tree.paths)
        path->parent = path->parent == PEARL_NO_PATH ? PEARL_NO_PATH : first[path->parent];
    ARRAY_EACH (path, &process->any_source_paths)
        *path = *path == PEARL_NO_PATH ? PEARL_NO_PATH : first[*path];
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        struct pearl_location *location = pearl_location(trace, process->first_location + thread);
        for (uint32_t event = 0; event < pearl_event_count(&location->timeline); event++)
            if (pearl_path_at(&location->timeline, event) != PEARL_NO_PATH)
                pearl_set_path(&location->timeline, event, first[pearl_path_at(&location->timeline, event)]);
    }
}

static void fold_process(struct pearl_trace *trace, struct pearl_process *process)
{
    uint32_t *first = xcalloc(process->tree.paths.count, sizeof *first);
    struct map seen = {0};
    for (uint32_t i = 0; i < process->tree.paths.count; i++) {
        struct pearl_path path = process->tree.paths.items[i];
        if (path.parent != PEARL_NO_PATH)
            path.parent = process->global_path[path.parent];
        process->global_path[i] = pearl_add_or_fold(&trace->tree, trace->defs, path, &process->lacks_paths);
        uint64_t *earlier = map_at(&seen, process->global_path[i]);
        *earlier = *earlier ? *earlier : i + 1;
        first[i] = (uint32_t)*earlier - 1;
    }
    move_events(trace, process, first);
    map_free(&seen);
    free(first);
}

/* Collective. What a process keeps depends on all before it, so the ranks take turns, and tell what they added. */
static void fold_in_turn(struct pearl_trace *trace)
{
    pearl_tree_free(&trace->tree);
    for (int rank = 0; rank < trace->world->size; rank++) {
        byte_array added = {0};
        size_t before = trace->tree.paths.count;
        if (rank == trace->world->rank)
            ARRAY_EACH (process, &trace->processes)
                fold_process(trace, process);
        if (trace->tree.paths.count > before)
            array_append(&added, trace->tree.paths.items + before,
                         (trace->tree.paths.count - before) * sizeof(struct pearl_path));
        communicator_broadcast(trace->world, rank, &added);
        for (size_t i = 0; i < added.count / sizeof(struct pearl_path); i++)
            pearl_tree_add(&trace->tree, ((const struct pearl_path *)added.items)[i], PEARL_NO_PATH);
        array_free(&added);
    }
}

void pearl_unify_trees(struct pearl_trace *trace)
{
    ARRAY_EACH (process, &trace->processes)
        process->global_path = xcalloc(process->tree.paths.count, sizeof *process->global_path);
    if (!merge_all(trace))
        fold_in_turn(trace);
    pearl_tree_seal(&trace->tree);
    ARRAY_EACH (process, &trace->processes)
        if (process->lacks_paths)
            pearl_note_problem(&trace->problems, PEARL_FOLDED_PATHS, 1, process->rank, "rank %u", process->rank);
}
