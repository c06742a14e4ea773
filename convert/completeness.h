/* completeness.h - checks that a process's journals hold all that it wrote, by comparing the number and size of
 * those that could be opened with the counts in the process's head. */
#ifndef CONVERT_COMPLETENESS_H
#define CONVERT_COMPLETENESS_H
#include "convert/process.h"
#include "convert/stream.h"

/* Opens a thread's journal, and counts it towards what the process says that it wrote. The caller closes it. */
bool process_open_thread(struct process *process, uint32_t thread, struct stream *stream);
/* Warns, and marks the rank as incomplete, which keeps the journals. */
void process_lacks_events(struct process *process, const char *format, ...) __attribute__((format(printf, 2, 3)));
void process_check_threads(struct process *process); /* once all have been opened */
#endif
