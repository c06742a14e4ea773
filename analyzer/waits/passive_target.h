/* passive_target.h - the search in one-sided communication with passive-target synchronisation: waiting for a
 * conflicting lock's release, and for the target to call MPI.
 *
 * Each lock epoch is sent, with its calls, to the rank that holds its target. There the epochs are sorted by the
 * time of unlocking, and each is compared with the last one before it that conflicts. */
#ifndef ANALYZER_WAITS_PASSIVE_TARGET_H
#define ANALYZER_WAITS_PASSIVE_TARGET_H
#include "analyzer/waits/collector.h"

/* Collective. */
void ana_find_in_passive_target(struct ana_collector *collector);
#endif
