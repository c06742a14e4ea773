/* unfinished.h - finds where the threads of a process that was killed, or still runs, stood waiting at its end: in a
 * blocking call that never returned, or in failed polls that nothing ended. The producer has closed such a call at the
 * time of the program's end. */
#ifndef PEARL_LOAD_UNFINISHED_H
#define PEARL_LOAD_UNFINISHED_H
#include "pearl/load/loader.h"

/* Once all locations of the process are read: fills the location's `unfinished`. */
void loader_find_unfinished(const struct loader *loader);
#endif
