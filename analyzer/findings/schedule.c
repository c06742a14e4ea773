#include "analyzer/findings/schedule.h"

#include "common/sort.h"

uint64_t ana_makespan(const tick_array *pieces, uint32_t workers, uint64_t service)
{
    uint64_t *free_at = xcalloc(workers, sizeof *free_at); /* a heap, the earliest first */
    uint64_t served = 0, end = 0;
    ARRAY_EACH (piece, pieces) {
        served = max_u64(served, free_at[0]) + service;
        uint64_t done = served + *piece;
        size_t at = 0;
        for (size_t child; (child = 2 * at + 1) < workers; at = child) {
            child += child + 1 < workers && free_at[child + 1] < free_at[child];
            if (free_at[child] >= done)
                break;
            free_at[at] = free_at[child];
        }
        free_at[at] = done;
        end = max_u64(end, done);
    }
    free(free_at);
    return end;
}

static uint64_t longest_key(const void *piece, const void *unused)
{
    (void)unused;
    return ~*(const uint64_t *)piece;
}

uint64_t ana_gain_longest_first(tick_array *pieces, uint32_t workers, uint64_t service)
{
    uint64_t before = ana_makespan(pieces, workers, service);
    stable_sort_array(pieces, longest_key, NULL);
    return excess_u64(before, ana_makespan(pieces, workers, service));
}
