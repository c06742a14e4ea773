/* unify.h - unification of definitions, on rank 0: it interns the gathered identities (definitions.h) in a hash
 * table for each kind, which gives equal ones the same global id, and writes the global definitions. */
#ifndef CONVERT_UNIFY_H
#define CONVERT_UNIFY_H
#include "convert/conversion.h"

/* Appends to global_ids[r] the id of each definition that rank r of scout sent, in that order, as uint32_t. */
void unify_definitions(struct conversion *conversion, OTF2_GlobalDefWriter *writer, byte_array *global_ids);
#endif
