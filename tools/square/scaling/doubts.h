/* doubts.h - what limits trust in a scaling study. */
#ifndef SQUARE_SCALING_DOUBTS_H
#define SQUARE_SCALING_DOUBTS_H
#include "tools/square/scaling/series.h"

/* The time by which the want of cores may have prolonged a size; 0 unless that spoils its speed-up. */
double doubts_starved_seconds(const struct size *size);
/* A new list of objects with kind, text and `grave`, which is true if the verdict may be wrong for it. */
json_t *doubts_find(const struct series *series, const json_t *digest);
#endif
