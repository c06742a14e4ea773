/* tree.h - the part of the metric tree that follows from regions alone.
 *
 * Give `time` (exclusive seconds as measured, without idle threads) and
 * `visits` with cube_add_value(). Everything below `time` that depends only on
 * the kind of region, the counts of one-sided and file operations, idle threads
 * and computational imbalance follow from these two. tree.def lists the
 * metrics; hang others below them with cube_add_metric(). */
#ifndef CUBE_WRITER_TREE_H
#define CUBE_WRITER_TREE_H
#include "cube_writer/cube.h"

enum cube_origin {
    /* Also takes values for bytes_sent, bytes_rcvd, bytes_cout, bytes_cin,
       bytes_put and bytes_get. */
    CUBE_FROM_PROFILE,
    /* Those, and omp_management, omp_fork, syncs_{send,recv,coll} and
       comms_{send,recv,cxch,csrc,cdst}. */
    CUBE_FROM_TRACE,
};

/* Call it once, after the last call path and location. Subtrees of a paradigm
 * that is on no call path are left out. On a raw Score-P profile that was read,
 * it builds on the metrics found there. */
void cube_add_standard_metrics(struct cube *cube, enum cube_origin origin);

/* Where that tree counts a region's own time. CUBE_IN_MPI leaves out reading and writing files. */
enum cube_activity {
    CUBE_COMPUTING,
    CUBE_IN_MPI,
    CUBE_IN_MPI_IO,
    CUBE_IN_OPENMP,
    CUBE_IN_PTHREAD,
    CUBE_IN_IO,
    CUBE_IN_GPU_API,
    CUBE_IN_OVERHEAD
};
enum cube_activity cube_activity_of(const struct cube_region *region); /* slow: ask once per region */

/* Nothing is known of the time in this region, so it leaves no thread idle. */
bool cube_is_pause(const struct cube_region *region);
#endif
