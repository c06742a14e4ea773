/* scale.h - makes the analysis of a long run's stretches describe the whole run; doc/stretches.md has the method. It is
 * a ratio estimator, calibrated to the exact totals in summary.cubex. Without those, nothing is multiplied, and the
 * results describe the stretches alone.
 *
 * The functions are collective, and are called in this order. They do nothing for NULL, which is a whole trace's. */
#ifndef ANALYZER_SCALE_SCALE_H
#define ANALYZER_SCALE_SCALE_H
#include "analyzer/findings/findings.h"
#include "analyzer/scale/gaps.h"
#include "analyzer/scale/totals.h"

struct ana_scaling {
    struct pearl_trace *trace;
    uint64_t traced;          /* the length of all stretches */
    struct ana_twins *twins;  /* by process of this rank */
    struct ana_totals totals; /* empty unless it `is_sound` */
    double *visit_factors;    /* by call path of the whole trace */
    uint64_t *unexplained;    /* likewise; with the work below it that no stretch saw */
};

/* Before matching. Sets the trace's periods and factors (pearl/scale.h), and takes the gaps out of its call tree. */
struct ana_scaling *ana_scaling_prepare(struct pearl_trace *trace);

/* Once the waits and the time are counted, and before they are ranked. */
void ana_scale_statistics(const struct ana_scaling *scaling, const struct ana_patterns *patterns,
                          const struct ana_values *values, struct ana_statistics *statistics);

/* Before the replay. Leaves the time that the stretches explain, and no more. */
void ana_scale_values(const struct ana_scaling *scaling, const struct ana_patterns *patterns, struct ana_values *values,
                      const struct ana_ranking *ranking, struct ana_delay_costs *costs);

/* Before the report. Gives the call paths back the calls that gaps have cut and all their time, and holds the replay
 * to the run's true length. */
void ana_scale_conclusions(const struct ana_scaling *scaling, struct ana_values *values,
                           struct ana_conclusions *conclusions);

void ana_scaling_free(struct ana_scaling *scaling); /* not collective */
#endif
