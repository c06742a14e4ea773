/* throttle.h - throttling: finds the functions that are short, called very often and lead to no recorded call, and
 * stops recording them in the whole process. Their hooks are patched out of the running code, or else return early.
 *
 * The hooks count nothing. Each thread scans its records in batches, and keeps the calls and time of each function.
 * The thread must be marked busy. */
#ifndef EPIK_COMPILER_THROTTLE_H
#define EPIK_COMPILER_THROTTLE_H
#include "epik/core/core.h"

/* A function has got a slot. Returns whether it is throttled already. */
bool throttle_register(struct thread *thread, uintptr_t key);

/* Reads the records since the last scan. After the buffer may have been emptied, skip to the cursor. */
void throttle_scan(struct thread *thread);
void throttle_skip_to_cursor(struct thread *thread);

/* Marks the slots and open frames of the functions that any thread has throttled. */
void throttle_apply(struct thread *thread);

/* Patches out a return hook, if it belongs to a throttled function. */
bool throttle_patch_out_return(uintptr_t site);
bool throttle_patch_out(uintptr_t site); /* any hook */
void throttle_patch_out_tail_calls(uintptr_t function, uintptr_t stub);

void throttle_forget_slots(struct thread *thread);
void throttle_forget_module(uintptr_t start, uintptr_t end);
void throttle_release(struct thread *thread);
#endif
