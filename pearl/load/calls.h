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

/* What the attributes of an Enter say. */
struct enter_attributes {
    uint64_t visits;
    OTF2_LocationRef stream;
    uint32_t site;
    bool polling;
};

static inline struct enter_attributes no_enter_attributes(void)
{
    return (struct enter_attributes){.visits = 1, .stream = OTF2_UNDEFINED_LOCATION, .site = PEARL_NONE};
}

static inline void loader_note_attribute(const struct pearl_defs *defs, struct enter_attributes *found,
                                         OTF2_AttributeRef id, OTF2_Type type, OTF2_AttributeValue value)
{
    if (id == defs->attributes[PEARL_SITE])
        found->site = pearl_index(&defs->site_ids, value.uint32);
    else if (id == defs->attributes[PEARL_VISITS] && type == OTF2_TYPE_UINT64)
        found->visits = min_u64(value.uint64, INT64_MAX);
    else if (id == defs->attributes[PEARL_POLLING])
        found->polling = value.uint8;
    else if (type == OTF2_TYPE_LOCATION)
        found->stream = value.locationRef;
}

OTF2_CallbackCode loader_enter_region(struct loader *loader, uint64_t timestamp, OTF2_RegionRef id,
                                      const struct enter_attributes *found);

void loader_register_calls(OTF2_EvtReaderCallbacks *callbacks);
uint32_t loader_child_path(struct loader *loader, uint32_t parent, uint32_t region);
void loader_leave(struct loader *loader);
void loader_unwind(struct loader *loader); /* closes the regions above the top sentinel, as unbalanced */
void loader_close_regions(struct loader *loader);

/* The callbacks that the decoder calls too. */
OTF2_CallbackCode loader_on_leave(EVENT_PARAMETERS, OTF2_RegionRef id);
OTF2_CallbackCode loader_on_flush(EVENT_PARAMETERS, OTF2_TimeStamp stop);
OTF2_CallbackCode loader_on_measurement(EVENT_PARAMETERS, OTF2_MeasurementMode mode);
OTF2_CallbackCode loader_on_program_begin(EVENT_PARAMETERS, OTF2_StringRef name, uint32_t count,
                                          const OTF2_StringRef *arguments);
OTF2_CallbackCode loader_on_program_end(EVENT_PARAMETERS, int64_t status);
#endif
