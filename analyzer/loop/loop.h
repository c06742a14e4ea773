/* loop.h - the main loop of a run, and its steps. They are found on one process, if another bears it out, and are then
 * stretches of time that hold for all. doc/steps.md has the rules. */
#ifndef ANALYZER_LOOP_LOOP_H
#define ANALYZER_LOOP_LOOP_H
#include "analyzer/scale/totals.h"

struct ana_loop_step {
    uint64_t begin, end;
    uint64_t number; /* from 0 */
};

/* A zeroed one says that no loop is clear. */
struct ana_loop {
    uint64_t count;                    /* of its steps, traced or not */
    uint64_t begin, end;               /* the set-up lies before, and the final phase after */
    uint32_t process, marker;          /* where it was found, and the call path there that each step visits once */
    uint32_t gaps;                     /* pauses in it; the steps that fit into each are estimated */
    bool is_open;                      /* it may begin or end where nothing was traced */
    ARRAY(struct ana_loop_step) steps; /* those that were traced from end to end */
};

/* Collective. `totals` are a long run's, or NULL. All ranks get the same. The caller frees the steps. */
struct ana_loop ana_find_loop(const struct pearl_trace *trace, const struct ana_totals *totals);

/* Collective. The marker's number in the tree of the whole trace. */
uint32_t ana_global_marker(const struct pearl_trace *trace, const struct ana_loop *loop);
#endif
