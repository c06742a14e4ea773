/* discovery.h - finds the processes' journals and reads their heads, in parallel. The ranks of scout share out the
 * names round-robin, and each also reads the journals that lie on its own host's disk. */
#ifndef CONVERT_DISCOVERY_H
#define CONVERT_DISCOVERY_H
#include "convert/process_list.h"

/* Collective, but may fail on one rank alone. `list` holds the names in `journals` on rank 0, and is empty elsewhere.
 * Appends a process_entry for each head to `found`; one on a host's own disk is found by all ranks there. */
bool discover_journals(const struct communicator *world, const char *journals, const string_array *list,
                       byte_array *found, struct error *err);
#endif
