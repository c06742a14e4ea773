#include "epik/unwind/known_stacks.h"

#include <string.h>

static struct known_stack *node_at(struct known_stacks *known, uint32_t place)
{
    return (struct known_stack *)(known->nodes + place);
}

static struct known_stack *unkept(struct known_stacks *known, unsigned slot)
{
    struct known_stack *node = node_at(known, 0);
    *node = (struct known_stack){.next = node, .other = node, .slot = (uint16_t)slot, .call_slot = NO_SLOT};
    return node;
}

void known_stacks_forget(struct known_stacks *known)
{
    if (known->count)
        memset(known->places, 0, sizeof known->places);
    known->count = 0;
    known->bytes = sizeof(struct known_stack);
    known->latest = known->expected = node_at(known, 0); /* which may be in use, and so keeps its slots */
    known->latest->next = known->latest->other = known->latest;
}

/* That of the node with this key, or the free one where it belongs. */
static uint32_t *place_of(struct known_stacks *known, uint64_t key)
{
    size_t index = key * SLOT_MULTIPLIER >> (64 - KNOWN_STACK_BITS);
    while (known->places[index] && EPK_UNLIKELY(node_at(known, known->places[index])->key != key))
        index = (index + 1) % (1 << KNOWN_STACK_BITS);
    return &known->places[index];
}

__attribute__((no_sanitize("address", "thread"))) struct known_stack *
known_stacks_find(struct known_stacks *known, const struct stack_origin *origin, uint64_t start, uint64_t *key)
{
    if (known_stack_is_present(known->latest->other, origin, start))
        return known->latest->other;
    *key = start;
    for (uint32_t place, matched = 0; (place = *place_of(known, *key)); matched++) {
        struct known_stack *node = node_at(known, place);
        while (matched < node->word_count && is_unchanged(origin, &node->words[matched]))
            matched++;
        if (matched >= node->word_count)
            return node;
        *key = hash_add(*key + matched * SLOT_MULTIPLIER, word_at(origin, node->words[matched].offset));
    }
    return NULL;
}

struct known_stack *known_stacks_add(struct known_stacks *known, uint64_t start, uint64_t key,
                                     const struct stack_word *words, size_t count, unsigned slot)
{
    bool is_orphan = key != start && !known->count; /* the nodes that led here have just been forgotten */
    if (count > MOST_WORDS_OF_STACK || is_orphan)
        return unkept(known, slot);
    uint32_t padded = (uint32_t)(count + WORDS_AT_ONCE - 1) / WORDS_AT_ONCE * WORDS_AT_ONCE,
             size = sizeof(struct known_stack) + padded * sizeof *words;
    if (known->count >= (1 << KNOWN_STACK_BITS) / 2 || known->bytes + size > KNOWN_BYTES) {
        known_stacks_forget(known);
        return unkept(known, slot);
    }
    struct known_stack *node = node_at(known, known->bytes);
    *node = (struct known_stack){start, key, node, node, (uint16_t)slot, NO_SLOT, padded};
    for (size_t i = 0; i < padded; i++)
        node->words[i] = words[i < count ? i : count - 1];
    *place_of(known, key) = known->bytes;
    known->count++;
    known->bytes += size;
    return node;
}
