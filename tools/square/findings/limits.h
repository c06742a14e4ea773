/* limits.h - what keeps a fix from gaining all the time that it takes off the critical path. */
#ifndef SQUARE_FINDINGS_LIMITS_H
#define SQUARE_FINDINGS_LIMITS_H
#include "tools/square/findings/findings.h"

struct limits {
    struct report *report;
    const site_array *sites;
    double *busy;       /* by location: computation and file I/O */
    double team_weight; /* the ranks' mean waiting if each counts once per thread, over the plain mean */
    double outside_idle;
};

struct limits limits_make(struct report *report, const site_array *sites);
void limits_free(struct limits *limits);

/* Lowers the gains of a finding and its causes, and sets its rival. `caused` is from sites_caused_by(). */
void limits_apply(const struct limits *limits, struct finding *finding, const double *caused);
#endif
