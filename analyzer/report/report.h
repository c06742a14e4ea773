/* report.h - turns a finished analysis into trace.cubex and trace.stat. */
#ifndef ANALYZER_REPORT_REPORT_H
#define ANALYZER_REPORT_REPORT_H
#include "analyzer/analysis.h"

struct ana_report_options {
    const char *directory;
    bool statistics, critical_path, root_causes; /* which of these the analysis has */
};

/* Collective. All ranks return the same answer; after a failure an earlier report is still whole. */
bool ana_write_report(struct analysis *analysis, const struct ana_report_options *options, struct error *err);
#endif
