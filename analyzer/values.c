#include "analyzer/values.h"

struct ana_values *ana_values_create(const struct pearl_trace *trace)
{
    struct ana_values *values = xcalloc(1, sizeof *values);
    values->first_location = trace->first_location;
    array_reserve(&values->locations, trace->locations.count);
    ARRAY_EACH (location, &trace->locations)
        array_push(&values->locations,
                   (struct ana_location_values){.trace = location, .number = pearl_location_number(trace, location)});
    return values;
}

void ana_values_free(struct ana_values *values)
{
    ARRAY_EACH (location, &values->locations) {
        ARRAY_EACH (column, &location->columns)
            free(*column);
        array_free(&location->columns);
    }
    array_free(&values->locations);
    free(values);
}

void ana_add_time(struct ana_values *values)
{
    tick_array ticks = {0};
    ARRAY_EACH (location, &values->locations) {
        ticks.count = 0;
        array_extend(&ticks, pearl_path_count(location->trace));
        pearl_add_profile(&location->trace->timeline, ticks.items);
        double *time = ana_column(location, METRIC_time);
        for (size_t path = 0; path < ticks.count; path++)
            time[path] = (double)ticks.items[path];
    }
    array_free(&ticks);
}
