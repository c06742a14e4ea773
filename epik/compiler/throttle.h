/* throttle.h - finds the functions that are short, called very often and lead to no recorded call, and silences them
 * for the whole process. Records are studied in batches. The thread must be marked busy. */
#ifndef EPIK_COMPILER_THROTTLE_H
#define EPIK_COMPILER_THROTTLE_H
#include "epik/core/core.h"

/* A function has got a slot. Returns whether it is silent already. */
bool throttle_watch(struct thread *thread, uintptr_t key);

/* Reads the records since the last time. After the buffer may have been emptied, skip. */
void throttle_study(struct thread *thread);
void throttle_skip_to_cursor(struct thread *thread);

/* Marks the slots and open frames of the functions that any thread has silenced. */
void throttle_follow(struct thread *thread);

/* Patches out a return hook, if it belongs to a silent function. */
bool throttle_silence_return(uintptr_t site);

void throttle_forget_slots(struct thread *thread);
void throttle_forget_module(uintptr_t start, uintptr_t end);
void throttle_release(struct thread *thread);
#endif
