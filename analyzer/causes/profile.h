/* profile.h - what each call path took within an interval of one location, less its waiting.
 * Long intervals are answered from sums over blocks, so the cost follows the number of call paths
 * in the interval, not its length. */
#ifndef ANALYZER_CAUSES_PROFILE_H
#define ANALYZER_CAUSES_PROFILE_H
#include "analyzer/analysis.h"

/* Ticks per call path; only the listed paths may have any. */
struct ana_vector {
    int64_t *ticks;
    bool *listed;
    uint32_t *paths;
    size_t count;
};

void ana_vector_open(struct ana_vector *vector, size_t path_count);
void ana_vector_close(struct ana_vector *vector);

static inline void ana_vector_add(struct ana_vector *vector, uint32_t path, int64_t ticks)
{
    if (!vector->listed[path]) {
        vector->listed[path] = true;
        vector->paths[vector->count++] = path;
    }
    vector->ticks[path] += ticks;
}

struct ana_share {
    int64_t ticks;
    uint32_t path;
};

struct ana_block_level {
    ARRAY(struct ana_share) shares;
    ARRAY(size_t) starts; /* of each block's shares, and the end of the last */
};

typedef struct {
    struct ana_block_level *items;
    size_t count, capacity;
    size_t scanned; /* in long intervals, before the levels were built */
} ana_level_array;

/* Built when first needed. A zeroed one is empty. */
struct ana_blocks {
    ana_level_array of_events, of_waits;
};

void ana_blocks_free(struct ana_blocks *blocks);

struct ana_interval {
    uint32_t first_event, end_event;
    uint32_t first_wait, end_wait;
};

/* Sets the vector to the work in the interval, nowhere below zero, and returns the waiting in it. */
uint64_t ana_work_in(const struct ana_location *location, struct ana_blocks *blocks, struct ana_interval interval,
                     struct ana_vector *work);
#endif
