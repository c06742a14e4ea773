/* unexplained.h - the time of a long run that its traced stretches cannot stand for, such as a checkpoint between two
 * of them. scout has stored it as a metric; every other report has none. */
#ifndef SQUARE_FINDINGS_UNEXPLAINED_H
#define SQUARE_FINDINGS_UNEXPLAINED_H
#include "tools/square/report.h"

/* Reduces a call path's row of times to their unexplained part. */
void unexplained_narrow(const struct report *report, uint32_t path, double *row);

/* Those in which ranks, or the threads of a team, may have waited for each other. */
struct unexplained_calls {
    double seconds;   /* of all threads */
    uint32_t longest; /* call path, or CUBE_NONE */
};
struct unexplained_calls unexplained_calls_of(struct report *report, enum model model);

/* Whether those calls could hide a finding that would lead the listing. */
bool unexplained_is_notable(struct report *report, enum model model);
/* If they could, a clause that says where; else NULL. */
const char *say_unexplained(struct report *report);

/* Whether the replay lacks too much of a region's time to tell its gain. */
bool unexplained_is_much_of(struct report *report, uint32_t region);
#endif
