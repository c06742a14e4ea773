/* collectives.h - keeps the records of collective operations, blocking or not, and classes each by its shape. */
#ifndef PEARL_LOAD_COLLECTIVES_H
#define PEARL_LOAD_COLLECTIVES_H
#include "pearl/load/loader.h"

void loader_register_collectives(OTF2_EvtReaderCallbacks *callbacks);

/* Takes what the record that ends a blocking operation says: its bytes, communicator and operation. */
OTF2_CallbackCode loader_end_collective(struct loader *loader, uint64_t timestamp, struct pearl_collective collective,
                                        uint32_t root, const OTF2_AttributeList *attributes);

/* The callbacks that the decoder calls too. */
OTF2_CallbackCode loader_on_collective_begin(EVENT_PARAMETERS);
OTF2_CallbackCode loader_on_collective_end(EVENT_PARAMETERS, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                           uint32_t root, uint64_t sent, uint64_t received);
#endif
