#include "cube_writer/unfinished.h"

#include "cube_writer/tree.h"

enum metric_id metric_of_unfinished(struct region_properties region)
{
    enum model model = region_model(region.kind);
    return !region_can_wait(region)    ? METRIC_none
           : model_communicates(model) ? metric_for_call(METRIC_mpi_unfinished, region.kind)
           : model == MODEL_OPENMP     ? METRIC_omp_unfinished
                                       : METRIC_pthread_unfinished;
}

void cube_add_unfinished(struct cube *cube, uint32_t path, uint32_t location, double seconds)
{
    struct region_properties region = cube->regions[cube->paths[path].region].properties;
    enum metric_id wait = metric_of_unfinished(region);
    if (!wait)
        return;
    cube_add_value(cube, cube_demand_metric(cube, wait), path, location, seconds);
    EACH_METRIC (id) {
        const struct metric_filter *filter = &metric_table[id].filter;
        if (id > metric_table[wait].parent && filter->source == METRIC_time &&
            filter->model == region_model(region.kind) && metric_filter_takes(filter, region))
            cube_add_value(cube, cube_metric(cube, id), path, location, -seconds);
    }
}
