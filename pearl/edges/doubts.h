/* doubts.h - needs that an MPI library may or may not have, such as a rendezvous. They are learnt from the trace, for
 * each class of operation, size and distance: a class has the need if no instance contradicts it, by ending before
 * the start that it would need, and at least one was held up by it. */
#ifndef PEARL_EDGES_DOUBTS_H
#define PEARL_EDGES_DOUBTS_H
#include "pearl/graph.h"

enum pearl_doubted { PEARL_RENDEZVOUS, PEARL_PROGRESS_OF_SENDER, PEARL_PROGRESS_OF_RECEIVER, PEARL_DOUBTED_COUNT };

/* Classes of messages are the same on all ranks, and are their own keys. */
enum { PEARL_SIZE_CLASSES = 65, PEARL_SHARED_DOUBTS = 1 + 2 * PEARL_DOUBTED_COUNT * PEARL_SIZE_CLASSES };

struct pearl_doubt {
    bool is_contradicted, has_held_up;
};

/* What this rank has seen. A zeroed one is empty. */
struct pearl_doubts {
    ARRAY(struct pearl_doubt) classes;
    struct map numbers; /* of the classes that are not shared */
};

static inline uint32_t pearl_size_class(uint64_t bytes)
{
    return bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0;
}

static inline uint64_t pearl_message_doubt(enum pearl_doubted what, uint64_t bytes, bool crosses_hosts)
{
    return 1 + 2 * (what * PEARL_SIZE_CLASSES + pearl_size_class(bytes)) + crosses_hosts;
}

/* In a tree, some members wait for the root and others never do. So each pair of processes is a class, which only the
 * rank that holds the waiter knows. */
static inline uint64_t pearl_pair_doubt(uint32_t waiter, uint32_t awaited, uint8_t operation, uint64_t bytes)
{
    return hash_add(hash_add(0, pearl_pair(waiter, awaited)), pearl_pair(operation, pearl_size_class(bytes))) |
           UINT64_C(1) << 63;
}

/* The class's number on this rank. */
uint32_t pearl_doubt_number(struct pearl_doubts *doubts, uint64_t key);

/* Whether a shared class is known here not to have its need. */
static inline bool pearl_is_contradicted(const struct pearl_doubts *doubts, uint64_t key)
{
    return key < doubts->classes.count && doubts->classes.items[key].is_contradicted;
}

/* Collective. Removes from the graph the edges of the classes that do not have their need, and frees the doubts. */
void pearl_settle_doubts(struct pearl_doubts *doubts, struct pearl_graph *graph);
#endif
