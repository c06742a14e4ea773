/* threads.h - the search among the threads of a process. In a barrier all wait for the last to be ready. At a lock,
 * a join or a task, a thread waits for the signal with the same key (pearl/records.h). It also counts the time of
 * forks and joins. */
#ifndef ANALYZER_WAITS_THREADS_H
#define ANALYZER_WAITS_THREADS_H
#include "analyzer/waits/collector.h"

/* Not collective: a rank holds all threads of its processes. */
void ana_find_in_threads(struct ana_collector *collector);
#endif
