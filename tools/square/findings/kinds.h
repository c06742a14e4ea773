/* kinds.h - the kinds of finding, with their words and properties. */
#ifndef SQUARE_FINDINGS_KINDS_H
#define SQUARE_FINDINGS_KINDS_H
#include <stdbool.h>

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
    FINDING_UNEXPLAINED, /* waiting for which the analysis found no delay */
    /* The time in these calls itself */
    FINDING_MESSAGES,
    FINDING_COLLECTIVES,
    FINDING_ONE_SIDED,
    FINDING_MPI_SETUP,
    FINDING_MPI_IO,
    FINDING_IO,
    FINDING_OPENMP,
    FINDING_KIND_COUNT,
};

struct finding_kind_row {
    const char *key; /* for scripts */
    const char *title;
    const char *remedy;                  /* the subject of "... would save" */
    bool is_among_ranks, is_within_rank; /* where work is uneven, or out of step; else the gain is an upper bound */
    bool is_uneven;                      /* some have more of it in sum */
    bool is_cost;                        /* the time itself is the loss */
};
extern const struct finding_kind_row finding_kinds[FINDING_KIND_COUNT];

static inline bool is_gain_a_bound(enum finding_kind kind)
{
    return !finding_kinds[kind].is_among_ranks && !finding_kinds[kind].is_within_rank;
}
#endif
