/* suspects.h - the call paths that cost wall-clock time, each with the reason and what a fix would gain.
 *
 * The gain of evening out a call path is its time on the critical path less its mean over those who
 * could share the work. A profile has no critical path; there the slowest location stands in. */
#ifndef SQUARE_FINDINGS_SUSPECTS_H
#define SQUARE_FINDINGS_SUSPECTS_H
#include "tools/square/findings/sites.h"

enum trouble {
    TROUBLE_RANKS,       /* some ranks have more work */
    TROUBLE_ONE_RANK,    /* a single rank has all of it */
    TROUBLE_IO_RANKS,    /* the same two for file I/O */
    TROUBLE_OUTSIDE,     /* the same before MPI_Init or after MPI_Finalize */
    TROUBLE_TURNS,       /* equal work in sum, but not at the same time */
    TROUBLE_THREADS,     /* some threads of a team have more work */
    TROUBLE_ONE_THREAD,  /* one thread at a time has all of it */
    TROUBLE_LOCK,        /* work done while others wait for a lock */
    TROUBLE_SERIAL,      /* the master works and its threads idle */
    TROUBLE_UNEXPLAINED, /* waiting for which the analysis found no delay */
    /* From here on the time itself is the cost, and the gain is an upper bound. */
    TROUBLE_MESSAGES,
    TROUBLE_COLLECTIVES,
    TROUBLE_ONE_SIDED,
    TROUBLE_MPI_SETUP,
    TROUBLE_MPI_IO,
    TROUBLE_IO,
    TROUBLE_OPENMP,
    TROUBLE_COUNT,
};
#define TROUBLE_IS_COST(trouble) ((trouble) >= TROUBLE_MESSAGES)

struct suspect {
    uint32_t path;
    enum trouble trouble;
    enum metric_id metric; /* the one that holds its time */
    double gain;
    bool threaded, in_parallel; /* threads could share it; those of an OpenMP team */
};
typedef ARRAY(struct suspect) suspect_array;

/* Among the selected call paths, the largest gain first. */
suspect_array suspects_find(struct report *report, const site_array *sites);

/* A gain below this is not worth a reader's attention. */
double least_gain(const struct report *report);
/* One below this is too small to lead the listing. */
double leading_gain(const struct report *report);
#endif
