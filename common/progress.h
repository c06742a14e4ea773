/* progress.h - tells the user, on standard error, which phase long work is in and how far it has got.
 * On a terminal that is one line, rewritten in place. Elsewhere it is a line now and then, and none for short work;
 * a thread writes those, so that they also come while the command waits or pages.
 * All functions belong to the main thread. Without progress_start they do nothing. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H
#include <stdbool.h>

#define PROGRESS_QUIET_SECONDS 10.0
#define PROGRESS_MARK "still " /* follows the command's name in each of those lines */

/* The first line comes after `quiet_seconds`, and no later one sooner than that after the last. */
void progress_start(bool as_on_terminal, double quiet_seconds);
void progress_stop(void);

/* `phase` is a constant such as "reading the trace". NULL ends the last one, as is due before other output. */
void progress_begin(const char *phase);
/* The share of the phase that is done. One that is smaller than the last begins another pass over the data. */
void progress_reach(double fraction);
#endif
