/* wait_graph.h - the wait-for graph of an unfinished run, on rank 0. What each process was blocking for is matched
 * with the messages and collectives of the others, and what remains unmatched becomes an edge.
 *
 * The graph has a node for each rank, and then one for each collective that is under way. A rank points to those it
 * cannot go on without; a collective to the ranks that have not arrived. So it grows with the ranks, not their
 * square. It points into the gathered items, and must not outlive them. */
#ifndef CONVERT_MPI_WAIT_GRAPH_H
#define CONVERT_MPI_WAIT_GRAPH_H
#include "convert/mpi/last_state.h"
#include "convert/mpi/root.h"

struct wait_node {
    rank_array targets;
    char *phrase; /* what it waits for, or NULL */

    /* Of a rank */
    struct rank_state state;
    const struct awaited_operation *awaits;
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
    struct map channels;    /* to the number of messages in flight */
    struct map histories;   /* to the collective_history in a gathered item */
    struct map collectives; /* to their nodes */
    struct map sides;       /* has a key for each rank in an inter-communicator's second group */
};

void wait_graph_build(struct wait_graph *graph, const struct convert_root *root);
void wait_graph_free(struct wait_graph *graph);

/* NULL if the rank has begun no collective on the scope. */
const struct collective_history *wait_graph_history(const struct wait_graph *graph, uint64_t identity, uint32_t rank);

/* The caller frees these. */
char *format_ranks(const rank_array *sorted_ranks); /* "ranks 0-2, 7" */
char *format_scope(const struct wait_graph *graph, uint64_t identity, uint64_t comm_identity, enum mpi_scope_kind kind);
/* Replaces *text, which may be NULL, with itself, the separator and `more`. Frees `more`. */
void phrase_append(char **text, const char *separator, char *more);

int compare_ranks(const void *left, const void *right);
#endif
