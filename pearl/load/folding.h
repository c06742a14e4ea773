/* folding.h - keeps a call tree small: a recursion continues its earlier call path (common/recursion.h), and at the
 * limit a new path counts as its caller. Both are decided only for a path that the tree does not have. */
#ifndef PEARL_LOAD_FOLDING_H
#define PEARL_LOAD_FOLDING_H
#include "pearl/defs.h"
#include "pearl/tree.h"

#define PEARL_MOST_PATHS 1000000 /* the rest is kept for the calls of MPI and the other programming models */

/* The earlier path that this one continues, or PEARL_NO_PATH. */
uint32_t pearl_fold_recursion(const struct pearl_tree *tree, const struct pearl_defs *defs, struct pearl_path path);

/* Finds or adds a call path. Where there is no room it sets *is_full, and gives the path that stands in: for the
 * program's own code its caller, and for a call of a programming model one of the same region further up. */
uint32_t pearl_add_or_fold(struct pearl_tree *tree, const struct pearl_defs *defs, struct pearl_path path,
                           bool *is_full);
#endif
