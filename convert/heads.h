/* heads.h - the ranks of scout read the heads of the processes' journals, each those that it can see. */
#ifndef CONVERT_HEADS_H
#define CONVERT_HEADS_H
#include "convert/census.h"

/* Collective, but may fail on one rank alone. `list` holds the names in `journals` on rank 0, and is empty elsewhere.
 * Appends a census_entry for each head to `found`; one on a host's own disk is found by all ranks there. */
bool heads_read(const struct communicator *world, const char *journals, const string_array *list, byte_array *found,
                struct error *err);
#endif
