/* threads.h - keeps the records of OpenMP teams, barriers and tasks, of locks and of POSIX threads. The k-th
 * execution of a team on one thread belongs with the k-th on the others. Each task has a call stack of its own. */
#ifndef PEARL_LOAD_THREADS_H
#define PEARL_LOAD_THREADS_H
#include "pearl/load/loader.h"

void loader_register_threads(OTF2_EvtReaderCallbacks *callbacks);
void loader_enter_openmp(struct loader *loader, const struct loader_frame *frame, bool is_new_visit);
void loader_leave_wakeup(struct loader *loader, const struct loader_frame *frame, uint32_t leave);
void loader_leave_openmp(struct loader *loader, const struct loader_frame *frame, uint32_t leave);
bool loader_resume_team(struct loader *loader, bool without_fork); /* false if its fork is still unread */
void loader_close_teams(struct loader *loader);
#endif
