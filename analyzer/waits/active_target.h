/* active_target.h - the search in one-sided communication with active-target synchronisation: fences, and post,
 * start, complete and wait.
 *
 * It replays each process's epochs twice. In the first pass a process notifies its partners of what it did in each
 * epoch; in the second it compares their notifications with its own calls. The k-th epoch of an origin that names a
 * target matches the k-th of the target that names the origin. */
#ifndef ANALYZER_WAITS_ACTIVE_TARGET_H
#define ANALYZER_WAITS_ACTIVE_TARGET_H
#include "analyzer/waits/collector.h"

/* Collective. Call it after the search in collective operations, whose waits at fences it reads. */
void ana_find_in_active_target(struct ana_collector *collector);
#endif
