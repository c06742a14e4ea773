/* summary.h - what a thread adapter must do in summary mode, so that the workers' profiles can be placed below the
 * call path of their fork. */
#ifndef EPIK_ADAPTER_SUMMARY_H
#define EPIK_ADAPTER_SUMMARY_H
#include "epik/adapter/adapter.h"

/* Directly after the record of a fork: names the thread's call path, for the workers to record with their part in
 * the team. They fold their records at other times than their master, and cannot find it out later. 0 in a trace. */
EPK_EXPORT uint64_t epk_summary_origin(struct epk_thread *thread);
#endif
