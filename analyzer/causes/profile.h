/* profile.h - the time that each call path took within an interval of one location, less its waiting. Long intervals
 * are answered from a hierarchy of sums over blocks, so the cost follows the number of call paths in the interval,
 * not its length. Nothing here is collective. */
#ifndef ANALYZER_CAUSES_PROFILE_H
#define ANALYZER_CAUSES_PROFILE_H
#include "analyzer/waits/waits.h"

/* A sparse vector of ticks per call path: only the listed paths may have any. */
struct ana_profile {
    int64_t *ticks;
    bool *listed;
    uint32_t *paths;
    size_t count;
};

void ana_profile_open(struct ana_profile *profile, size_t path_count);
void ana_profile_close(struct ana_profile *profile);
void ana_profile_clear(struct ana_profile *profile);

static inline void ana_profile_add(struct ana_profile *profile, uint32_t path, int64_t ticks)
{
    if (!profile->listed[path]) {
        profile->listed[path] = true;
        profile->paths[profile->count++] = path;
    }
    profile->ticks[path] += ticks;
}

struct ana_block_level {
    ARRAY(struct ana_path_ticks) sums;
    ARRAY(size_t) starts; /* of each block's sums, and the end of the last */
};

typedef struct {
    struct ana_block_level *items;
    size_t count, capacity;
    size_t scanned; /* in long intervals, before the levels were built */
} ana_level_array;

/* Built when first needed. A zeroed one is empty. */
struct ana_blocks {
    ana_level_array of_events, of_waits, of_devices;
};

void ana_blocks_free(struct ana_blocks *blocks);

struct ana_interval {
    uint32_t first_event, end_event;
    uint32_t first_wait, end_wait;
};

/* Sets `work` to the work in the interval, nowhere below zero, and returns the waiting in it. */
uint64_t ana_work_in(const struct ana_location_waits *location, struct ana_blocks *blocks, struct ana_interval interval,
                     struct ana_profile *work);

/* The same, so that ranks compare function by function: a short span of sampled code counts as its mix, and a thread
 * that waits for its device does the device's work. The two must not share blocks. */
uint64_t ana_comparable_work_in(const struct ana_location_waits *location, struct ana_blocks *blocks,
                                struct ana_interval interval, struct ana_profile *work);
#endif
