/* marker.h - finds the call that marks the steps of a thread's main loop. Not collective.
 *
 * A callee of a function is a *marker* if its visits cut the function's time into steps of which most are alike: they
 * call the same functions, and none is much shorter than those around it. The marker that spans most time wins; of
 * those that span about as much, the outermost, and then the most frequent. */
#ifndef ANALYZER_LOOP_MARKER_H
#define ANALYZER_LOOP_MARKER_H
#include "pearl/trace.h"

struct ana_pause {
    uint64_t begin, end;
};

struct ana_marker {
    uint32_t path;    /* of the process */
    tick_array edges; /* when each step begins, and the last ends; empty if no loop is clear */
    ARRAY(struct ana_pause) pauses;
};

struct ana_marker ana_find_marker(const struct pearl_trace *trace, const struct pearl_location *location);
void ana_marker_free(struct ana_marker *marker);
#endif
