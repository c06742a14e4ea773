/* shared_defs.h - gives the other ranks the definitions that rank 0 has read, in one shared-memory copy per host.
 *
 * Processes, locations, groups and the tables of ids grow with the size of the traced run. Sharing them saves each
 * rank a copy of its own, which would make a host's memory grow with the product of traced and analysing ranks, and
 * saves each from parsing the definitions file. A rank copies only the tables of regions, call sites and counters,
 * which hold pointers. */
#ifndef PEARL_LOAD_SHARED_DEFS_H
#define PEARL_LOAD_SHARED_DEFS_H
#include "pearl/defs.h"

/* Collective. Fills the others' empty definitions with all that is not for rank 0 alone. */
void pearl_share_defs(const struct communicator *world, struct pearl_defs *defs);

/* Frees those same parts, whether they are this rank's own or shared. */
void pearl_free_shared_defs(struct pearl_defs *defs);
#endif
