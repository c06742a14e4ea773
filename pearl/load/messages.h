/* messages.h - keeps the records of point-to-point communication: sends, receives and probes. A small direct-mapped
 * cache lets messages with the same partner, tag and size share one envelope. */
#ifndef PEARL_LOAD_MESSAGES_H
#define PEARL_LOAD_MESSAGES_H
#include "pearl/load/loader.h"

void loader_register_messages(OTF2_EvtReaderCallbacks *callbacks);

/* Call it before a probe or poll is left, with the attributes of its Leave. */
void loader_found_by_probe(struct loader *loader, const OTF2_AttributeList *attributes);
#endif
