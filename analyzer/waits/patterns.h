/* patterns.h - the table of patterns: the built-in ones, from cube_writer/metrics.def, and the user's, from shared
 * objects. A pattern's number is also its column of values: for a built-in one the id of its metric, and from
 * METRIC_COUNT on the user's. */
#ifndef ANALYZER_WAITS_PATTERNS_H
#define ANALYZER_WAITS_PATTERNS_H
#include "common/array.h"
#include "common/error.h"
#include "cube_writer/metrics.h"
#include "pearl/trace.h"

#include <stdint.h>
#include <tarry/pattern.h>

struct ana_pattern {
    struct tarry_pattern is; /* without a name for a metric that is no pattern */
    unsigned ignored_shapes; /* a bit for each tarry_shape that on_collective is not shown */
    enum delay_kind delay;
    bool is_part; /* of its parent, a wait state */
    bool is_users;
    bool is_skipped; /* together with the needs behind it */
};

enum { ANA_MOST_USER_PATTERNS = 60, ANA_COLUMN_COUNT = METRIC_COUNT + ANA_MOST_USER_PATTERNS };

struct ana_patterns {
    struct ana_pattern all[ANA_COLUMN_COUNT];
    uint32_t count;
};

void ana_patterns_start(struct ana_patterns *patterns);
/* Takes the names of wait states, with commas between them. */
bool ana_patterns_skip(struct ana_patterns *patterns, const char *list, struct error *err);
/* The file stays loaded for good. */
bool ana_patterns_load(struct ana_patterns *patterns, const char *file, struct error *err);

/* A call as the patterns see it. */
struct tarry_call ana_public_call(const struct pearl_trace *trace, const struct pearl_endpoint *endpoint);
#endif
