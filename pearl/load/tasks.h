/* tasks.h - keeps each explicit task's creation, start and end, and works out from the variables in their depend
 * clauses which tasks depend on which, by OpenMP's rules for siblings. */
#ifndef PEARL_LOAD_TASKS_H
#define PEARL_LOAD_TASKS_H
#include "pearl/load/loader.h"

uint64_t loader_running_task(const struct loader *loader); /* its key, also if it is implicit */

/* Each of these is the location's latest event. */
void loader_task_created(struct loader *loader, uint64_t key);
void loader_task_runs(struct loader *loader, uint64_t key);
void loader_task_ended(struct loader *loader, uint64_t key);

/* The tasks of a loop may appear only where they run. Its number then leads to their real creation. */
void loader_begin_taskloop(struct loader *loader, uint64_t number);

/* Of the task that the location has created last. */
void loader_task_is_of_loop(struct loader *loader, uint64_t number);
void loader_task_depends(struct loader *loader, enum pearl_parameter kind, uint64_t address);

/* Once all locations are read. Frees the task table. */
void loader_link_tasks(struct process_loader *shared);
#endif
