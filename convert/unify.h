/* unify.h - on rank 0: gives the definitions in the mail their global ids, and writes the global definitions. */
#ifndef CONVERT_UNIFY_H
#define CONVERT_UNIFY_H
#include "convert/conversion.h"

/* Appends to global_ids[r] the id of each definition that rank r of scout posted, in that order, as uint32_t. */
void unify_definitions(struct conversion *conversion, OTF2_GlobalDefWriter *writer, byte_array *global_ids);
#endif
