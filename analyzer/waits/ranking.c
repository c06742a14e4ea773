#include "analyzer/waits/ranking.h"

static int compare_totals(const void *left, const void *right)
{
    const struct ana_path_statistics *a = left;
    const struct ana_path_statistics *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return pearl_pair(a->pattern, a->path) < pearl_pair(b->pattern, b->path) ? -1 : 1;
}

/* Empty on all ranks but 0. */
static ana_path_statistics_array merge_ranks(const struct communicator *world, const struct ana_statistics *own)
{
    byte_array bytes = {0};
    array_append(&bytes, own->entries.items, own->entries.count * sizeof *own->entries.items);
    byte_array *all = communicator_gather(world, &bytes);
    struct ana_statistics merged = {0};
    for (int rank = 0; all && rank < world->size; rank++)
        for (size_t i = 0; i < all[rank].count / sizeof(struct ana_path_statistics); i++) {
            const struct ana_path_statistics *theirs = (const struct ana_path_statistics *)all[rank].items + i;
            struct ana_path_statistics *entry = ana_statistics_of(&merged, theirs->pattern, theirs->path);
            entry->total += theirs->total;
            entry->count += theirs->count;
            ana_keep_worse(&entry->worst, theirs->worst);
            ana_keep_worse(&entry->severe, theirs->severe);
        }
    communicator_free_arrays(world, all);
    map_free(&merged.indices);
    return merged.entries;
}

struct ana_ranking ana_rank_waiting_paths(const struct communicator *world, const struct ana_patterns *patterns,
                                          const struct ana_statistics *statistics)
{
    struct ana_ranking ranking = {.all = merge_ranks(world, statistics)};
    array_sort(&ranking.all, compare_totals);
    byte_array bytes = {0};
    ARRAY_EACH (entry, &ranking.all)
        if (entry->total && patterns->all[entry->pattern].is.unit == TARRY_TICKS &&
            bytes.count < ANA_MOST_RANKED_PATHS * sizeof *entry)
            array_append(&bytes, entry, sizeof *entry);
    communicator_broadcast(world, 0, &bytes);
    array_append(&ranking.longest, bytes.items, bytes.count / sizeof(struct ana_path_statistics));
    array_free(&bytes);
    return ranking;
}

void ana_ranking_free(struct ana_ranking *ranking)
{
    array_free(&ranking->all);
    array_free(&ranking->longest);
}
