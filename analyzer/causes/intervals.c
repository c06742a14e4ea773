#include "analyzer/causes/intervals.h"

#include "common/sort.h"

static uint64_t point_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_sync_point *point = item;
    return pearl_pair(point->event, point->peer);
}

struct sync_history {
    const struct pearl_defs *defs;
    const index_array *subsets;
    const struct ana_sync_point *points;
    struct map last_with; /* per location */
    index_array groups;   /* the last point of each group, the latest last */
};

static bool includes(const struct sync_history *history, const struct ana_sync_point *point, uint32_t location)
{
    const struct pearl_defs *defs = history->defs;
    uint32_t process = pearl_process_of(defs, location);
    if (point->peer >= defs->groups.count) {
        const index_array *subset = &history->subsets[point->peer - defs->groups.count];
        return pearl_search(subset->items, subset->count, process) != PEARL_NONE;
    }
    const struct pearl_group *group = &defs->groups.items[point->peer];
    return pearl_group_rank(defs, group, group->of_threads ? location : process) != PEARL_NONE;
}

static uint32_t look_back(const struct sync_history *history, const struct ana_sync_point *own)
{
    /* A barrier's interval starts at the team's last point, whatever locks were passed since. */
    bool groups_only = own->flags & ANA_POINT_AMONG_THREADS && own->flags & ANA_POINT_END_ONLY;
    const uint64_t *pair = groups_only ? NULL : map_find(&history->last_with, own->peer);
    uint32_t found = pair ? (uint32_t)*pair : PEARL_NONE;
    for (size_t i = history->groups.count; i-- > 0;) {
        uint32_t index = history->groups.items[i];
        const struct ana_sync_point *point = &history->points[index];
        if (pair && index < found)
            break;
        if (!((point->flags ^ own->flags) & ANA_POINT_AMONG_THREADS) && includes(history, point, own->peer))
            return index;
    }
    return found;
}

static void remember(struct sync_history *history, uint32_t index)
{
    enum { RECENT = 16 };
    const struct ana_sync_point *point = &history->points[index];
    if (point->flags & ANA_POINT_END_ONLY)
        return;
    if (!(point->flags & ANA_POINT_OF_GROUP)) {
        *map_at(&history->last_with, point->peer) = index;
        return;
    }
    index_array *groups = &history->groups;
    for (size_t i = groups->count; i-- > excess_u64(groups->count, RECENT);)
        if (history->points[groups->items[i]].peer == point->peer) {
            memmove(groups->items + i, groups->items + i + 1, (--groups->count - i) * sizeof *groups->items);
            break;
        }
    array_push(groups, index);
}

struct ana_intervals ana_find_intervals(const struct pearl_defs *defs, struct ana_sync_points *points,
                                        const struct ana_location_waits *location)
{
    ana_sync_point_array *own = ana_sync_points_at(points, location->number);
    stable_sort_array(own, point_key, NULL);
    struct ana_intervals intervals = {xcalloc(own->count, sizeof *intervals.of_point),
                                      xcalloc(location->waits.count, sizeof *intervals.wait_since)};
    struct sync_history history = {.defs = defs, .subsets = points->subsets.items, .points = own->items};
    uint32_t remembered = 0;
    uint32_t waits = 0;
    ARRAY_EACH (point, own) {
        struct ana_point_interval *interval = &intervals.of_point[point - own->items];
        for (; own->items[remembered].event < point->event; remembered++)
            remember(&history, remembered);
        while (waits < location->waits.count && location->waits.items[waits].event < point->event)
            waits++;
        interval->waits_before = waits;
        if (point->flags & (ANA_POINT_WAITER | ANA_POINT_CAUSE))
            interval->since = look_back(&history, point);
        for (uint32_t i = waits; point->flags & ANA_POINT_WAITER && i < location->waits.count &&
                                 location->waits.items[i].event == point->event;
             i++)
            if (location->waits.items[i].cause_location == point->peer)
                intervals.wait_since[i] = interval->since;
    }
    map_free(&history.last_with);
    array_free(&history.groups);
    return intervals;
}

void ana_intervals_free(struct ana_intervals *intervals)
{
    free(intervals->of_point);
    free(intervals->wait_since);
}
