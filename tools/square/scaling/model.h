/* model.h - where adding ranks stops paying, by a model of the run time: Amdahl's law with a term for overhead that
 * grows with the logarithm of the size, or linearly as in Gunther's universal scalability law. */
#ifndef SQUARE_SCALING_MODEL_H
#define SQUARE_SCALING_MODEL_H
#include "tools/square/scaling/series.h"

/* A new object for the digest, or NULL for fewer than four numbers of threads. With an `objection`, a clause that says
 * why the times mislead, it only says so. */
json_t *model_fit(const struct series *series, const char *objection);
#endif
