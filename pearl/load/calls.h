/* calls.h - builds a process's call tree and each location's timeline by replaying the call stack: from Enter and
 * Leave, and from the records that stand for them (calling contexts, buffer flushes, pauses, the program's begin and
 * end). It also checks that time runs forwards. */
#ifndef PEARL_LOAD_CALLS_H
#define PEARL_LOAD_CALLS_H
#include "pearl/load/loader.h"

bool loader_accept_unusual_time(struct loader *loader, uint64_t timestamp);

/* Every callback that adds an event starts with this, and stops the reading if it fails. */
static inline bool loader_accept(struct loader *loader, uint64_t timestamp)
{
    if (__builtin_expect(timestamp < loader->latest || timestamp > loader->fast_path_until, 0))
        return loader_accept_unusual_time(loader, timestamp);
    loader->latest = timestamp;
    return true;
}

void loader_register_calls(OTF2_EvtReaderCallbacks *callbacks);
uint32_t loader_child_path(struct loader *loader, uint32_t parent, uint32_t region);
void loader_leave(struct loader *loader);
void loader_unwind(struct loader *loader); /* closes the regions above the top sentinel, as unbalanced */
void loader_close_regions(struct loader *loader);
#endif
