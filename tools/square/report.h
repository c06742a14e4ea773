/* report.h - an opened report: its cube with the whole metric tree, the facts stored beside it, and
 * the sums that every view needs. A metric that the report lacks reads as zero. */
#ifndef SQUARE_REPORT_H
#define SQUARE_REPORT_H
#include "common/array.h"
#include "cube_writer/tree.h"
#include "tools/square/coverage.h"

#define DIFFERENCE_ATTRIBUTE "Tarry difference" /* set in a report that holds differences, which are not ranked */

struct report {
    const char *file;
    struct cube *cube;
    json_t *run, *analysis; /* run.json and analysis.json; NULL if absent */
    struct coverage coverage;
    ARRAY(enum metric_id) waits;                           /* the wait states that it measures; none in a profile */
    double seconds;                                        /* wall clock */
    double init_seconds, finalize_seconds, ranked_seconds; /* the last is the run without the first two */
    double window_seconds;   /* from MPI_Init to MPI_Finalize; 0 if unknown, as in a profile */
    double *outside_seconds; /* by process: before the one and after the other */
    double late_seconds; /* by which a process reaches MPI_Init after the first, with no recorded work to show for it */
    uint32_t late_process;
    uint32_t ranks, threads;   /* with a CPU thread; CPU threads of all ranks */
    uint32_t *process_threads; /* by process */
    bool *in_team;             /* by location: a master or an OpenMP thread */
    bool *in_parallel;         /* by call path: at or below a parallel region */
    uint32_t *team_sizes;      /* by process: how many of those */
    uint32_t team_threads;
    uint32_t *processes_by_rank;
    bool *selected;  /* by call path; see report_select() */
    double **totals; /* by metric, filled on demand */
};

/* A report that is opened to be judged leaves out the ranks that lack events. */
struct report *report_open(const char *file, bool to_judge, struct error *err);
void report_free(struct report *report); /* accepts NULL */

/* Whether a region is named by a pattern: equal to it, or matched by it as a shell wildcard. */
bool region_matches(const struct cube_region *region, const char *pattern);
/* Narrows the selection, at first everything, to the matching regions and what they call. */
bool report_select(struct report *report, const char *pattern, struct error *err);

bool report_has(const struct report *report, enum metric_id metric);
bool report_ended_normally(const struct report *report);
const char *
report_why_partial(const struct report *report); /* "did not end normally" or the like; NULL if it is whole */
const double *report_totals(struct report *report, enum metric_id metric); /* exclusive, by call path */
double report_total(struct report *report, enum metric_id metric);
/* The call path with the most of a metric among the selected ones, or CUBE_NONE. */
uint32_t report_largest(struct report *report, enum metric_id metric);
/* The same three for any metric of the cube, such as a counter, by its number there. */
const double *report_totals_at(struct report *report, uint32_t number);
double report_total_at(struct report *report, uint32_t number);
uint32_t report_largest_at(struct report *report, uint32_t number);
/* Values by location, on one call path or on all (CUBE_NONE). The caller frees them. */
double *report_row(struct report *report, enum metric_id metric, uint32_t path);

static inline const struct cube_region *report_region(const struct report *report, uint32_t path)
{
    return &report->cube->regions[report->cube->paths[path].region];
}

/* A kernel or copy, on a device. */
static inline bool report_is_operation(const struct report *report, uint32_t path)
{
    return region_model(report_region(report, path)->properties.kind) == MODEL_DEVICE;
}

/* The call path that an object of analysis.json names, or CUBE_NONE. */
uint32_t report_path_of(const struct report *report, const json_t *object);
const char *region_function(const struct cube_region *region); /* that holds an OpenMP construct; or NULL */
/* A new object with cnode, callpath, own_depth, function, file, line, and line_of: "call", "definition" or "caller". */
json_t *report_describe_path(const struct report *report, uint32_t path);
/* The ranks whose value, by process, is above `floor`, as new [[first, last], ...]. */
json_t *report_ranks_above(const struct report *report, const double *by_process, double floor);
/* Sums a row over each process's threads and streams. The caller frees the result. */
double *report_by_process(const struct report *report, const double *row);
double *report_longest_by_process(const struct report *report, const double *row); /* the largest, not the sum */
/* Adds to each thread's computation its waiting for kernels. A profile does not say what a call waited for, so the
 * kernels are taken to fill the calls to devices. */
void report_add_kernels(struct report *report, double *useful);

double largest_of(const double *values, size_t count);
double sum_of(const double *values, size_t count);
/* The indices of the values, largest first. The caller frees them. */
uint32_t *order_by_size(const double *values, uint32_t count);
#endif
