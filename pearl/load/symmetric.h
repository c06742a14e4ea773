/* symmetric.h - OpenSHMEM's one-sided records. They need no epochs: what orders them is a write to a variable that
 * another PE waits for, or a lock. */
#ifndef PEARL_LOAD_SYMMETRIC_H
#define PEARL_LOAD_SYMMETRIC_H
#include "pearl/load/loader.h"

/* The window's communicator, if it is one of symmetric memory; else PEARL_NONE. */
static inline uint32_t loader_symmetric_comm(const struct loader *loader, OTF2_RmaWinRef id)
{
    const struct pearl_defs *defs = loader->defs;
    uint32_t window = pearl_index(&defs->window_ids, id);
    return window != PEARL_NONE && defs->groups.items[defs->comms.items[defs->windows.items[window]].group].is_symmetric
               ? defs->windows.items[window]
               : PEARL_NONE;
}

/* These take records whose time has been accepted. */
void loader_add_write(struct loader *loader, uint32_t target, const OTF2_AttributeList *attributes);
void loader_add_unlock(struct loader *loader, uint64_t lock);

void loader_register_symmetric(OTF2_EvtReaderCallbacks *callbacks);
#endif
