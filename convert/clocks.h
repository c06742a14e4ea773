/* clocks.h - puts all processes on one time axis, by linear correction of offset and drift.
 *
 * Each host gets one linear map from its ticks to the run's time, so the processes of a host never disagree. The map
 * starts from the host's wall clock. It is then fitted to rank 0's host by Tukey's resistant line through the
 * synchronisation points: the moments at which all ranks left a collective together. */
#ifndef CONVERT_CLOCKS_H
#define CONVERT_CLOCKS_H
#include <stdint.h>

/* time = `time` + (ticks - `ticks`) * `scale` */
struct clock_map {
    uint64_t ticks, time;
    double scale;
};

static inline uint64_t clock_map_time(const struct clock_map *map, uint64_t ticks)
{
    /* The bounds keep a garbled journal's arithmetic defined. */
    double since = (double)((int64_t)(ticks - map->ticks) % (INT64_C(1) << 56)) * map->scale;
    return map->time + (since > -0x1p63 && since < 0x1p63 ? (uint64_t)(int64_t)since : 0);
}

/* The reverse, up to rounding; 0 for a time before the clock's start. */
static inline uint64_t clock_map_ticks(const struct clock_map *map, uint64_t time)
{
    double since = (double)(int64_t)(time - map->time) / map->scale;
    return since > -0x1p62 && since < 0x1p62 && since > -(double)map->ticks ? map->ticks + (uint64_t)(int64_t)since : 0;
}

/* On rank 0: fills each entry's clock and end times, and the run's origin. `ended` is wall-clock nanoseconds, or 0. */
struct process_list;
void clocks_align(struct process_list *processes, uint64_t ended);
#endif
