/* totals.h - the exact totals of a long run, from the summary.cubex beside its trace. Rank 0 reads it, finds its call
 * paths and threads in the trace, and gives each rank the times of its own locations. Those that the trace lacks are
 * numbered after the trace's. */
#ifndef ANALYZER_SCALE_TOTALS_H
#define ANALYZER_SCALE_TOTALS_H
#include "cube_writer/tree.h"
#include "pearl/trace.h"

/* One call path on one location. Times are in ticks. */
struct ana_total {
    double ticks, visits;
    double unfinished;  /* beyond `ticks` */
    double unexplained; /* of `ticks`: what the stretches cannot stand for */
    uint32_t location, path;
    uint32_t traced_caller; /* the path, or else the innermost above it that the trace has */
    uint32_t own_path;      /* its number in the location's process, or PEARL_NONE */
    enum cube_activity activity;
    bool is_judged; /* it is neither overhead nor the start or end of MPI */
};

struct ana_unseen_path {
    uint32_t in_summary, parent, traced_caller;
};

struct ana_totals {
    bool is_sound;
    uint64_t length;               /* the time of the longest thread */
    ARRAY(struct ana_total) cells; /* of this rank's locations, in their order */

    /* On rank 0 alone. */
    struct error trouble; /* unless it is sound */
    struct cube *summary;
    uint32_t *locations; /* by the summary's */
    uint64_t *roots;     /* by the summary's process: the call path that its root is there */
    struct map paths;    /* from (root, the summary's path) */
    ARRAY(struct ana_unseen_path) unseen;
};

/* Collective. `traced` is the length of the stretches. */
struct ana_totals ana_totals_read(const struct pearl_trace *trace, uint64_t traced);
void ana_totals_free(struct ana_totals *totals);

/* Shares out what a device's streams have of each kernel or copy among the streams and call paths on which the trace
 * has it, by their time there. The cells are in no order afterwards. */
void ana_divide_device_totals(const struct pearl_trace *trace, struct ana_totals *totals);

/* The index of the first cell of a location, or of the next one that has any. */
static inline size_t ana_first_total(const struct ana_totals *totals, uint32_t location)
{
    return FIRST_WHERE(i, 0, totals->cells.count, totals->cells.items[i].location >= location);
}

/* Declares `cell` as each of a location's in turn. */
#define ANA_EACH_TOTAL(cell, totals, number)                                                                      \
    for (struct ana_total *cell = (totals)->cells.count ? (totals)->cells.items + ana_first_total(totals, number) \
                                                        : NULL;                                                   \
         cell && cell < (totals)->cells.items + (totals)->cells.count && cell->location == (number); cell++)

/* On rank 0. The number of one of the summary's call paths on one of its locations, or PEARL_NONE if it is empty. */
uint32_t ana_path_of_total(const struct ana_totals *totals, uint32_t path, uint32_t location);

/* On rank 0. These add one of the summary's call paths to a row: its time without idle threads; that which hung. */
void ana_add_measured_time(struct cube *summary, uint32_t path, double *row);
void ana_add_unfinished_time(struct cube *summary, uint32_t path, double *row);
#endif
