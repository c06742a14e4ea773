/* tree.h - defines the metrics of the table (metrics.def) in a cube, with their rules.
 *
 * Give `time` (exclusive seconds as measured, without idle threads) and `visits` with cube_add_value(). Everything
 * below `time` that depends only on the kind of region, the counts of one-sided and file operations, idle threads and
 * computational imbalance follow from these two. */
#ifndef CUBE_WRITER_TREE_H
#define CUBE_WRITER_TREE_H
#include "cube_writer/cube.h"

enum cube_origin { CUBE_FROM_PROFILE, CUBE_FROM_TRACE };

/* Call it once, after the last call path and location. Subtrees of a model that is on no call path are left out. On a
 * raw Score-P profile that was read, it builds on the metrics found there. */
void cube_add_standard_metrics(struct cube *cube, enum cube_origin origin);

/* After those: the metrics of some further groups. */
void cube_add_metric_groups(struct cube *cube, unsigned groups);
/* The cube's number for a metric. One of METRICS_ON_DEMAND is defined if need be, with its parents. */
uint32_t cube_demand_metric(struct cube *cube, enum metric_id id);

/* Where the tree counts a region's own time. CUBE_IN_MPI leaves out reading and writing files. */
enum cube_activity {
    CUBE_COMPUTING,
    CUBE_IN_MPI,
    CUBE_IN_MPI_IO,
    CUBE_IN_OTHER_RUNTIME,
    CUBE_IN_OVERHEAD,
    CUBE_ACTIVITY_COUNT
};
enum cube_activity cube_activity_of(struct region_properties region); /* slow: ask once per region */

/* Nothing is known of the time in this region, so it leaves no thread idle. */
static inline bool cube_is_pause(const struct cube_region *region)
{
    return region->properties.kind == REGION_PAUSE;
}
#endif
