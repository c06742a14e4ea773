/* reasons.h - why a call path does not scale, in words. */
#ifndef SQUARE_SCALING_REASONS_H
#define SQUARE_SCALING_REASONS_H
#include "tools/square/scaling/costs.h"

struct evidence {
    const struct run *run;
    uint32_t path;                                 /* of that run */
    double small[LEVEL_COUNT], large[LEVEL_COUNT]; /* its seconds at the smallest and the largest size */
    double of_callees;                             /* the part of its loss that lies in small callees */
    bool is_call, has_unmatched, is_estimated;
};

/* Gives an entry its "kind" and "text", and as far as known "advice", "lines" and "symptom". */
void reasons_add(const struct series *series, const struct evidence *evidence, json_t *entry);
#endif
