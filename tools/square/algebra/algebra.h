/* algebra.h - new reports from old ones. The result is the union of the inputs' metrics (matched by name), call
 * paths (by their regions) and locations (by rank and thread), and reads its values from the inputs on
 * demand: they must outlive it. */
#ifndef SQUARE_ALGEBRA_ALGEBRA_H
#define SQUARE_ALGEBRA_ALGEBRA_H
#include "cube_writer/cube.h"

enum algebra_operation {
    ALGEBRA_DIFF,  /* the first less the second; call sites and source files do not tell call paths apart */
    ALGEBRA_MERGE, /* each metric from the first input that has it */
    ALGEBRA_MEAN,
    ALGEBRA_CUT, /* of one input */
};

struct algebra {
    enum algebra_operation operation;
    const char *root;  /* cut: the regions that become the root, or NULL */
    const char *prune; /* cut: the regions that are removed with their callees, their values going to the caller */
};

/* NULL, with *err, if a region to cut at is not there. */
struct cube *algebra_apply(const struct algebra *algebra, struct cube *const *inputs, size_t count, struct error *err);

/* Only the union of the call paths, matched as for a difference, below one root that stands for the program. Sets
 * targets[i][path] to the result's call path; the result owns those arrays. */
struct cube *algebra_match_paths(struct cube *const *inputs, size_t count, uint32_t **targets);
#endif
