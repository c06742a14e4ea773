/* collectives.h - keeps the records of collective operations, blocking or not, and classes each by its shape. */
#ifndef PEARL_LOAD_COLLECTIVES_H
#define PEARL_LOAD_COLLECTIVES_H
#include "pearl/load/loader.h"

void loader_register_collectives(OTF2_EvtReaderCallbacks *callbacks);

/* Takes what the record that ends a blocking operation says: its bytes, communicator and operation. */
OTF2_CallbackCode loader_end_collective(struct loader *loader, uint64_t timestamp, struct pearl_collective collective,
                                        uint32_t root, const OTF2_AttributeList *attributes);
#endif
