/* profile.h - one thread's records, folded into a tree whose size depends on the program and not on the run's length.
 *
 * The recorder folds each full buffer and saves the tree in the body of the thread's journal. The converter loads it
 * and folds what was left in the buffer, so a run may end at any moment. Both number the nodes alike.
 * The tree knows addresses and region numbers, not names. Nothing here calls malloc. */
#ifndef JOURNAL_PROFILE_PROFILE_H
#define JOURNAL_PROFILE_PROFILE_H
#include "journal/decode.h"
#include "journal/extras.h"

/* A node comes after its parent. `sum` is in ticks, without those of the children, unless stated. */
enum node_kind {
    NODE_ROOT,
    NODE_BINDING, /* what a slot meant. count: the record's type; sum: its region; least, most: its place in `pool` */
    NODE_VISITS,  /* key: binding. count: visits; least, most: the ticks of one, with its children */
    NODE_STACK,   /* key: binding. The thread was found there, within its parent. */
    NODE_GAP,     /* key: the binding of the stack that it was found in next, or 0 */
    NODE_SLEEP,   /* the same, for time that samples cannot account for */
    NODE_SAMPLE,  /* key: binding. count: samples */
    NODE_TEAM,    /* key: the origin of a team that the thread worked in */
    NODE_JOIN,    /* most: the time of the latest join below its parent */
    NODE_FLUSH,   /* count: visits */
    NODE_PAUSE,   /* count: visits */
    NODE_AMOUNT,  /* key: amount. sum: the amount */
    NODE_FILE,    /* key: number << 2 | extras_io_kind. count: calls; sum: bytes; most: ticks */
};

enum { SIZE_CLASSES = 6 }; /* up to 64 bytes, and each 16 times the one before; the last has no limit */

enum amount {
    AMOUNT_SENT,
    AMOUNT_RECEIVED,
    AMOUNT_COLLECTIVE_OUT,
    AMOUNT_COLLECTIVE_IN,
    AMOUNT_PUT,
    AMOUNT_GOT,
    AMOUNT_WRITTEN,
    AMOUNT_READ,
    AMOUNT_TRANSFERS,
    AMOUNT_ALLOCATIONS,
    AMOUNT_ALLOCATED,
    AMOUNT_HIGH_WATER, /* a maximum */
    AMOUNT_SIZE_CLASS,
    AMOUNT_COUNTER = AMOUNT_SIZE_CLASS + SIZE_CLASSES,
    AMOUNTS = AMOUNT_COUNTER + EXTRAS_MOST_COUNTERS,
};

struct profile_node {
    uint32_t parent, kind;
    uint64_t key;
    uint64_t count, sum, least, most;
};

/* The first stands for the thread. Teams and tasks have frames without a binding. */
struct profile_frame {
    uint32_t node, here; /* `here` is the node, or the stack within it */
    uint32_t binding, type;
    uint64_t enter_time;
};

struct profile_array {
    void *items;
    size_t size, capacity; /* in bytes */
};

struct profile_state {
    uint64_t time;          /* in ticks */
    uint64_t charged_until; /* ahead of `time` after folded polls */
    uint64_t samples;       /* since then */
    uint64_t events;        /* enters and returns */
    uint64_t trace_bytes;   /* an estimate of what a trace would take */
    uint64_t sample_period; /* in ticks, roughly */
    uint32_t counted_in;    /* the gap that the next counter readings belong to, or 0 */
    uint32_t is_paused;
    uint32_t is_idle; /* outside all frames: so for a thread that only works in teams */
    uint32_t slots[JOURNAL_SLOTS];
};

enum { PROFILE_STATE, PROFILE_NODES, PROFILE_FRAMES, PROFILE_POOL, PROFILE_PARTS };

struct profile {
    struct profile_array parts[PROFILE_PARTS];
    struct profile_array index;
    bool has_failed; /* it was out of memory, and is incomplete */
};

/* Lies at the start of the journal's body, and is written last. The parts follow each other from `offset`. */
struct profile_header {
    uint64_t spills; /* the thread's, when it was saved: while they are equal, its buffer holds nothing new */
    uint64_t offset, sizes[PROFILE_PARTS];
    uint64_t checksum;
};

static inline struct profile_state *profile_state(const struct profile *profile)
{
    return profile->parts[PROFILE_STATE].items;
}

static inline struct profile_node *profile_nodes(const struct profile *profile)
{
    return profile->parts[PROFILE_NODES].items;
}

static inline size_t profile_node_count(const struct profile *profile)
{
    return profile->parts[PROFILE_NODES].size / sizeof(struct profile_node);
}

static inline struct profile_frame *profile_frames(const struct profile *profile)
{
    return profile->parts[PROFILE_FRAMES].items;
}

static inline size_t profile_depth(const struct profile *profile)
{
    return profile->parts[PROFILE_FRAMES].size / sizeof(struct profile_frame);
}

/* tree.c. A profile starts zeroed, and is released after a failure too. */
bool profile_start(struct profile *profile, uint64_t ticks, bool uses_tsc, bool is_first_thread);
void profile_release(struct profile *profile);
void *profile_append(struct profile *profile, int part, size_t size); /* NULL on failure */
bool profile_reindex(struct profile *profile);                        /* after the parts were loaded */
uint64_t profile_checksum(const struct profile *profile);
/* Adds it if it is new, which moves the nodes. The root on failure. */
uint32_t profile_child(struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key);

/* fold.c. Safe on any bytes. Returns where the whole records end. */
const unsigned char *profile_fold(struct profile *profile, const unsigned char *records, const unsigned char *end);
void profile_finish(struct profile *profile, uint64_t ticks); /* closes all frames then */

/* amounts.c: adds what an adapter's record counts to a node. */
void profile_count(struct profile *profile, uint32_t node, const struct journal_record *record);

/* A place in a process's profiles. Never 0. */
static inline uint64_t profile_origin(uint32_t thread, uint32_t node)
{
    return ((uint64_t)thread << 32 | node) + 1;
}
#endif
