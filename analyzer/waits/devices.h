/* devices.h - what lies behind the waiting of threads for devices, and of devices for threads. Nothing here is
 * collective. */
#ifndef ANALYZER_WAITS_DEVICES_H
#define ANALYZER_WAITS_DEVICES_H
#include "analyzer/values.h"
#include "analyzer/waits/waits.h"
#include "pearl/devices.h"
#include "pearl/graph.h"

/* Divides each wait for a device among the operations that it waited for, and adds the parts to the values. */
void ana_find_awaited_operations(const struct pearl_graph *graph, struct ana_waits *waits, struct ana_values *values);

/* Lays each device's time without work on the call paths of the thread that ended it. */
void ana_add_idle_devices(const struct pearl_trace *trace, const pearl_device_array *devices,
                          struct ana_values *values);
#endif
