/* findings.h - the kinds of finding and the remedies, as reports and scripts name them. */
#ifndef CUBE_WRITER_FINDINGS_H
#define CUBE_WRITER_FINDINGS_H
#include "cube_writer/metrics.h"

enum finding_kind {
    FINDING_RANKS,       /* some ranks have more work */
    FINDING_ONE_RANK,    /* a single rank has all of it */
    FINDING_IO_RANKS,    /* the same two for file I/O */
    FINDING_OUTSIDE,     /* the same before MPI_Init or after MPI_Finalize */
    FINDING_OUT_OF_STEP, /* equal work in sum, but not at the same time */
    FINDING_THREADS,     /* some threads of a team have more work */
    FINDING_ONE_THREAD,  /* one thread at a time has all of it */
    FINDING_LOCK,        /* work done while others wait for a lock */
    FINDING_SERIAL,      /* the master works and its threads idle */
    FINDING_MASTER,      /* workers wait for the one that hands out their work */
    FINDING_PROGRESS,    /* a message rests while its partner is outside MPI */
    /* The time in these calls itself */
    FINDING_MESSAGES,
    FINDING_COLLECTIVES,
    FINDING_ONE_SIDED,
    FINDING_MPI_SETUP,
    FINDING_MPI_IO,
    FINDING_IO,
    FINDING_OPENMP,
    FINDING_KERNEL,
    /* Devices */
    FINDING_DEVICE_KERNELS, /* some ranks' kernels take longer */
    FINDING_STARVED,        /* they idle while the host computes */
    FINDING_EARLY_SYNC,     /* the host waits for them, and could work */
    FINDING_COPIES,
    FINDING_LAUNCHES,
    FINDING_KIND_COUNT,
};

struct finding_kind_row {
    const char *key; /* for scripts */
    const char *title;
    bool is_among_ranks, is_within_rank; /* where work is uneven, or out of step */
    bool is_uneven;                      /* some have more of it in sum */
    bool is_cost;                        /* the time itself is the loss */
    bool is_of_devices;                  /* it lies between a rank's threads and its devices */
};
extern const struct finding_kind_row finding_kinds[FINDING_KIND_COUNT];

/* The metrics that divide up the time in calls, each with the kind of finding that its cost makes. */
struct cost_metric {
    enum metric_id metric;
    enum finding_kind kind;
};
enum { COST_METRIC_COUNT = 12 };
extern const struct cost_metric cost_metrics[COST_METRIC_COUNT];

/* Every program spends a little time in the kernel, and a few samples prove nothing. */
static inline bool kernel_time_is_notable(double seconds, double computing_seconds)
{
    return seconds >= 0.1 && seconds >= 0.05 * computing_seconds;
}

/* Of two that gain alike, the earlier is offered first. */
enum remedy {
    REMEDY_MAKE_PROGRESS,
    REMEDY_REMOVE_BARRIER,
    REMEDY_RECEIVE_ANY_ORDER,
    REMEDY_LONGEST_TASK_FIRST,
    REMEDY_SMALLER_TASKS,
    REMEDY_BALANCE,
    REMEDY_BALANCE_EACH_STEP,
    REMEDY_WAIT_LATER,
    REMEDY_SYNCHRONISE_LATER,
    REMEDY_LOCK_LESS,
    REMEDY_BALANCE_THREADS,
    REMEDY_USE_THREADS,
    REMEDY_OVERLAP_WITH_THREADS,
    REMEDY_RELIEVE_MASTER,
    REMEDY_OVERLAP_COPIES,
    REMEDY_FUSE_LAUNCHES,
    REMEDY_FEED_DEVICE,
    REMEDY_COMBINE_CALLS,
    REMEDY_MOVE_LESS_DATA,
    REMEDY_POLL_LESS,
    REMEDY_COARSER_PARALLELISM,
    REMEDY_AVOID_KERNEL,
    REMEDY_COUNT
};

struct remedy_row {
    const char *key;
    const char *subject; /* of "... would save" */
    bool is_one_line;
};
extern const struct remedy_row remedies[REMEDY_COUNT];

/* Each gives the count of its table for a key that it does not know. */
enum finding_kind finding_kind_named(const char *key);
enum remedy remedy_named(const char *key);
#endif
