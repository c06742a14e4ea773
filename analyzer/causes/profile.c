#include "analyzer/causes/profile.h"

enum { BLOCK = 64, FAN_OUT = 4, LONG_INTERVAL = 4 * BLOCK };

void ana_profile_open(struct ana_profile *profile, size_t path_count)
{
    *profile = (struct ana_profile){xcalloc(path_count, sizeof(int64_t)), xcalloc(path_count, sizeof(bool)),
                                    xcalloc(path_count, sizeof(uint32_t)), 0};
}

void ana_profile_close(struct ana_profile *profile)
{
    free(profile->ticks);
    free(profile->listed);
    free(profile->paths);
}

void ana_profile_clear(struct ana_profile *profile)
{
    for (size_t i = 0; i < profile->count; i++) {
        profile->ticks[profile->paths[i]] = 0;
        profile->listed[profile->paths[i]] = false;
    }
    profile->count = 0;
}

/* Adds the events, or subtracts the waits, from `first` up to `end`, and returns the total of that. */
typedef int64_t (*range_scanner)(const struct ana_location_waits *location, size_t first, size_t end,
                                 struct ana_profile *sum);

static int64_t scan_events(const struct ana_location_waits *location, size_t first, size_t end, struct ana_profile *sum)
{
    const struct pearl_timeline timeline = location->trace->timeline;
    struct ana_profile own = *sum; /* which the stores cannot alias */
    int64_t total = 0;
    uint64_t from = first < end ? pearl_time(&timeline, (uint32_t)first) : 0;
    for (uint32_t event = (uint32_t)first; event < end; event++) {
        uint32_t path = pearl_path_at(&timeline, event);
        uint64_t until = pearl_time(&timeline, event + 1);
        if (path != PEARL_NO_PATH) {
            ana_profile_add(&own, path, (int64_t)(until - from));
            total += (int64_t)(until - from);
        }
        from = until;
    }
    *sum = own;
    return total;
}

static void add_mix(struct ana_profile *sum, const pearl_mix *mix, int64_t ticks)
{
    int64_t left = ticks;
    for (const struct pearl_ingredient *each = mix->items + 1; each < mix->items + mix->count; each++) {
        int64_t part = (int64_t)((float)ticks * each->share);
        ana_profile_add(sum, each->number, part);
        left -= part;
    }
    ana_profile_add(sum, mix->items->number, left);
}

static int64_t scan_mixed_events(const struct ana_location_waits *location, size_t first, size_t end,
                                 struct ana_profile *sum)
{
    const struct pearl_spans *spans = &location->trace->spans;
    const struct pearl_timeline *timeline = &location->trace->timeline;
    int64_t total = 0;
    size_t next = FIRST_WHERE(i, 0, spans->count, spans->items[i].end > first);
    for (; next < spans->count && spans->items[next].first < end; next++) {
        const struct pearl_span *span = &spans->items[next];
        uint32_t from = (uint32_t)max_u64(first, span->first), until = (uint32_t)min_u64(end, span->end);
        int64_t ticks = (int64_t)(pearl_time(timeline, until) - pearl_time(timeline, from));
        total += scan_events(location, first, from, sum) + ticks;
        add_mix(sum, &spans->mixes.items[span->mix].largest, ticks);
        first = until;
    }
    return total + scan_events(location, first, end, sum);
}

static int64_t scan_waits(const struct ana_location_waits *location, size_t first, size_t end, struct ana_profile *sum)
{
    int64_t total = 0;
    for (size_t i = first; i < end; i++) {
        const struct ana_wait *wait = &location->waits.items[i];
        if (wait->ticks)
            ana_profile_add(sum, pearl_path_at(&location->trace->timeline, wait->enter_event), -(int64_t)wait->ticks);
        total -= (int64_t)wait->ticks;
    }
    return total;
}

static int64_t scan_awaited(const struct ana_location_waits *location, size_t first, size_t end,
                            struct ana_profile *sum)
{
    int64_t total = 0;
    for (size_t i = location->first_awaited[first]; i < location->first_awaited[end]; i++) {
        ana_profile_add(sum, location->awaited.items[i].path, location->awaited.items[i].ticks);
        total += location->awaited.items[i].ticks;
    }
    return total;
}

static int64_t add_blocks(const struct ana_block_level *level, size_t first, size_t end, struct ana_profile *sum)
{
    int64_t total = 0;
    for (size_t i = level->starts.items[first]; i < level->starts.items[end]; i++) {
        ana_profile_add(sum, level->sums.items[i].path, level->sums.items[i].ticks);
        total += level->sums.items[i].ticks;
    }
    return total;
}

static void build(const struct ana_location_waits *location, range_scanner scan, size_t length, ana_level_array *levels)
{
    struct ana_profile sum;
    ana_profile_open(&sum, pearl_path_count(location->trace));
    for (size_t count = length / BLOCK; count; count /= FAN_OUT) {
        struct ana_block_level level = {0};
        array_push(&level.starts, 0);
        for (size_t block = 0; block < count; block++) {
            if (levels->count)
                add_blocks(array_last(levels), block * FAN_OUT, (block + 1) * FAN_OUT, &sum);
            else
                scan(location, block * BLOCK, (block + 1) * BLOCK, &sum);
            for (size_t i = 0; i < sum.count; i++)
                array_push(&level.sums, (struct ana_path_ticks){sum.ticks[sum.paths[i]], sum.paths[i]});
            array_push(&level.starts, level.sums.count);
            ana_profile_clear(&sum);
        }
        array_push(levels, level);
    }
    ana_profile_close(&sum);
}

static int64_t add_range(const struct ana_location_waits *location, range_scanner scan, size_t length,
                         ana_level_array *levels, size_t first, size_t end, struct ana_profile *sum)
{
    if (first >= end)
        return 0;
    /* Building costs a pass over everything, so it waits until plain scans have cost a few. */
    if (end - first < LONG_INTERVAL || (!levels->count && (levels->scanned += end - first) < 4 * length))
        return scan(location, first, end, sum);
    if (!levels->count)
        build(location, scan, length, levels);
    size_t low = (first + BLOCK - 1) / BLOCK;
    size_t high = end / BLOCK;
    int64_t total = scan(location, first, low * BLOCK, sum) + scan(location, high * BLOCK, end, sum);
    ARRAY_EACH (level, levels) {
        size_t above_low = (low + FAN_OUT - 1) / FAN_OUT;
        size_t above_high = high / FAN_OUT;
        if (above_low >= above_high)
            return total + add_blocks(level, low, high, sum);
        total += add_blocks(level, low, above_low * FAN_OUT, sum) + add_blocks(level, above_high * FAN_OUT, high, sum);
        low = above_low;
        high = above_high;
    }
    return total;
}

static uint64_t work_in(const struct ana_location_waits *location, range_scanner scan, struct ana_blocks *blocks,
                        struct ana_interval interval, struct ana_profile *work)
{
    ana_profile_clear(work);
    add_range(location, scan, excess_u64(pearl_event_count(&location->trace->timeline), 1), &blocks->of_events,
              interval.first_event, interval.end_event, work);
    int64_t waiting = -add_range(location, scan_waits, location->waits.count, &blocks->of_waits, interval.first_wait,
                                 interval.end_wait, work);
    for (size_t i = 0; waiting && i < work->count; i++)
        if (work->ticks[work->paths[i]] < 0)
            work->ticks[work->paths[i]] = 0;
    return (uint64_t)waiting;
}

uint64_t ana_work_in(const struct ana_location_waits *location, struct ana_blocks *blocks, struct ana_interval interval,
                     struct ana_profile *work)
{
    return work_in(location, scan_events, blocks, interval, work);
}

uint64_t ana_comparable_work_in(const struct ana_location_waits *location, struct ana_blocks *blocks,
                                struct ana_interval interval, struct ana_profile *work)
{
    uint64_t waiting = work_in(location, scan_mixed_events, blocks, interval, work);
    if (location->first_awaited)
        waiting -= (uint64_t)add_range(location, scan_awaited, location->waits.count, &blocks->of_devices,
                                       interval.first_wait, interval.end_wait, work);
    return waiting;
}

static void free_levels(ana_level_array *levels)
{
    ARRAY_EACH (level, levels) {
        array_free(&level->sums);
        array_free(&level->starts);
    }
    array_free(levels);
}

void ana_blocks_free(struct ana_blocks *blocks)
{
    free_levels(&blocks->of_events);
    free_levels(&blocks->of_waits);
    free_levels(&blocks->of_devices);
}
