/* lines.h - a function's hottest source lines, from the samples that run.json has added up, and their text. */
#ifndef SQUARE_LINES_H
#define SQUARE_LINES_H
#include "tools/square/report.h"

enum line_choice {
    LINES_OWN,          /* where its own time goes; for a system library's function, the lines that call it */
    LINES_WITH_CALLEES, /* with the time of the system's libraries that it calls */
    /* The same, ordered by how much more the busiest has than the mean. */
    LINES_UNEVEN_RANKS,
    LINES_UNEVEN_THREADS,
};

/* Gives an entry of the digest its key "lines", if any were sampled. */
void lines_add(const struct report *report, const struct cube_region *region, enum line_choice choice, json_t *entry);

/* Such as "has changed since the run began", at that many seconds since 1970; NULL if its text may be shown. */
const char *source_why_unusable(double started, const char *file);
/* A line without its indentation, or "" if the file is unusable. */
const char *say_source_line(double started, const char *file, int line);
#endif
