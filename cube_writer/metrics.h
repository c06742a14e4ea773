/* metrics.h - the table of metrics (metrics.def), and their ids. A report numbers its metrics in its own way, and
 * may have others, such as counters; cube_metric() leads from an id to that number. */
#ifndef CUBE_WRITER_METRICS_H
#define CUBE_WRITER_METRICS_H
#include "common/region.h"

enum metric_id {
    METRIC_none,
#define METRIC(name, ...) METRIC_##name,
#include "cube_writer/metrics.def"
#undef METRIC
    METRIC_COUNT
};

/* How values add up, and how the file stores them. */
enum cube_type { CUBE_DOUBLE, CUBE_INTEGER, CUBE_MINIMUM, CUBE_MAXIMUM };

/* The metrics that are defined together. */
enum metric_group {
    METRICS_STANDARD = 1,
    METRICS_ANALYSIS = 2,
    METRICS_CAUSES = 4,
    METRICS_CRITICAL_PATH = 8,
    METRICS_ON_DEMAND = 16,
    METRICS_FOREIGN = 32,
};

/* The classes of wait states under which delay costs are filed. */
enum delay_kind {
    DELAY_NONE, /* not a wait state */
    DELAY_LATE_SENDER,
    DELAY_LATE_RECEIVER,
    DELAY_BARRIER,
    DELAY_N_TO_ONE,
    DELAY_ONE_TO_N,
    DELAY_N_TO_N,
    DELAY_OMP_BARRIER,
    DELAY_OMP_IDLE,
    DELAY_DEVICE,
    DELAY_OTHER,
    DELAY_KIND_COUNT
};

struct delay_metrics {
    enum metric_id total, short_term, long_term;
};
extern const struct delay_metrics delay_metrics[DELAY_KIND_COUNT];

enum balance_rule {
    BALANCE_NONE,
    BALANCE_IDLE,
    BALANCE_LIMITED,
    BALANCE_IMBALANCE,
    BALANCE_ABOVE,
    BALANCE_ABOVE_SINGLE,
    BALANCE_BELOW,
    BALANCE_BYPASS,
    BALANCE_SINGULARITY,
};

/* Takes another metric's values on some call paths. Its lists end with 0, and may be NULL. */
struct metric_filter {
    enum metric_id source;
    enum model model;
    const uint8_t *kinds, *roles;
    bool is_inverted, takes_other_models;
};

/* metrics.def explains the fields. */
struct metric_row {
    const char *name, *title, *description, *advice, *words;
    const char *unit;                 /* of a root */
    const enum metric_id *difference; /* ends with METRIC_none */
    const enum metric_id *like;       /* likewise */
    struct metric_filter filter;
    enum metric_id parent;
    enum metric_group group;
    enum cube_type type;
    enum model needs;
    enum balance_rule balance;
    enum delay_kind delay;
    bool is_traced, is_sum, is_counter, is_part, is_for_lock, is_for_progress, is_by_polling, is_unfinished;
};
extern const struct metric_row metric_table[METRIC_COUNT];

#define EACH_METRIC(id) for (enum metric_id id = METRIC_none + 1; id < METRIC_COUNT; id++)

enum metric_id metric_named(const char *name); /* or METRIC_none */
const char *metric_unit(enum metric_id id);
enum model metric_model(enum metric_id id); /* the one that its subtree needs, or MODEL_NONE */

/* What one of MPI's metrics is for a call of any model that communicates, or METRIC_none. Others stay as they are. */
enum metric_id metric_for_call(enum metric_id id, enum region_kind call);

/* The way back, so that the analysis need know only MPI's. */
static inline enum metric_id metric_as_mpi(enum metric_id id)
{
    return metric_table[id].like ? *metric_table[id].like : id;
}

bool metric_filter_takes(const struct metric_filter *filter, struct region_properties region);
/* Whether the region's own time counts towards this metric or one below it. */
bool metric_times(enum metric_id id, struct region_properties region);
#endif
