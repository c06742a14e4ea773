/* values.h - the metric values that the analysis adds up for this rank's locations. Each metric or pattern has a
 * column, with a value for each call path of the location's process, which is allocated when first used. Times are
 * in ticks. Nothing here is collective. */
#ifndef ANALYZER_VALUES_H
#define ANALYZER_VALUES_H
#include "analyzer/waits/patterns.h"
#include "pearl/trace.h"

struct ana_location_values {
    const struct pearl_location *trace;
    uint32_t number;
    uint8_t column_slot[ANA_COLUMN_COUNT]; /* 1 + its index in `columns`, or 0 */
    ARRAY(double *) columns;
};

struct ana_values {
    uint32_t first_location;
    ARRAY(struct ana_location_values) locations;
};

struct ana_values *ana_values_create(const struct pearl_trace *trace);
void ana_values_free(struct ana_values *values);

/* Fills the column of METRIC_time from the timelines. */
void ana_add_time(struct ana_values *values);

static inline struct ana_location_values *ana_values_at(const struct ana_values *values, uint32_t location)
{
    return &values->locations.items[location - values->first_location];
}

/* NULL while it is all zero. */
static inline const double *ana_find_column(const struct ana_location_values *location, uint32_t column)
{
    return location->column_slot[column] ? location->columns.items[location->column_slot[column] - 1] : NULL;
}

static inline double *ana_column(struct ana_location_values *location, uint32_t column)
{
    if (__builtin_expect(!location->column_slot[column], 0)) {
        array_push(&location->columns, xcalloc(pearl_path_count(location->trace), sizeof(double)));
        location->column_slot[column] = (uint8_t)location->columns.count;
    }
    return location->columns.items[location->column_slot[column] - 1];
}

/* Adds to the call path in which an event happened. */
static inline void ana_add(struct ana_location_values *location, uint32_t column, uint32_t event, double value)
{
    uint32_t path = pearl_path_at(&location->trace->timeline, event);
    if (path != PEARL_NO_PATH && value != 0)
        ana_column(location, column)[path] += value;
}
#endif
