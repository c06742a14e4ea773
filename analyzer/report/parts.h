/* parts.h - the parts of the report. Private to its writing. Unless stated, functions are
 * collective, and their results are on rank 0 only: elsewhere they return NULL. */
#ifndef ANALYZER_REPORT_PARTS_H
#define ANALYZER_REPORT_PARTS_H
#include "analyzer/report/report.h"
#include "cube_writer/cube.h"

#include <jansson.h>
#include <stdio.h>

struct report_writer {
    const struct ana_results *results;
    const struct ana_report_options *options;
    const struct pearl_trace *trace;
    const struct pearl_defs *defs;
    bool is_root;
    struct cube *cube; /* on rank 0; its call paths and locations have the trace's numbers */
    uint32_t *cnodes;  /* on rank 0: the file's id of each call path */
};

/* On rank 0 alone. */
bool report_define_metrics(struct report_writer *report, struct error *err);
json_t *report_seconds(const struct report_writer *report, double ticks);
json_t *report_conclusions(const struct report_writer *report);
json_t *report_timeline(const struct report_writer *report);
void report_define_unseen(struct report_writer *report);
json_t *report_scaling(const struct report_writer *report); /* NULL for a whole trace */

/* Not collective. A source is a column, or ANA_COLUMN_COUNT plus an amount. */
bool report_takes_from_totals(const struct report_writer *report, uint32_t source);
/* Not collective. How many instances on a call path those in the trace stand for. */
uint64_t report_instances(const struct report_writer *report, uint32_t path, uint64_t traced);

void report_add_totals(struct report_writer *report);
void report_add_values(struct report_writer *report);
char *report_statistics(const struct report_writer *report); /* the text of trace.stat; the caller frees it */
json_t *report_analysis(const struct report_writer *report);
json_t *report_waits(const struct report_writer *report);
json_t *report_efficiency(const struct report_writer *report);        /* NULL also if the run is empty */
json_t *report_device_efficiency(const struct report_writer *report); /* NULL also without kernels */
json_t *report_matrix(const struct report_writer *report);
json_t *report_waiting_over_time(const struct report_writer *report);
void report_add_steps(const struct report_writer *report, json_t *analysis);
void report_add_worst_waits(const struct report_writer *report, json_t *waits);
#endif
