/* digest.h - all that square has to say about a report, as one JSON object. `--json` prints it, and the
 * listing and the page show it, so the three cannot disagree. doc/square.md lists its keys. */
#ifndef SQUARE_DIGEST_DIGEST_H
#define SQUARE_DIGEST_DIGEST_H
#include "tools/square/report.h"

#define DIGEST_FORMAT 1

json_t *digest_make(struct report *report);

/* Its parts that live in files of their own. Each returns a new value. */
json_t *digest_resources(struct report *report); /* counters, I/O, memory */
json_t *digest_what_if(struct report *report);
json_t *digest_caveats(struct report *report); /* what limits trust */

/* Of calls that never returned: the sum, and a new list like the "waits" of analysis.json. */
double digest_unfinished_seconds(struct report *report);
json_t *digest_unfinished_waits(struct report *report);

const char *say_devices(struct report *report); /* "" if none has worked */
/* A verdict on a loss that has no finding, if it exceeds that share of the run; else NULL. */
const char *say_loss_at_devices(struct report *report, const json_t *efficiency, double tolerated);

/* libraries.c. Unless many samples have no name, the first gives "" and the second NULL. */
const char *say_libraries(const struct report *report);
const char *say_how_to_name(const struct report *report);

/* "rank 3 reaches MPI_Init ... late"; NULL unless that costs much of the run. */
const char *say_late_start(const struct report *report);
#endif
