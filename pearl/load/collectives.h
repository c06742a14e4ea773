/* collectives.h - keeps the records of collective operations, blocking or not, and classes each by its shape. */
#ifndef PEARL_LOAD_COLLECTIVES_H
#define PEARL_LOAD_COLLECTIVES_H
#include "pearl/load/loader.h"

void loader_register_collectives(OTF2_EvtReaderCallbacks *callbacks);
#endif
