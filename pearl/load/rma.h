/* rma.h - keeps the records of one-sided communication: transfers, locks, and the synchronisation of windows. */
#ifndef PEARL_LOAD_RMA_H
#define PEARL_LOAD_RMA_H
#include "pearl/load/loader.h"

void loader_register_rma(OTF2_EvtReaderCallbacks *callbacks);
#endif
