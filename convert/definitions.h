/* definitions.h - OTF2 definitions as identities: byte strings that are equal wherever the definition is the same,
 * so that unifying them is a matter of hashing.
 *
 * A definition has three numbers: the local id that a process's events use, a shared id among the processes of one
 * rank of scout, and the global id from unify.h. These are the core's own kinds; modules use convert_define. */
#ifndef CONVERT_DEFINITIONS_H
#define CONVERT_DEFINITIONS_H
#include "convert/process.h"

/* Each returns the local id. */
OTF2_RegionRef define_region(struct process *process, const struct convert_region *description);
OTF2_SourceCodeLocationRef define_site(struct process *process, const struct convert_site *site);
OTF2_StringRef define_string(struct process *process, const char *text);

struct convert_region region_of_identity(const void *identity); /* its texts lie in the identity */
/* On rank 0: writes a region, an attribute or a source code location. */
void write_core_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity);
#endif
