#include "analyzer/causes/profile.h"

enum { BLOCK = 64, FAN_OUT = 4, LONG_INTERVAL = 4 * BLOCK };

void ana_vector_open(struct ana_vector *vector, size_t path_count)
{
    *vector = (struct ana_vector){xcalloc(path_count, sizeof(int64_t)), xcalloc(path_count, sizeof(bool)),
                                  xcalloc(path_count, sizeof(uint32_t)), 0};
}

void ana_vector_close(struct ana_vector *vector)
{
    free(vector->ticks);
    free(vector->listed);
    free(vector->paths);
}

static void ana_vector_clear(struct ana_vector *vector)
{
    for (size_t i = 0; i < vector->count; i++) {
        vector->ticks[vector->paths[i]] = 0;
        vector->listed[vector->paths[i]] = false;
    }
    vector->count = 0;
}

/* Adds the events, or subtracts the waits, from `first` up to `end`, and returns the total of that. */
typedef int64_t (*scanner)(const struct ana_location *location, size_t first, size_t end, struct ana_vector *sum);

static int64_t scan_events(const struct ana_location *location, size_t first, size_t end, struct ana_vector *sum)
{
    const struct pearl_timeline timeline = location->trace->timeline;
    struct ana_vector own = *sum; /* which the stores cannot alias */
    int64_t total = 0;
    uint64_t from = first < end ? pearl_time(&timeline, (uint32_t)first) : 0;
    for (uint32_t event = (uint32_t)first; event < end; event++) {
        uint32_t path = pearl_path_at(&timeline, event);
        uint64_t until = pearl_time(&timeline, event + 1);
        if (path != PEARL_NO_PATH) {
            ana_vector_add(&own, path, (int64_t)(until - from));
            total += (int64_t)(until - from);
        }
        from = until;
    }
    *sum = own;
    return total;
}

static int64_t scan_waits(const struct ana_location *location, size_t first, size_t end, struct ana_vector *sum)
{
    int64_t total = 0;
    for (size_t i = first; i < end; i++) {
        const struct ana_wait *wait = &location->waits.items[i];
        if (wait->ticks)
            ana_vector_add(sum, pearl_path_at(&location->trace->timeline, wait->cut), -(int64_t)wait->ticks);
        total -= (int64_t)wait->ticks;
    }
    return total;
}

static int64_t add_blocks(const struct ana_block_level *level, size_t first, size_t end, struct ana_vector *sum)
{
    int64_t total = 0;
    for (size_t i = level->starts.items[first]; i < level->starts.items[end]; i++) {
        ana_vector_add(sum, level->shares.items[i].path, level->shares.items[i].ticks);
        total += level->shares.items[i].ticks;
    }
    return total;
}

static void build(const struct ana_location *location, scanner scan, size_t length, ana_level_array *levels)
{
    struct ana_vector sum;
    ana_vector_open(&sum, ana_path_count(location));
    for (size_t count = length / BLOCK; count; count /= FAN_OUT) {
        struct ana_block_level level = {0};
        array_push(&level.starts, 0);
        for (size_t block = 0; block < count; block++) {
            if (levels->count)
                add_blocks(array_last(levels), block * FAN_OUT, (block + 1) * FAN_OUT, &sum);
            else
                scan(location, block * BLOCK, (block + 1) * BLOCK, &sum);
            for (size_t i = 0; i < sum.count; i++)
                array_push(&level.shares, (struct ana_share){sum.ticks[sum.paths[i]], sum.paths[i]});
            array_push(&level.starts, level.shares.count);
            ana_vector_clear(&sum);
        }
        array_push(levels, level);
    }
    ana_vector_close(&sum);
}

static int64_t add_range(const struct ana_location *location, scanner scan, size_t length, ana_level_array *levels,
                         size_t first, size_t end, struct ana_vector *sum)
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

uint64_t ana_work_in(const struct ana_location *location, struct ana_blocks *blocks, struct ana_interval interval,
                     struct ana_vector *work)
{
    ana_vector_clear(work);
    add_range(location, scan_events, excess_u64(pearl_event_count(&location->trace->timeline), 1), &blocks->of_events,
              interval.first_event, interval.end_event, work);
    int64_t waiting = -add_range(location, scan_waits, location->waits.count, &blocks->of_waits, interval.first_wait,
                                 interval.end_wait, work);
    for (size_t i = 0; waiting && i < work->count; i++)
        if (work->ticks[work->paths[i]] < 0)
            work->ticks[work->paths[i]] = 0;
    return (uint64_t)waiting;
}

static void free_levels(ana_level_array *levels)
{
    ARRAY_EACH (level, levels) {
        array_free(&level->shares);
        array_free(&level->starts);
    }
    array_free(levels);
}

void ana_blocks_free(struct ana_blocks *blocks)
{
    free_levels(&blocks->of_events);
    free_levels(&blocks->of_waits);
}
