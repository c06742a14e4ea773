/* process_list.h - which processes an experiment's journals hold, how the run ended, and which rank of scout
 * converts which process.
 *
 * Rank 0 gathers the heads of all journals that were found (discovery.h). It chooses the run: the MPI job that took
 * the most core time, or without MPI the longest process of each launched rank. It aligns their clocks, and deals
 * the processes out in blocks of consecutive ranks with about equally many bytes. */
#ifndef CONVERT_PROCESS_LIST_H
#define CONVERT_PROCESS_LIST_H
#include "common/communicator.h"
#include "convert/clocks.h"
#include "convert/module.h"

enum { PROCESS_NAME_SIZE = 256 };

/* One measured process. */
struct process_entry {
    char name[PROCESS_NAME_SIZE]; /* of its directory among the journals; empty if the rank's journal is missing */
    struct journal_process head;
    uint32_t rank, threads;
    uint32_t streams; /* its further locations, once its owner has written them */
    uint64_t size;    /* of its threads' journals, in bytes */
    int owner;        /* the rank of scout that converts it */
    bool is_local;    /* on a host's own disk */
    struct clock_map clock;
    uint64_t end_time, exit_time; /* of its recording, and of the process as far as is known */
    uint64_t last_run_time;       /* if it may have been killed early: after this it was dead or blocked */
};

static inline uint64_t process_start_time(const struct process_entry *entry)
{
    return clock_map_time(&entry->clock, entry->head.first_clock.ticks);
}

char *process_directory(const char *experiment, const struct process_entry *entry); /* the caller frees it */

typedef ARRAY(struct process_entry) process_entries;

/* What every rank of scout knows. */
struct run_properties {
    uint32_t ranks;
    bool uses_mpi, is_summary, ended_normally;
    bool is_thinned;                  /* it has totals, and only stretches or a window of trace */
    bool is_running, is_seen_running; /* the first also if only scan's heartbeat is recent */
    uint64_t realtime_origin;         /* the wall-clock time, in nanoseconds, of time 0 */
};

/* A further MPI job in the same experiment. */
struct other_job {
    uint64_t id;
    string_array journals;
};

struct process_list {
    struct run_properties run;
    process_entries own; /* those that this rank of scout converts, by rank */
    /* On rank 0 */
    process_entries all;                /* by rank */
    string_array listed;                /* all of the directory's journals */
    string_array unread;                /* those that cannot be read, or lie on the disk of a host that no rank is on */
    string_array left_over;             /* those of further processes without MPI */
    ARRAY(struct other_job) other_jobs; /* in the order of starting */
    string_array warnings;
    json_t *launch; /* launch.json, or NULL */
};

/* Collective; all ranks return the same answer. Free the list either way. */
bool process_list_build(const struct communicator *world, const char *experiment, struct process_list *processes,
                        struct error *err);
void process_list_free(struct process_list *processes);

/* Of the first process; on rank 0. */
static inline uint64_t process_list_start_time(const struct process_list *processes)
{
    uint64_t start = UINT64_MAX;
    ARRAY_EACH (entry, &processes->all)
        if (*entry->name && process_start_time(entry) < start)
            start = process_start_time(entry);
    return start;
}

#endif
