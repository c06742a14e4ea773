/* partition.h - divides the processes among the analyzer's ranks, before anything is read. It is a contiguous
 * partition, weighted by events: bisection finds the smallest load per rank at which filling one rank after the
 * other needs no more ranks than there are. */
#ifndef PEARL_LOAD_PARTITION_H
#define PEARL_LOAD_PARTITION_H
#include "pearl/trace.h"

/* Collective. Sets `partitions` and has_local_definitions. `selected` is per process, or NULL for all. */
void pearl_partition_processes(struct pearl_trace *trace, const bool *selected);
#endif
