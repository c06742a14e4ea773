/* child.h - runs one command at a time on scan's behalf: signals reach it, and a failed one leaves nothing behind. */
#ifndef TOOLS_SCAN_CHILD_H
#define TOOLS_SCAN_CHILD_H
#include "common/array.h"

#include <stdbool.h>

struct ending {
    int status;       /* as a shell reports it */
    int signal;       /* the one that asked scan to end, or that ended the command, or 0 */
    bool interrupted; /* it was the former */
};

/* A zeroed setup passes everything through. */
struct child_setup {
    const string_array *variables;  /* "NAME=value", added to the environment */
    int output, errors;             /* descriptors in place of the two streams, unless 0 */
    const char *heartbeat;          /* a file to touch every second, or NULL */
    void (*on_poll)(void *context); /* called at least every second, unless NULL */
    void *context;
    bool no_input;
};

/* From here on, signals wait for the next command instead of ending scan. */
void child_take_signals(void);
struct ending child_run(string_array *command, struct child_setup setup);
#endif
