/* summary.h - from the threads' profiles (journal/profile/profile.h) to summary.cubex. Each rank of scout names the
 * call paths of its own processes. One gather brings these and their values to rank 0, which writes the report. */
#ifndef CONVERT_SUMMARY_SUMMARY_H
#define CONVERT_SUMMARY_SUMMARY_H
#include "convert/bindings.h"
#include "journal/profile/profile.h"

/* Collective, and includes the gather; all ranks return the same answer. */
bool summary_convert(struct conversion *conversion, const char *directory, struct error *err);

/* Path 0 is the program, and has no item. */
struct path_item {
    uint32_t parent, site_line, line, last_line;
    uint8_t paradigm, role, origin, scope; /* the last is a recursion_scope */
    char texts[]; /* name, canonical name, file and the site's file, each ended by a zero byte */
};

/* The columns of values after the amounts; from COLUMN_COUNTER on, those of the sender's GATHER_COUNTER. */
enum {
    COLUMN_TIME = AMOUNT_COUNTER,
    COLUMN_VISITS,
    COLUMN_SHORTEST,
    COLUMN_LONGEST,
    COLUMN_UNFINISHED,
    COLUMN_PART, /* one for each time_part */
    COLUMN_COUNTER = COLUMN_PART + TIME_PARTS
};

struct summary_value {
    uint32_t metric, path;
    double value;
};

struct thread_item {
    uint32_t thread, is_worker;
    uint64_t trace_bytes;
    uint64_t last_ns; /* how long it had been in last_path when its journal ended */
    uint32_t last_path, unused;
    char stream[CONVERT_NAME_SIZE]; /* the name of a device's stream; empty for a thread */
    struct summary_value values[];
};

/* What one rank of scout has named so far. */
struct summary_names {
    struct intern paths, counters;
};

/* load.c: the thread's profile with all its records, but with its frames still open. Warns and returns false if
 * there is none. Release it either way. */
bool summary_load(struct process *process, uint32_t thread, struct profile *profile, struct journal_thread *head);

/* threads.c: adds a thread_item to the gather for each of a process's threads. */
void summary_add_process(struct process *process, struct summary_names *names);

/* last_state.c: on rank 0, the key "standing" of run.json, from the last call path of each rank's first thread. */
struct cube;
struct last_call_path {
    uint32_t rank, path;
    double seconds;
};
json_t *summary_last_state(const struct cube *cube, const struct last_call_path *last_paths, size_t count);
#endif
