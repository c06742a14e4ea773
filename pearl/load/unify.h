/* unify.h - merges the call trees of all processes into the tree of the whole trace. Each rank merges its own, and
 * rank 0 merges those and broadcasts the result. Call paths are numbered by their first appearance, process after
 * process, so the numbers do not depend on the number of ranks. */
#ifndef PEARL_LOAD_UNIFY_H
#define PEARL_LOAD_UNIFY_H
#include "pearl/trace.h"

/* Collective. Sets the trace's `tree` and each process's `global_path`. Fails on all ranks if there are too many. */
bool pearl_unify_trees(struct pearl_trace *trace, struct error *err);
#endif
