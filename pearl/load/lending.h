/* lending.h - brings the definitions that rank 0 has read to the other ranks, without a copy for each. */
#ifndef PEARL_LOAD_LENDING_H
#define PEARL_LOAD_LENDING_H
#include "pearl/defs.h"

/* Collective. Fills the others' empty definitions with all that is not for rank 0 alone. */
void pearl_lend_defs(const struct communicator *world, struct pearl_defs *defs);

/* Frees those same parts, whether owned or borrowed. */
void pearl_free_lendable(struct pearl_defs *defs);
#endif
