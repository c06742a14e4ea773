/* series.h - the runs of a scaling study: those that can be judged, pooled by size, with their call paths matched. */
#ifndef SQUARE_SCALING_SERIES_H
#define SQUARE_SCALING_SERIES_H
#include "tools/square/scaling/workers.h"

struct run {
    const char *name; /* as the user gave it */
    size_t input;     /* its place on the command line */
    struct report *report;
    json_t *digest;
    struct working_threads workers;
    uint32_t *matched; /* by call path: that of `paths` below */
};

/* The repeats with the same ranks and threads. */
struct size {
    struct run *runs, *typical; /* the second is nearest to the mean */
    size_t count;
    uint32_t ranks, threads;
    const char *words; /* "8 ranks", "2 ranks x 4 threads" */
    double seconds;    /* the mean, without MPI's start and end */
    double factor;     /* its threads over those of the smallest size */
    double ideal;      /* by which ideal scaling multiplies the smallest size's times */
};

/* Starts zeroed, but for `is_weak`. */
struct series {
    bool is_weak;
    ARRAY(struct run) runs;
    ARRAY(struct size) sizes;     /* from small to large */
    ARRAY(const char *) left_out; /* "NAME did not end normally" */
    struct cube *paths;           /* the call paths of all runs; no values */
};

/* A run that cannot be judged is noted as left out; only a report that cannot be read is an error. */
bool series_add(struct series *series, const char *name, const char *file, struct error *err);
/* After the last run. Fails unless there are two sizes of one program. */
bool series_arrange(struct series *series, struct error *err);
void series_free(struct series *series);

static inline const struct size *series_smallest(const struct series *series)
{
    return series->sizes.items;
}

static inline const struct size *series_largest(const struct series *series)
{
    return array_last(&series->sizes);
}

/* The share of a run's computation in regions in which the other computes too. */
double series_shared_work(const struct series *series, const struct run *run, const struct run *other);

const char *series_unit(const struct series *series); /* what is added: "rank" or "thread" */
#endif
