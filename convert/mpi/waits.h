/* waits.h - who waits for whom, on rank 0, after what each process awaited has been set against what the others did.
 *
 * The graph has a node for each rank, and then one for each collective that is under way. A rank points to those it
 * cannot go on without; a collective to the ranks that have not come. So it grows with the ranks, not their square. */
#ifndef CONVERT_MPI_WAITS_H
#define CONVERT_MPI_WAITS_H
#include "convert/mpi/root.h"
#include "convert/mpi/standing.h"

struct wait_node {
    rank_array targets;
    char *phrase; /* what it waits for, or NULL */

    /* Of a rank */
    struct stand stand;
    const struct stand_await *awaits;
    const char *file, *callpath; /* the names follow each other */
    const char *call;            /* the innermost */
    size_t text_size;            /* from `file` on */
    bool is_guess;               /* its partners may already have done their part */
    bool is_blocked;             /* perhaps not on anyone in particular */
};

struct wait_graph {
    const struct convert_root *root;
    uint32_t ranks;
    ARRAY(struct wait_node) nodes;
    struct map channels, sequences; /* to the records in the notes */
    struct map collectives;         /* to their nodes */
    struct map sides;               /* of a rank in an inter-communicator */
};

void wait_graph_build(struct wait_graph *graph, const struct convert_root *root);
void wait_graph_free(struct wait_graph *graph);

/* NULL if the rank has begun no collective on the scope. */
const struct stand_sequence *wait_sequence(const struct wait_graph *graph, uint64_t identity, uint32_t rank);

/* The caller frees these. */
char *say_ranks(const rank_array *sorted_ranks); /* "ranks 0-2, 7" */
char *say_scope(const struct wait_graph *graph, uint64_t identity, uint64_t comm_identity, enum mpi_scope_kind kind);
/* Replaces *text, which may be NULL, with itself, the separator and `more`. Frees `more`. */
void say_more(char **text, const char *separator, char *more);

int compare_ranks(const void *left, const void *right);
#endif
