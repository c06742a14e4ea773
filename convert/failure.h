/* failure.h - which process of a failed run failed first, how, and where in the user's code; and when
 * the threads ended that it took along. */
#ifndef CONVERT_FAILURE_H
#define CONVERT_FAILURE_H
#include "convert/process.h"

/* A fault that went to the program's handler was no failure if the process lived on. One that then sleeps in MPI shows
 * no life, so it also was none if the run lived on until another process failed. */
void failure_forget_survived(struct process_list *processes);

/* When a process crashed, aborted or exited with an error; UINT64_MAX if it did not. */
uint64_t failure_time(const struct process_entry *entry);
const struct process_entry *failure_first(const struct process_list *processes); /* or NULL */

/* When a thread ended that was still open at the end of its process. If it was blocked since its last record, that
 * becomes a JOURNAL_BLOCKED in *blocked, which otherwise has no fields. */
uint64_t failure_thread_end(const struct process *process, uint32_t thread, const struct journal_thread *head,
                            uint64_t last_time, struct journal_record *blocked);

void failure_find_place(struct process *process); /* sets its failure_line, and adds to the gather */

/* On rank 0: "rank", "signal" or "status" if known, and "function", "file" and "line" if known; or NULL. */
json_t *failure_describe(const struct conversion *conversion);
#endif
