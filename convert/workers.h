/* workers.h - which threads of a rank are those of its workers (journal/format.h), and when those ended.
 *
 * A worker mostly ends without a word, or is killed. So it and its parent note each moment at which it may have ended,
 * and the first of these after its events counts. */
#ifndef CONVERT_WORKERS_H
#define CONVERT_WORKERS_H
#include "common/array.h"
#include "common/map.h"

struct worker_end {
    uint64_t pid, time;
};

/* Zeroed, it is empty. */
struct workers {
    struct map pids; /* by thread */
    ARRAY(struct worker_end) ends;
};

void workers_note_end(struct workers *workers, uint64_t pid, uint64_t time);
void workers_sort_ends(struct workers *workers);                                        /* once all are noted */
uint64_t workers_first_end(const struct workers *workers, uint64_t pid, uint64_t from); /* 0 if there is none */
void workers_free(struct workers *workers);
#endif
