/* layer.h - the adapter for OpenCL: a layer that the ICD loader puts between the program and the drivers.
 *
 * It switches profiling on in every queue and hides that. Each transfer and kernel gets an event, whose times are
 * posted when it completes. One lock guards all tables; it is never held in a call of OpenCL. */
#ifndef EPIK_OPENCL_LAYER_H
#define EPIK_OPENCL_LAYER_H
#include "epik/devices/devices.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#define OPENCL_CALL(name)                                                                 \
    static struct epk_region region = {#name, "OPENCL", .paradigm = OTF2_PARADIGM_OPENCL, \
                                       .role = OTF2_REGION_ROLE_WRAPPER}

/* Puts the wrapper of that name into the table, if the loader has the function. */
#define OPENCL_WRAP(name) (table->name = opencl_next.name ? wrap_##name : NULL)

/* A location of the trace. It serves a further queue once its own is released and has run dry. */
struct opencl_stream {
    uint32_t device, number, queue; /* the last is for device_join */
    bool is_taken;
    struct opencl_operation *oldest, *newest; /* whose times are not yet posted */
    struct opencl_stream *next;
};

struct opencl_queue {
    const void *handle;
    struct opencl_stream *stream;
    unsigned references; /* the program's */
    bool is_in_order, hides_profiling;
    size_t property_count; /* of the list that the program gave, with its end */
    cl_queue_properties properties[32];
};

/* layer.c */
extern cl_icd_dispatch opencl_next;
void opencl_lock(void);
void opencl_unlock(void);
const void *opencl_site(struct epk_thread *thread);

/* queues.c. The first needs the lock. */
struct opencl_queue *opencl_queue_of(cl_command_queue handle); /* or NULL */
extern struct opencl_stream *_Atomic opencl_streams;           /* never freed; new ones come first */
void opencl_wrap_queues(cl_icd_dispatch *table);

/* events.c. The first two need the lock. */
void opencl_add_event(cl_event event, uint64_t command, bool hides_profiling);
void opencl_set_held(cl_event event, bool is_held); /* the layer has a reference */
uint64_t opencl_command_of(cl_event event);         /* or 0 */
void opencl_wrap_events(cl_icd_dispatch *table);

/* operations.c. The first takes over a reference to the event. */
void opencl_watch(cl_event event, struct opencl_stream *stream, uint64_t command, uint32_t region, uint64_t bytes);
void opencl_post_finished(void); /* without waiting for their callbacks */
bool opencl_has_ended(cl_event event);

/* enqueue.c */
void opencl_wrap_enqueues(cl_icd_dispatch *table);
#endif
