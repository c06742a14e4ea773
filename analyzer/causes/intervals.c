/* Finds, for both sides of each wait, the point at which they last met. */
#include "analyzer/analysis.h"
#include "common/sort.h"

static uint64_t point_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_point *point = item;
    return pearl_pair(point->event, point->peer);
}

struct history {
    const struct analysis *analysis;
    const struct ana_point *points;
    struct map last_with; /* per location */
    index_array groups;   /* the last point of each group, the latest last */
};

static bool includes(const struct analysis *analysis, const struct ana_point *point, uint32_t location)
{
    const struct pearl_defs *defs = analysis->trace->defs;
    uint32_t process = pearl_process_of(defs, location);
    if (point->peer >= defs->groups.count) {
        const index_array *subset = &analysis->subsets.items[point->peer - defs->groups.count];
        return pearl_search(subset->items, subset->count, process) != PEARL_NONE;
    }
    const struct pearl_group *group = &defs->groups.items[point->peer];
    return pearl_group_rank(defs, group, group->of_threads ? location : process) != PEARL_NONE;
}

static uint32_t look_back(const struct history *history, const struct ana_point *own)
{
    /* A barrier's interval starts at the team's last point, whatever locks were passed since. */
    bool groups_only = own->flags & ANA_THREADS && own->flags & ANA_SILENT;
    const uint64_t *pair = groups_only ? NULL : map_find(&history->last_with, own->peer);
    uint32_t found = pair ? (uint32_t)*pair : PEARL_NONE;
    for (size_t i = history->groups.count; i-- > 0;) {
        uint32_t index = history->groups.items[i];
        const struct ana_point *point = &history->points[index];
        if (pair && index < found)
            break;
        if (!((point->flags ^ own->flags) & ANA_THREADS) && includes(history->analysis, point, own->peer))
            return index;
    }
    return found;
}

static void remember(struct history *history, uint32_t index)
{
    enum { RECENT = 16 };
    const struct ana_point *point = &history->points[index];
    if (point->flags & ANA_SILENT)
        return;
    if (!(point->flags & ANA_IN_GROUP)) {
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

void ana_find_intervals(struct analysis *analysis, struct ana_location *location)
{
    stable_sort_array(&location->points, point_key, NULL);
    struct history history = {.analysis = analysis, .points = location->points.items};
    uint32_t remembered = 0;
    uint32_t waits = 0;
    ARRAY_EACH (point, &location->points) {
        for (; location->points.items[remembered].event < point->event; remembered++)
            remember(&history, remembered);
        while (waits < location->waits.count && location->waits.items[waits].event < point->event)
            waits++;
        point->waits_before = waits;
        if (point->flags & (ANA_WAITER | ANA_CAUSE))
            point->since = look_back(&history, point);
        for (uint32_t i = waits;
             point->flags & ANA_WAITER && i < location->waits.count && location->waits.items[i].event == point->event;
             i++)
            if (location->waits.items[i].cause_location == point->peer)
                location->waits.items[i].order = point->since;
    }
    map_free(&history.last_with);
    array_free(&history.groups);
}
