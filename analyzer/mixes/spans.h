/* spans.h - finds the short spans of a location, and what those of each kind hold. Private to analyzer/mixes/. */
#ifndef ANALYZER_MIXES_SPANS_H
#define ANALYZER_MIXES_SPANS_H
#include "analyzer/values.h"

/* The work of one call path in one kind of span. Whole numbers, so that sums do not depend on the number of ranks. */
struct mix_term {
    uint64_t kind;      /* a hash that all locations share */
    uint32_t path;      /* of the whole trace */
    uint32_t locations; /* over a kind's terms, it adds up to those that have it */
    uint64_t ticks;     /* as the replay has them */
    uint64_t traced;    /* as they were recorded */
};
typedef ARRAY(struct mix_term) mix_term_array;

struct mix_spans {
    mix_term_array terms; /* in no order */
    tick_array kinds;     /* by each span's `mix` */
};

/* Sets the location's spans. `period` is that of the samples, in ticks. */
struct mix_spans mix_find_spans(const struct pearl_trace *trace, struct pearl_location *location,
                                const struct ana_location_values *values, uint64_t period);
#endif
