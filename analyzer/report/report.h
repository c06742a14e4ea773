/* report.h - turns the results of an analysis into trace.cubex, with analysis.json inside, and trace.stat. All ranks
 * send their parts to rank 0, which writes the files. */
#ifndef ANALYZER_REPORT_REPORT_H
#define ANALYZER_REPORT_REPORT_H
#include "analyzer/causes/delay.h"
#include "analyzer/findings/findings.h"
#include "analyzer/loop/loop.h"
#include "analyzer/scale/scale.h"
#include "analyzer/timeline/timeline.h"
#include "analyzer/waits/collectives.h"
#include "analyzer/waits/traffic.h"
#include "pearl/violations.h"

struct ana_clock_check {
    struct pearl_violations recorded, remaining; /* before and after any correction */
    bool corrected;
};

/* What the phases have made. It all stays the caller's. */
struct ana_results {
    const struct pearl_trace *trace;
    const struct ana_scaling *scaling; /* NULL for a whole trace */
    const struct ana_patterns *patterns;
    const struct ana_values *values;
    struct ana_statistics *statistics; /* its samples get reordered */
    const struct ana_ranking *ranking;
    const struct ana_waits *waits;
    const struct ana_traffic *traffic;
    const struct ana_run_window *window;
    const struct ana_clock_check *clocks;
    const struct ana_delay_costs *delay_costs; /* empty without `root_causes` */
    const struct ana_conclusions *conclusions;
    const struct ana_loop *loop;
    const struct ana_losses *losses; /* by finding */
    const struct ana_timeline *timeline;
};

struct ana_report_options {
    const char *directory;
    bool statistics, critical_path, root_causes; /* which of these the analysis has */
};

/* Collective. All ranks return the same answer; after a failure an earlier report is still whole. */
bool ana_write_report(const struct ana_results *results, const struct ana_report_options *options, struct error *err);
#endif
