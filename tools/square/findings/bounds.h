/* bounds.h - upper bounds on a gain: the waiting that a fix can fill, and the other work of the thread that would be
 * critical next. */
#ifndef SQUARE_FINDINGS_BOUNDS_H
#define SQUARE_FINDINGS_BOUNDS_H
#include "tools/square/findings/findings.h"

struct gain_bounds {
    struct report *report;
    const wait_site_array *sites;
    double *busy;       /* by location: computation and file I/O */
    double team_weight; /* the ranks' mean waiting if each counts once per thread, over the plain mean */
    double outside_idle;
};

struct gain_bounds bounds_make(struct report *report, const wait_site_array *sites);
void bounds_free(struct gain_bounds *bounds);

/* Lowers the gains of a finding and its causes, and sets the next critical thread. `caused` is from
 * wait_sites_caused_by(). */
void bounds_apply(const struct gain_bounds *bounds, struct finding *finding, const double *caused);
#endif
