/* analysis.h - the state of one analysis, on one rank, and its steps. All steps are collective.
 *
 * Whatever a location waits for becomes an ana_wait, with the event of another location that ended
 * it. Wherever locations meet, each gets an ana_point. The critical path and the delay costs work
 * on these two alone. Values are in ticks and by the process's own call paths until they are reported. */
#ifndef ANALYZER_ANALYSIS_H
#define ANALYZER_ANALYSIS_H
#include "analyzer/waits/patterns.h"
#include "common/exchange.h"
#include "pearl/clocks.h"
#include "pearl/trace.h"
#include "pearl/violations.h"

enum ana_flags {
    ANA_THREADS = 1,     /* among the threads of a process, not through MPI */
    ANA_IN_GROUP = 2,    /* a wait: its points are those of its group. A point: `peer` is a group. */
    ANA_COMPETES = 4,    /* a wait: of those in its call only the longest counts */
    ANA_EMPTY = 8,       /* a wait: for a message without data */
    ANA_OF_MESSAGE = 16, /* a wait: for a message */
    ANA_PATH_ENDS = 32,  /* a wait: the critical path starts here */
    ANA_WAITER = 64,     /* a point: the location's own wait */
    ANA_CAUSE = 128,     /* a point: what `peer` waited for */
    ANA_SILENT = 256,    /* a point: no interval starts here */
};

/* With no ticks, it only hands the critical path over to its cause. */
struct ana_wait {
    uint64_t ticks;
    uint64_t resume;                                 /* when both sides were past their synchronisation */
    uint64_t exit;                                   /* for trace.stat */
    uint32_t event, cut;                             /* the timeline is cut at the start of the waiting call */
    uint32_t cause_location, cause_event, cause_cut; /* the location is PEARL_NONE if nobody is to blame */
    uint32_t order; /* breaks ties among competitors; later, the point at which its interval starts */
    union {
        uint32_t receive; /* of a late sender, its index in the process; else PEARL_NONE */
        int slice;        /* later, the rank at which the critical path passes it */
    };
    uint16_t pattern, flags;
};

struct ana_point {
    uint64_t resume;
    uint32_t event, cut;
    uint32_t peer;         /* a location, or a group: of the definitions, then of `subsets` */
    uint32_t since;        /* of a cause: the last point before with the same peer, or PEARL_NONE */
    uint32_t waits_before; /* how many of the location's waits have earlier events */
    uint32_t flags;
};

struct ana_location {
    struct pearl_location *trace;
    uint32_t number;
    uint8_t column_slot[ANA_COLUMN_COUNT]; /* 1 + its place in `columns`, or 0 */
    ARRAY(double *) columns;
    ARRAY(struct ana_wait) waits;
    ARRAY(struct ana_point) points;
};

struct ana_instance {
    uint64_t value, enter, leave;
    uint32_t location, cause_location;
};

/* A pattern on one call path of the whole trace. */
struct ana_tally {
    uint64_t total, count;
    struct ana_instance worst;
    struct ana_instance severe; /* the same, but an operation of a group counts as one instance */
    uint32_t pattern, path;
};

struct ana_pair {
    uint32_t sender, receiver;
    uint64_t messages, bytes, waiting;
};

enum { ANA_MOST_VICTIMS = 1000, ANA_FOLLOWED_VICTIMS = 64 };

/* The delay that one call path on one process caused to one victim. */
struct ana_link {
    uint32_t victim, path, process;
    double ticks, direct;
};

struct analysis {
    struct pearl_trace *trace;
    const struct ana_patterns *patterns;
    struct exchange exchange;
    uint32_t wait_box, value_box, point_box, subset_box;
    struct ana_location *locations;
    ARRAY(index_array) subsets; /* the processes that took part in an operation, where not all did */

    ARRAY(struct ana_tally) tallies;
    struct map tally_numbers;
    tick_array samples[METRIC_COUNT];
    ARRAY(struct ana_tally) victims;     /* the longest tallies of all ranks, in order; the same on every rank */
    ARRAY(struct ana_tally) all_tallies; /* on rank 0 */
    ARRAY(struct ana_link) links;
    ARRAY(struct ana_pair) pairs; /* whose receiver this rank holds */
    struct map pair_numbers;
    uint64_t **send_times; /* per process and receive, until wrong order has been found */

    struct pearl_violations violations, remaining;
    bool corrected;
    uint64_t finalized; /* whether all ranks reached MPI_Finalize */
    uint64_t last_init_leave, last_finalize_enter, init_ticks, finalize_ticks;
    struct pearl_event_id path_start; /* the last Enter of MPI_Finalize, on one rank; else PEARL_NONE */
    double unattributed;
};

struct analysis *ana_create(struct pearl_trace *trace, const struct ana_patterns *patterns);
void ana_free(struct analysis *analysis); /* accepts NULL */

/* The steps, in their order. */
void ana_find_in_messages(struct analysis *analysis);
void ana_find_in_collectives(struct analysis *analysis);
void ana_find_in_active_target(struct analysis *analysis);
void ana_find_in_passive_target(struct analysis *analysis);
void ana_find_in_threads(struct analysis *analysis);
void ana_settle_waits(struct analysis *analysis); /* then the trace's MPI records are gone */
void ana_rank_victims(struct analysis *analysis);
void ana_add_profile(struct analysis *analysis);
void ana_follow_critical_path(struct analysis *analysis);
void ana_add_impact(struct analysis *analysis);
void ana_add_delay_costs(struct analysis *analysis);

enum ana_direction { ANA_FORWARDS, ANA_BACKWARDS };
typedef void (*ana_wait_visitor)(void *context, struct ana_location *location, uint32_t wait);

/* Visits each location's waits in order, and pumps the mail. The caller finishes it. */
void ana_visit_waits(struct analysis *analysis, enum ana_direction direction, ana_wait_visitor visit, void *context);

/* What the steps share. None of these is collective. */

static inline struct ana_location *ana_location(const struct analysis *analysis, uint32_t location)
{
    return &analysis->locations[location - analysis->trace->first_location];
}

#define ANA_EACH_LOCATION(location, analysis)                   \
    for (struct ana_location *location = (analysis)->locations; \
         location < (analysis)->locations + (analysis)->trace->locations.count; location++)

static inline size_t ana_path_count(const struct ana_location *location)
{
    return location->trace->process->tree.paths.count;
}

/* NULL while it is all zero. */
static inline const double *ana_find_column(const struct ana_location *location, uint32_t column)
{
    return location->column_slot[column] ? location->columns.items[location->column_slot[column] - 1] : NULL;
}

static inline double *ana_column(struct ana_location *location, uint32_t column)
{
    if (__builtin_expect(!location->column_slot[column], 0)) {
        array_push(&location->columns, xcalloc(ana_path_count(location), sizeof(double)));
        location->column_slot[column] = (uint8_t)location->columns.count;
    }
    return location->columns.items[location->column_slot[column] - 1];
}

/* Adds to the call path in which an event happened. */
static inline void ana_add(struct ana_location *location, uint32_t column, uint32_t event, double value)
{
    uint32_t path = pearl_path_at(&location->trace->timeline, event);
    if (path != PEARL_NO_PATH && value != 0)
        ana_column(location, column)[path] += value;
}

/* A letter to the rank that holds a location, as an lvalue. */
#define ANA_LETTER_TO(analysis, location, handler, type)                                                             \
    EXCHANGE_MESSAGE_ON(&(analysis)->exchange, pearl_location_owner((analysis)->trace, location), handler, location, \
                        type)

/* The location may be on any rank. */
void ana_send_wait(struct analysis *analysis, uint32_t location, const struct ana_wait *wait);
void ana_send_point(struct analysis *analysis, uint32_t location, const struct ana_point *point);
/* The value of a pattern's column counts as an instance. */
void ana_send_value(struct analysis *analysis, const struct pearl_endpoint *call, uint32_t column, uint64_t value);
void ana_open_wait_boxes(struct analysis *analysis);

/* A wait of one call for the start of another. */
struct ana_wait ana_wait_between(const struct analysis *analysis, uint32_t pattern, uint64_t ticks,
                                 const struct pearl_endpoint *waiter, const struct pearl_endpoint *cause);
/* The same, sent; of several in one call, the longest counts. */
void ana_send_rma_wait(struct analysis *analysis, uint32_t pattern, uint64_t ticks, const struct pearl_endpoint *waiter,
                       const struct pearl_endpoint *cause);
struct tarry_call ana_public_call(const struct pearl_trace *trace, const struct pearl_endpoint *endpoint);

/* Adds an instance to the pattern's column and statistics; `cut` gives its call path. */
struct ana_tally *ana_count(struct analysis *analysis, uint32_t pattern, uint32_t cut, struct ana_instance instance);
struct ana_tally *ana_tally(struct analysis *analysis, uint32_t pattern, uint32_t global_path);
void ana_keep_worse(struct ana_instance *kept, struct ana_instance candidate);
struct ana_pair *ana_pair(struct analysis *analysis, uint32_t sender, uint32_t receiver);

void ana_find_wrong_order(struct analysis *analysis, const struct pearl_process *process);
void ana_find_intervals(struct analysis *analysis, struct ana_location *location);
/* How many of the location's waits come before an event, if that is known to be from `low` to `high`. */
uint32_t ana_waits_before_among(const struct ana_location *location, uint32_t event, size_t low, size_t high);

static inline uint32_t ana_waits_before(const struct ana_location *location, uint32_t event)
{
    return ana_waits_before_among(location, event, 0, location->waits.count);
}
#endif
