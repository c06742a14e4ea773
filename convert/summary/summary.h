/* summary.h - from the threads' profiles to summary.cubex. Each rank of scout names the call paths of its own
 * processes, and mails them with their values to rank 0, which writes the report. */
#ifndef CONVERT_SUMMARY_SUMMARY_H
#define CONVERT_SUMMARY_SUMMARY_H
#include "convert/conversion.h"
#include "journal/profile/profile.h"

/* A summary mails no definitions. Paths and counters are numbered by each sender in the order of their mail. */
enum { MAIL_PATH = MAIL_DEFINITION, MAIL_COUNTER, MAIL_THREAD };

/* Path 0 is the program, and has no mail. */
struct path_mail {
    uint32_t parent, site_line, line, last_line;
    uint8_t paradigm, role, origin, unused;
    char texts[]; /* name, canonical name, file and the site's file, each ended by a zero byte */
};

/* The columns of values after the amounts; from COLUMN_COUNTER on, those of the sender's MAIL_COUNTER. */
enum { COLUMN_TIME = AMOUNT_COUNTER, COLUMN_VISITS, COLUMN_SHORTEST, COLUMN_LONGEST, COLUMN_COUNTER };

struct cell {
    uint32_t metric, path;
    double value;
};

struct thread_mail {
    uint32_t thread, is_worker;
    uint64_t trace_bytes;
    uint64_t standing_ns; /* how long it had been in standing_path when its journal ended */
    uint32_t standing_path, unused;
    struct cell cells[];
};

/* What one rank of scout has named so far. */
struct summary_names {
    struct intern paths, counters;
};

/* load.c: the thread's profile with all its records, but with its frames still open. Warns and returns false if
 * there is none. Release it either way. */
bool summary_load(struct process *process, uint32_t thread, struct profile *profile);

/* threads.c: posts the mail for all of a process's threads. */
void summary_post_process(struct process *process, struct summary_names *names);

/* standing.c: on rank 0, the `standing` part of run.json, from the call path in which each rank's first thread was. */
struct cube;
struct standing_place {
    uint32_t rank, path;
    double seconds;
};
json_t *summary_standing(const struct cube *cube, const struct standing_place *places, size_t count);
#endif
