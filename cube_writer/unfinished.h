/* unfinished.h - the metrics of a hang, for traces and summaries alike. A call that never returned has no partner to be
 * matched with, and has moved no data, so its time leaves its class of calls for a wait state of its own. */
#ifndef CUBE_WRITER_UNFINISHED_H
#define CUBE_WRITER_UNFINISHED_H
#include "cube_writer/cube.h"

/* METRIC_none for a region that waits for nobody. */
enum metric_id metric_of_unfinished(struct region_properties region);

/* Makes waiting of so much of a call path's time, if its region can wait. The standard metrics must be defined. */
void cube_add_unfinished(struct cube *cube, uint32_t path, uint32_t location, double seconds);
#endif
