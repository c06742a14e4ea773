/* statistics.h - counts the instances of each pattern on each call path, and keeps the worst. Each rank counts those
 * that it finds; ranking.h merges them. Nothing here is collective. */
#ifndef ANALYZER_WAITS_STATISTICS_H
#define ANALYZER_WAITS_STATISTICS_H
#include "analyzer/values.h"

/* One occurrence of a pattern. */
struct ana_instance {
    uint64_t value, enter, leave;
    uint32_t location, cause_location;
};

/* A pattern on one call path of the whole trace. */
struct ana_path_statistics {
    uint64_t total, count;
    struct ana_instance worst;
    struct ana_instance severe; /* the same, but an operation of a group counts as one instance */
    uint32_t pattern, path;
};
typedef ARRAY(struct ana_path_statistics) ana_path_statistics_array;

struct ana_statistics {
    ana_path_statistics_array entries;
    struct map indices;               /* from (pattern, path) */
    tick_array samples[METRIC_COUNT]; /* the value of each instance, in no order; wait states have their waits */
};

struct ana_statistics *ana_statistics_create(void);
void ana_statistics_free(struct ana_statistics *statistics);

/* Finds or adds an entry. It is valid until the next one is added. */
struct ana_path_statistics *ana_statistics_of(struct ana_statistics *statistics, uint32_t pattern,
                                              uint32_t global_path);

/* Adds an instance to the statistics and to the pattern's column, on the call path of `enter_event`. */
struct ana_path_statistics *ana_count(struct ana_statistics *statistics, struct ana_values *values, uint32_t pattern,
                                      uint32_t enter_event, struct ana_instance instance);

void ana_keep_worse(struct ana_instance *kept, struct ana_instance candidate);
#endif
