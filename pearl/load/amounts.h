/* amounts.h - sums counters and file operations per call path, and notes the file operations that are collective. */
#ifndef PEARL_LOAD_AMOUNTS_H
#define PEARL_LOAD_AMOUNTS_H
#include "pearl/load/loader.h"

/* From the attributes of the event that leaves the innermost region. */
void loader_add_time_parts(struct loader *loader, const OTF2_AttributeList *attributes);
void loader_register_amounts(OTF2_EvtReaderCallbacks *callbacks);

/* The location's sum of an enum pearl_amount, or of a counter, on a call path. */
double *loader_amount(struct loader *loader, uint32_t amount, uint32_t path);
#endif
