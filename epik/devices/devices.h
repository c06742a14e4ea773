/* devices.h - what the adapters for OpenCL and CUDA share: host calls, commands and polls (journal/devices.h). It is
 * part of libtarry.so, so that the numbers are unique in a process that uses both. Any thread may call any of it. */
#ifndef EPIK_DEVICES_DEVICES_H
#define EPIK_DEVICES_DEVICES_H
#include "epik/adapter/adapter.h"
#include "journal/devices.h"

#include <otf2/OTF2_Definitions.h>

/* Defines the region of one kind of copy. `model` is OPENCL or CUDA. */
#define DEVICE_COPY(model, variable, name)                                                        \
    static struct epk_region variable = {name, #model "_COPY", .paradigm = OTF2_PARADIGM_##model, \
                                         .role = OTF2_REGION_ROLE_DATA_TRANSFER}

/* absence.c. An adapter says that its API has reached it, whether it then records or says why not. */
enum device_model { DEVICE_OPENCL, DEVICE_CUDA, DEVICE_MODELS };
EPK_EXPORT void epk_device_adapter_loaded(enum device_model model);

/* commands.c */

/* For a process that has turned out to use a device. Starts recording under scan, and says whether devices are. */
EPK_EXPORT bool epk_device_start_recording(void);
/* A sentence for the listing; the converter merges those of all ranks. */
EPK_EXPORT void epk_device_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Both give a number from 1 on. `index` is the device's within its model. */
EPK_EXPORT uint32_t epk_device_define(OTF2_Paradigm paradigm, uint32_t index, const char *name);
EPK_EXPORT uint32_t epk_device_new_queue(void);

/* A call of the API. Unless it is recorded, `thread` is NULL, and the functions that take it do nothing. */
struct device_call {
    struct epk_thread *thread;
    uint64_t begin, end; /* in ticks; the second once it has been asked for */
    uint64_t horizon;    /* the commands up to this number were in their queues before it began */
};

/* Finds the program's call on the stack, as epk_find_site does. */
typedef const void *device_site_finder(struct epk_thread *thread);

/* The calling thread, unless it is paused or inside a library: calls that MPI makes are MPI's. */
EPK_EXPORT struct epk_thread *epk_device_thread(void);
EPK_EXPORT struct device_call epk_device_call_begin(struct epk_region *region, device_site_finder *find_site);
EPK_EXPORT void epk_device_call_end(struct device_call *call);

struct device_command {
    uint32_t region; /* of the operation that must follow, or 0 */
    unsigned count;
    uint64_t queues[DEVICES_MOST_QUEUES];
};

static inline void device_join(struct device_command *command, uint32_t queue, enum devices_order order)
{
    command->queues[command->count++] = (uint64_t)queue << DEVICES_ORDER_BITS | order;
}

/* These come after the real call has succeeded. The number 0 stands for a command that is not recorded. */
EPK_EXPORT uint64_t epk_device_add_command(struct device_call *call, const struct device_command *command);
EPK_EXPORT void epk_device_after(struct device_call *call, uint64_t command, uint64_t earlier);
EPK_EXPORT void epk_device_await(struct device_call *call, uint64_t command, enum devices_certainty certainty);
/* Awaits all that the queue held when the call began. */
EPK_EXPORT void epk_device_await_queue(struct device_call *call, uint32_t queue, enum devices_certainty certainty);
EPK_EXPORT uint64_t epk_device_horizon(void);

/* polls.c. Polls between which the thread does next to nothing become one call, once the last of them is over. */

EPK_EXPORT struct device_call epk_device_poll_begin(void);
/* `has_succeeded` if it is the first to find something finished. The call has then been begun, for what it awaits.
 * End it either way. */
EPK_EXPORT void epk_device_poll_result(struct device_call *poll, struct epk_region *region,
                                       device_site_finder *find_site, bool has_succeeded);
EPK_EXPORT void epk_device_polls_flush(struct epk_thread *thread); /* ends their run, before another event */

/* sites.c: whether the address lies in the recorder, or in a library that defines one of the symbols. The list ends
 * with NULL and must stay in place. */
EPK_EXPORT bool epk_device_is_library(const void *address, const char *const *symbols);
#endif
