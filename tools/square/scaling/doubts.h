/* doubts.h - what limits trust in a scaling study. */
#ifndef SQUARE_SCALING_DOUBTS_H
#define SQUARE_SCALING_DOUBTS_H
#include "tools/square/scaling/series.h"

/* Whether the want of cores may account for much of a size's loss; at the smallest, for much of its time. */
bool doubts_lacked_cores(const struct series *series, const struct size *size);
/* A new list of objects with kind, text and `grave`, which is true if the verdict may be wrong for it. */
json_t *doubts_find(const struct series *series, const json_t *digest);
#endif
