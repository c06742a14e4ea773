/* census.h - which processes an experiment's journals hold, how the run ended, and who converts what. */
#ifndef CONVERT_CENSUS_H
#define CONVERT_CENSUS_H
#include "common/communicator.h"
#include "convert/module.h"

enum { CENSUS_NAME_SIZE = 256 };

/* time = `time` + (ticks - `ticks`) * `scale` */
struct clock_map {
    uint64_t ticks, time;
    double scale;
};

static inline uint64_t clock_map_time(const struct clock_map *map, uint64_t ticks)
{
    /* The bound keeps a garbled journal's arithmetic defined. */
    int64_t since = (int64_t)(ticks - map->ticks) % (INT64_C(1) << 56);
    return map->time + (uint64_t)(int64_t)((double)since * map->scale);
}

struct census_entry {
    char name[CENSUS_NAME_SIZE]; /* of its directory among the journals; empty if the rank's journal is missing */
    struct journal_process head;
    uint32_t rank, threads;
    uint64_t size;
    int owner;     /* the rank of scout that converts it */
    bool is_local; /* on a host's own disk */
    struct clock_map clock;
    uint64_t end_time, exit_time; /* of its recording, and of the process as far as is known */
};

static inline uint64_t census_start_time(const struct census_entry *entry)
{
    return clock_map_time(&entry->clock, entry->head.first_clock.ticks);
}

typedef ARRAY(struct census_entry) census_entries;

/* What every rank of scout knows. */
struct census_run {
    uint32_t ranks;
    bool uses_mpi, is_summary, ended_normally;
    bool is_running, is_seen_running; /* the first also if only scan's heartbeat is recent */
    uint64_t realtime_origin;         /* the wall-clock time, in nanoseconds, of time 0 */
};

struct other_job {
    uint64_t id;
    string_array journals;
};

struct census {
    struct census_run run;
    census_entries own; /* by rank */
    /* On rank 0 */
    census_entries all;                 /* by rank */
    string_array listed;                /* all of the directory's journals */
    string_array unread;                /* those that cannot be read, or lie on the disk of a host that no rank is on */
    string_array left_over;             /* those of further processes without MPI */
    ARRAY(struct other_job) other_jobs; /* in the order of starting */
    string_array warnings;
    json_t *launch; /* or NULL */
};

/* Collective; all ranks return the same answer. Free the census either way. */
bool census_take(const struct communicator *world, const char *experiment, struct census *census, struct error *err);
void census_free(struct census *census);

/* clocks.c: fills each entry's clock and end times, and the run's origin. `ended` is wall-clock nanoseconds, or 0. */
void census_align_clocks(struct census *census, uint64_t ended);
#endif
