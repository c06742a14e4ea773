#include "analyzer/waits/sync_points.h"

struct ana_sync_points *ana_sync_points_create(const struct pearl_trace *trace)
{
    struct ana_sync_points *points = xcalloc(1, sizeof *points);
    points->first_location = trace->first_location;
    array_extend(&points->locations, trace->locations.count);
    return points;
}

void ana_sync_points_free(struct ana_sync_points *points)
{
    ARRAY_EACH (location, &points->locations)
        array_free(location);
    ARRAY_EACH (subset, &points->subsets)
        array_free(subset);
    array_free(&points->locations);
    array_free(&points->subsets);
    free(points);
}
