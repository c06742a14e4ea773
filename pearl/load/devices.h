/* devices.h - reads the calls that threads make to devices (device_calls.c) and the operations on streams (streams.c),
 * and links the two once all locations of the process are read (launches.c). */
#ifndef PEARL_LOAD_DEVICES_H
#define PEARL_LOAD_DEVICES_H
#include "pearl/load/loader.h"

enum device_use { DEVICE_LAUNCHES = 1, DEVICE_COPIES = 2, DEVICE_SYNCHRONISES = 4 };
unsigned pearl_device_use_of(const char *call);

/* These take the call on top of the stack. `stream` is the archive's id, or OTF2_UNDEFINED_LOCATION. */
void loader_enter_device_call(struct loader *loader, OTF2_LocationRef stream);
void loader_read_stream_of_call(struct loader *loader, const OTF2_AttributeList *attributes);
void loader_add_device_id(struct loader *loader, enum pearl_parameter parameter, uint64_t id);
void loader_leave_device_call(struct loader *loader, const struct loader_frame *frame, uint32_t leave);

void loader_register_streams(OTF2_EvtReaderCallbacks *callbacks);
/* What the open operation adds to an amount, once it has a call path. NULL between operations. */
double *loader_amount_of_operation(struct loader *loader, uint32_t amount);
void loader_end_operation(struct loader *loader); /* if one is open */

/* `loaders` are those of the process's locations. */
void loader_link_operations(struct process_loader *shared, struct loader *loaders);
#endif
