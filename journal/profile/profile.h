/* profile.h - a summary's data: one thread's records, folded into a calling context tree, whose size depends on the
 * program and not on the run's length.
 *
 * The recorder folds each full buffer and saves the tree in the body of the thread's journal. The converter loads it
 * and folds what was left in the buffer, so a run may end at any moment. Both number the nodes alike. The tree knows
 * addresses and region numbers, not names. Nothing here calls malloc.
 *
 * On disk are a profile_header and the four parts: a profile_state, the profile_nodes, the profile_frames, and a
 * pool of bytes with copies of JOURNAL_BIND_* records. Their layouts and the values of the enums here are part of
 * the released format (journal/format.h). */
#ifndef JOURNAL_PROFILE_PROFILE_H
#define JOURNAL_PROFILE_PROFILE_H
#include "journal/decode.h"
#include "journal/extras.h"

/* What the fields of a node mean. A node comes after its parent. `sum` is in ticks, without those of the children,
 * unless stated. A "binding" is the number of a NODE_BINDING. */
enum node_kind {
    NODE_ROOT,
    NODE_BINDING,   /* a JOURNAL_BIND_* record. count: its type; sum: its region; least, most: its range in the pool */
    NODE_VISITS,    /* key: binding. count: visits; least, most: the ticks of one, with its children */
    NODE_STACK,     /* key: binding. An unwound stack that the thread had within its parent. */
    NODE_GAP,       /* the time up to the next unwound stack. key: the binding of that stack, or 0 */
    NODE_SLEEP,     /* the same, for time that samples cannot account for */
    NODE_SAMPLE,    /* key: profile_sample_key. count: samples; sum, most: their microseconds, and those in the
                       kernel; both 0 before format 3 */
    NODE_TEAM,      /* key: the profile_origin of a team that the thread worked in; 0 in a trace */
    NODE_JOIN,      /* most: the time of the latest join below its parent */
    NODE_FLUSH,     /* spills. count: visits */
    NODE_PAUSE,     /* measurement was off. count: visits */
    NODE_AMOUNT,    /* key: amount. sum: the amount */
    NODE_FILE,      /* key: profile_file_key. count: calls; sum: bytes; most: ticks */
    NODE_RECURSION, /* key: binding. most: the NODE_VISITS above it that entering the binding here continues */
    NODE_POLLS,   /* its parent's failed polls since one succeeded. count: the parent's after them; least: their ticks;
                     most: when the latest ended */
    NODE_BLOCKED, /* key: binding, or 0 if the place is not known */
    NODE_DEVICE,  /* key: profile_device_key. count: operations; sum, least, most: their nanoseconds */
};

/* From so many nodes on, new functions and stacks get the binding 0, which counts as its caller. From twice as many,
 * new calls and regions hang below their thread or team. */
enum { PROFILE_MOST_NODES = 1000000 };

enum { SIZE_CLASSES = 6 }; /* up to 64 bytes, and each 16 times the one before; the last has no limit */

/* What is counted on a call path. Size classes and counters are stored as the first of them plus an index. */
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

#define PROFILE_UNENDED (UINT64_C(1) << 32) /* in a binding's count: its region had to be closed without its end */

struct profile_node {
    uint32_t parent, kind;
    uint64_t key;
    uint64_t count, sum, least, most;
};

/* Whether the low half of the node's key is the number of a NODE_BINDING, or 0. */
static inline bool profile_has_binding(const struct profile_node *node)
{
    return node->kind == NODE_VISITS || node->kind == NODE_STACK || node->kind == NODE_GAP ||
           node->kind == NODE_SLEEP || node->kind == NODE_SAMPLE || node->kind == NODE_RECURSION ||
           node->kind == NODE_BLOCKED;
}

static inline uint32_t profile_binding(const struct profile_node *node)
{
    return profile_has_binding(node) ? (uint32_t)node->key : 0;
}

/* `into` is the distance from the start of the stack's innermost function. */
static inline uint64_t profile_sample_key(uint32_t binding, uint64_t into)
{
    return into << 32 | binding;
}

/* The key of a NODE_FILE, and its two parts: the file's number and an extras_io_kind. */
static inline uint64_t profile_file_key(uint64_t file, uint64_t io_kind)
{
    return file << 2 | io_kind;
}

static inline uint64_t profile_file_number(uint64_t key)
{
    return key >> 2;
}

static inline uint64_t profile_file_io_kind(uint64_t key)
{
    return key & 3;
}

/* The key of a NODE_DEVICE: a device, a stream below 1 << 16, and in the low half a region. */
static inline uint64_t profile_device_key(uint64_t device, uint64_t stream, uint64_t region)
{
    return device << 48 | (uint64_t)(uint16_t)stream << 32 | (uint32_t)region;
}

/* An open region. The first frame is the thread itself. Teams and tasks have frames without a binding. */
struct profile_frame {
    uint32_t node, here;    /* `here` gets the time: the node, or a NODE_STACK below it */
    uint32_t binding, type; /* the type of the record that bound or began it */
    uint64_t enter_time;
};

struct profile_array {
    void *items;
    size_t size, capacity; /* in bytes */
};

struct profile_state {
    uint64_t time;          /* in ticks */
    uint64_t charged_until; /* nodes hold the time up to here; ahead of `time` after folded polls */
    uint64_t samples;       /* since then */
    uint64_t events;        /* enters and returns */
    uint64_t trace_bytes;   /* an estimate of what a trace would take */
    uint64_t sample_period; /* in ticks, roughly */
    uint32_t counted_in;    /* the NODE_GAP that the next counter readings belong to, or 0 */
    uint32_t is_paused;
    uint32_t is_idle; /* time outside all frames does not count, as for a thread that only works in teams */
    uint32_t slots[JOURNAL_SLOTS]; /* their bindings */
    uint32_t latest_blocked;       /* the NODE_BLOCKED since `charged_until` was the time, or 0 */
};

enum { PROFILE_STATE, PROFILE_NODES, PROFILE_FRAMES, PROFILE_POOL, PROFILE_PARTS };

/* In memory. It owns its arrays. */
struct profile {
    struct profile_array parts[PROFILE_PARTS];
    struct profile_array index; /* a hash table of the nodes by parent, kind and key; not saved */
    uint64_t visits;            /* of a JOURNAL_VISITS, until its call has ended; a buffer never ends in between */
    bool has_failed;            /* it was out of memory, and is incomplete */
    /* Its recorder folded no call paths and had no NODE_POLLS. Teams name their origin by that recorder's numbers. */
    bool is_before_format_3;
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

static inline bool profile_is_full(const struct profile *profile)
{
    return profile_node_count(profile) >= PROFILE_MOST_NODES && !profile->is_before_format_3;
}

static inline struct profile_frame *profile_frames(const struct profile *profile)
{
    return profile->parts[PROFILE_FRAMES].items;
}

static inline size_t profile_depth(const struct profile *profile)
{
    return profile->parts[PROFILE_FRAMES].size / sizeof(struct profile_frame);
}

/* tree.c. Memory from mmap. Releasing leaves an array empty. */
bool profile_array_reserve(struct profile_array *array, size_t size);
void profile_array_release(struct profile_array *array);

static inline void *profile_array_append(struct profile_array *array, size_t size)
{
    if (__builtin_expect(array->size + size >= array->capacity, 0) &&
        !profile_array_reserve(array, array->size + size + 1))
        return NULL;
    array->size += size;
    return (char *)array->items + array->size - size;
}

/* NULL on failure. */
static inline void *profile_append(struct profile *profile, int part, size_t size)
{
    void *item = profile_array_append(&profile->parts[part], size);
    profile->has_failed |= !item;
    return item;
}

/* A profile starts zeroed, and is released after a failure too. */
bool profile_start(struct profile *profile, uint64_t ticks, uint32_t nominal_khz, bool is_first_thread);
void profile_release(struct profile *profile);
bool profile_reindex(struct profile *profile); /* after the parts were loaded */
uint64_t profile_checksum(const struct profile *profile);
struct profile_header profile_describe(const struct profile *profile, uint64_t spills, uint64_t offset);
uint32_t profile_find(const struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key); /* or 0 */
/* Adds it if it is new, which moves the nodes. The root on failure. */
uint32_t profile_child(struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key);

/* visits.c: the node of a visit that has no NODE_VISITS below `parent`, which is in the innermost frame. */
uint32_t profile_place_visit(struct profile *profile, uint32_t parent, uint32_t binding, uint32_t type);

/* fold.c. Safe on any bytes. Returns where the whole records end. */
const unsigned char *profile_fold(struct profile *profile, const unsigned char *records, const unsigned char *end);
void profile_add_blocked(struct profile *profile, const struct journal_record *record);
void profile_note_unended(struct profile *profile, size_t depth); /* of the regions above so many frames */
void profile_finish(struct profile *profile, uint64_t ticks);     /* closes all frames then */

/* amounts.c: adds what an adapter's record counts to a node. */
void profile_count(struct profile *profile, uint32_t node, const struct journal_record *record);

/* The origin of a team: the thread that forked it, and the node in that thread's profile at which it did. Never 0. */
static inline uint64_t profile_origin(uint32_t thread, uint32_t node)
{
    return ((uint64_t)thread << 32 | node) + 1;
}

static inline uint32_t profile_origin_thread(uint64_t origin)
{
    return (uint32_t)((origin - 1) >> 32);
}

static inline uint32_t profile_origin_node(uint64_t origin)
{
    return (uint32_t)(origin - 1);
}
#endif
