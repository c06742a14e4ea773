/* concurrency.h - how many cores the threads of a process ask for, if they sleep at joins, conditions or semaphores.
 *
 * Such a program has more threads than it means to run at once: a library's helpers, a first thread that only awaits
 * the results, and the workers of one pool after another. An efficiency over all of them would always be low. */
#ifndef ANALYZER_REPORT_CONCURRENCY_H
#define ANALYZER_REPORT_CONCURRENCY_H
#include "analyzer/helper_threads.h"
#include "analyzer/report/parts.h"

/* At least 1, and not always whole. */
double report_concurrency(const struct report_writer *report, const struct pearl_process *process,
                          const struct ana_thread_use *uses);
#endif
