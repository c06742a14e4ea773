/* messages.h - keeps the records of point-to-point communication: sends, receives and probes. A small direct-mapped
 * cache lets messages with the same partner, tag and size share one envelope. */
#ifndef PEARL_LOAD_MESSAGES_H
#define PEARL_LOAD_MESSAGES_H
#include "pearl/load/loader.h"

void loader_register_messages(OTF2_EvtReaderCallbacks *callbacks);

/* Call it before a probe or poll is left, with the attributes of its Leave. */
void loader_found_by_probe(struct loader *loader, const OTF2_AttributeList *attributes);

/* The callbacks that the decoder calls too. */
OTF2_CallbackCode loader_on_send(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes);
OTF2_CallbackCode loader_on_isend(EVENT_PARAMETERS, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request);
OTF2_CallbackCode loader_on_isend_complete(EVENT_PARAMETERS, uint64_t request);
OTF2_CallbackCode loader_on_receive(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes);
OTF2_CallbackCode loader_on_irecv_request(EVENT_PARAMETERS, uint64_t request);
OTF2_CallbackCode loader_on_irecv(EVENT_PARAMETERS, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request);
#endif
