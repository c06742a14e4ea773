/* scaling.h - all that square has to say about runs of several sizes, as one JSON object. `--json` prints it, and the
 * listing and the page show it. doc/scaling.md lists its keys. */
#ifndef SQUARE_SCALING_SCALING_H
#define SQUARE_SCALING_SCALING_H
#include "tools/square/scaling/series.h"

/* `in_detail` keeps smaller limits apart. NULL if a report proves damaged. */
json_t *scaling_make(const struct series *series, bool in_detail, struct error *err);
#endif
