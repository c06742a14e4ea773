/* crash.h - notes where and when a process first fails, in the head of its journal.
 *
 * The relay sees the faults for which the program has a handler. For the others a handler of ours stands in for the
 * default action, unseen by the program. It sends the signal again, so status and core dump stay what they were. */
#ifndef EPIK_UNWIND_CRASH_H
#define EPIK_UNWIND_CRASH_H
#include "epik/core/core.h"

void crash_start(void);
void crash_action_changed(int signal);
bool crash_is_handler(sighandler_t handler); /* then the program must see the default action */

void crash_note(int signal, const ucontext_t *context); /* ignores the signals that are no crash */
/* From the handler of a crash: the default action follows as soon as that returns. */
void crash_end(int signal, siginfo_t *info, void *context);
/* The thread runs the program again, whose handler has dealt with any fault. */
void crash_survived(const struct epk_thread *thread);
#endif
