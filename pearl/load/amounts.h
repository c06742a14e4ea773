/* amounts.h - sums counters and file operations per call path, and notes the file operations that are collective. */
#ifndef PEARL_LOAD_AMOUNTS_H
#define PEARL_LOAD_AMOUNTS_H
#include "pearl/load/loader.h"

void loader_register_amounts(OTF2_EvtReaderCallbacks *callbacks);

/* The location's sum of an enum pearl_amount, or of a counter, on a call path. */
double *loader_amount(struct loader *loader, uint32_t amount, uint32_t path);
#endif
