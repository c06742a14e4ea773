/* unify.h - merges the call trees of all processes into the tree of the whole trace. Each rank merges its own, and
 * rank 0 merges those and broadcasts the result. Call paths are numbered by their first appearance, process after
 * process, so neither the numbers nor what is folded at the limit (folding.h) depend on the number of ranks. */
#ifndef PEARL_LOAD_UNIFY_H
#define PEARL_LOAD_UNIFY_H
#include "pearl/trace.h"

/* Collective. Sets the trace's `tree` and each process's `global_path`. */
void pearl_unify_trees(struct pearl_trace *trace);
#endif
