/* doubts.h - needs that an MPI library may or may not have, such as a rendezvous. They are learnt from the trace, for
 * each class of operation, size and distance: a class has the need if no instance contradicts it, by ending before
 * the start that it would need, and at least one was held up by it.
 *
 * An eager send, too, may stall until its receiver enters MPI. So a send keeps its need against its class where
 * that need alone explains most of its call, even a short one: many small stalls add up.
 *
 * Messages have several such needs each, and most classes have none. So they are matched twice, first only to learn. */
#ifndef PEARL_EDGES_DOUBTS_H
#define PEARL_EDGES_DOUBTS_H
#include "pearl/graph.h"

enum pearl_doubted { PEARL_RENDEZVOUS, PEARL_PROGRESS_OF_SENDER, PEARL_PROGRESS_OF_RECEIVER, PEARL_DOUBTED_COUNT };

#define PEARL_ALWAYS_RENDEZVOUS_BYTES 65536 /* unless that is contradicted */

/* Classes of messages are the same on all ranks, and are their own keys. */
enum { PEARL_SIZE_CLASSES = 65, PEARL_SHARED_DOUBTS = 1 + 2 * PEARL_DOUBTED_COUNT * PEARL_SIZE_CLASSES };

enum { PEARL_EXCEPTION = (1 << 27) - 1 }; /* in place of the class of such a send's edge */

struct pearl_doubt {
    bool is_contradicted, has_held_up;
};

/* What this rank has seen. */
struct pearl_doubts {
    ARRAY(struct pearl_doubt) classes;
    struct map numbers;   /* of the classes that are not shared */
    uint64_t least_ticks; /* a call that ends sooner after a start was not held up by it, as far as one can tell */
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

/* Whether the call may have been held up from `begin` until a start at `time`. A start can fall into a call by chance,
 * so it must explain most of the time until the call's end. */
static inline bool pearl_holds_up(const struct pearl_doubts *doubts, uint64_t begin, uint64_t time, uint64_t end)
{
    return excess_u64(time, begin) > max_u64(excess_u64(end, time), doubts->least_ticks);
}

/* The same for a collective operation, in which some start falls into nearly every call. */
static inline bool pearl_surely_holds_up(const struct pearl_doubts *doubts, uint64_t begin, uint64_t time, uint64_t end)
{
    return pearl_holds_up(doubts, begin, time, end) && time - begin > 20 * doubts->least_ticks;
}

/* The same for a send against its class. A start falls by chance into the time that any send may take to copy. */
static inline bool pearl_stalls(const struct pearl_doubts *doubts, uint64_t begin, uint64_t time, uint64_t end)
{
    return pearl_holds_up(doubts, begin, time, end) && time - begin > 4 * doubts->least_ticks;
}

struct pearl_doubts pearl_doubts_open(const struct pearl_defs *defs);

/* Collective. Gives every rank what all have learnt of the shared classes. */
void pearl_share_doubts(struct pearl_doubts *doubts, const struct communicator *world);

static inline bool pearl_has_need(const struct pearl_doubts *doubts, uint32_t number)
{
    return doubts->classes.items[number].has_held_up && !doubts->classes.items[number].is_contradicted;
}

/* Not collective. Removes the edges of the other classes that do not have their need, and frees the doubts. */
void pearl_settle_doubts(struct pearl_doubts *doubts, struct pearl_graph *graph);
#endif
