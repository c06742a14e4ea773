/* tables.h - a metric's values as text, on the selected call paths. */
#ifndef SQUARE_LISTING_TABLES_H
#define SQUARE_LISTING_TABLES_H
#include "tools/square/report.h"

#include <stdio.h>

/* The metric of that name; without one, time or else the first. CUBE_NONE, with *err, for an unknown name. */
uint32_t tables_choose_metric(const struct report *report, const char *name, struct error *err);

/* Unless `everything` is set, these two leave out what holds under a thousandth of the total. */
void tables_print_flat(FILE *stream, struct report *report, uint32_t metric, bool everything);
void tables_print_tree(FILE *stream, struct report *report, uint32_t metric, bool everything);

/* Every value that is not zero, of one metric or of all (CUBE_NONE). */
void tables_print_csv(FILE *stream, struct report *report, uint32_t metric);
void tables_print_metrics(FILE *stream, struct report *report);

/* The visible metric after this one in depth-first order, or CUBE_NONE. Start with CUBE_NONE. */
uint32_t next_metric(const struct cube *cube, uint32_t metric);
/* A metric over all call paths and locations. */
double metric_total(struct report *report, uint32_t metric);
#endif
