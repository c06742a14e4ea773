/* spans.h - finds the short spans of a location, and what those of each kind hold. Private to analyzer/mixes/. */
#ifndef ANALYZER_MIXES_SPANS_H
#define ANALYZER_MIXES_SPANS_H
#include "analyzer/mixes/terms.h"
#include "analyzer/values.h"

struct mix_spans {
    mix_term_array terms;       /* of single windows, in no order */
    ARRAY(struct mix_key) keys; /* by each span's `mix` */
};

/* Sets the location's spans. `period` is that of the samples, and both lengths are in ticks. */
struct mix_spans mix_find_spans(const struct pearl_trace *trace, struct pearl_location *location,
                                const struct ana_location_values *values, uint64_t period, uint64_t window);
#endif
