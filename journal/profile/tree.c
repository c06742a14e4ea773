/* A profile's memory, and the index of its nodes: a hash table with linear probing. The memory comes straight from the
 * kernel, as a sample may fold a buffer while UCX is rewriting the C library's mmap. */
#include "common/hash.h"
#include "journal/profile/profile.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 1 << 12 };

bool profile_array_reserve(struct profile_array *array, size_t size)
{
    if (size <= array->capacity)
        return true;
    size_t capacity = array->capacity ? array->capacity : FIRST_CAPACITY;
    while (capacity < size)
        capacity *= 2;
    void *items =
        (void *)(array->items ? syscall(SYS_mremap, array->items, array->capacity, capacity, (long)MREMAP_MAYMOVE)
                              : syscall(SYS_mmap, NULL, capacity, (long)(PROT_READ | PROT_WRITE),
                                        (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L));
    if (items == MAP_FAILED)
        return false;
    array->items = items;
    array->capacity = capacity;
    return true;
}

void profile_array_release(struct profile_array *array)
{
    if (array->items)
        syscall(SYS_munmap, array->items, array->capacity);
    *array = (struct profile_array){0};
}

void profile_release(struct profile *profile)
{
    for (int part = 0; part < PROFILE_PARTS; part++)
        profile_array_release(&profile->parts[part]);
    profile_array_release(&profile->index);
    *profile = (struct profile){0};
}

uint64_t profile_checksum(const struct profile *profile)
{
    uint64_t checksum = 0;
    for (int part = 0; part < PROFILE_PARTS; part++)
        checksum = hash_add(checksum, hash_bytes(profile->parts[part].items, profile->parts[part].size));
    return checksum;
}

struct profile_header profile_describe(const struct profile *profile, uint64_t spills, uint64_t offset)
{
    struct profile_header header = {.spills = spills, .offset = offset, .checksum = profile_checksum(profile)};
    for (int part = 0; part < PROFILE_PARTS; part++)
        header.sizes[part] = profile->parts[part].size;
    return header;
}

/* The node's entry in the index, or the empty one where it belongs. */
static inline uint32_t *entry_of(const struct profile *profile, uint32_t parent, uint32_t kind, uint64_t key)
{
    const struct profile_node *nodes = profile_nodes(profile);
    uint32_t *index = profile->index.items;
    size_t mask = profile->index.capacity / sizeof *index - 1;
    for (size_t at = hash_add(0, key ^ (uint64_t)parent << 32 ^ (uint64_t)kind << 28) & mask;; at = (at + 1) & mask) {
        const struct profile_node *node = &nodes[index[at]];
        if (!index[at] || (node->key == key && node->parent == parent && node->kind == kind))
            return &index[at];
    }
}

bool profile_reindex(struct profile *profile)
{
    size_t count = profile_node_count(profile);
    if (!profile_array_reserve(&profile->index, 4 * count * sizeof(uint32_t))) {
        profile->has_failed = true;
        return false;
    }
    memset(profile->index.items, 0, profile->index.capacity);
    for (uint32_t i = 1; i < count; i++) {
        const struct profile_node *node = &profile_nodes(profile)[i];
        *entry_of(profile, node->parent, node->kind, node->key) = i;
    }
    return true;
}

static uint32_t __attribute__((noinline))
add_child(struct profile *profile, uint32_t parent, uint32_t kind, uint64_t key)
{
    size_t number = profile_node_count(profile);
    struct profile_node added = {.parent = parent, .kind = kind, .key = key, .least = UINT64_MAX};
    if (profile_is_full(profile) && key && kind != NODE_VISITS && profile_has_binding(&added))
        return profile_child(profile, parent, kind, 0);
    profile->has_failed |= number >= UINT32_MAX;
    if (profile->has_failed || (2 * number * sizeof(uint32_t) > profile->index.capacity && !profile_reindex(profile)))
        return 0;
    struct profile_node *node = profile_append(profile, PROFILE_NODES, sizeof *node);
    if (!node)
        return 0;
    *node = added;
    return *entry_of(profile, parent, kind, key) = (uint32_t)number;
}

uint32_t profile_find(const struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key)
{
    return *entry_of(profile, parent, kind, key);
}

uint32_t profile_child(struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key)
{
    uint32_t number = *entry_of(profile, parent, kind, key);
    return number ? number : add_child(profile, parent, kind, key);
}

bool profile_start(struct profile *profile, uint64_t ticks, uint32_t nominal_khz, bool is_first_thread)
{
    struct profile_state *state = profile_append(profile, PROFILE_STATE, sizeof *state);
    struct profile_node *root = profile_append(profile, PROFILE_NODES, sizeof *root);
    struct profile_frame *frame = profile_append(profile, PROFILE_FRAMES, sizeof *frame);
    if (!state || !root || !frame)
        return false;
    state->time = state->charged_until = frame->enter_time = ticks;
    state->sample_period = (uint64_t)SAMPLE_PERIOD_NS * nominal_khz / 1000000;
    state->is_idle = !is_first_thread;
    root->count = is_first_thread;
    root->least = UINT64_MAX;
    return profile_reindex(profile);
}
