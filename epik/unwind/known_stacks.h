/* known_stacks.h - reuses a call path that has not changed, in place of unwinding it again.
 *
 * From given registers, unwinding depends only on the words that it reads from the stack: return addresses, and the
 * saved frame pointers that it follows. So where those words are as they were, the result is too. Comparing them takes
 * no rules, and no load waits for another. The stacks of one starting point form a radix tree: the first word that
 * differs leads on to the node for the rest. No word is read that unwinding would not read.
 *
 * Each thread has its own, and uses it only while it is marked busy. */
#ifndef EPIK_UNWIND_KNOWN_STACKS_H
#define EPIK_UNWIND_KNOWN_STACKS_H
#include "epik/adapter/slots.h"

enum { KNOWN_STACK_BITS = 13, KNOWN_WORDS = 1 << 17, MOST_WORDS_OF_STACK = 1024 };

struct stack_word {
    const uintptr_t *address;
    uintptr_t value;
};

struct known_stack {
    uint64_t key; /* 0 if the node is free */
    uint32_t first_word;
    uint16_t word_count, slot;
};

/* Zeroed, it is empty. */
struct known_stacks {
    uint32_t node_count, word_count;
    struct known_stack nodes[1 << KNOWN_STACK_BITS]; /* open addressing */
    struct stack_word words[KNOWN_WORDS];
};

/* How far a search has come: the key of the next node, and how many words lead there. */
struct stack_search {
    uint64_t key;
    size_t words;
};

/* The node with that key, or the free one where it belongs. */
static inline struct known_stack *known_stack_at(struct known_stacks *known, uint64_t key)
{
    size_t index = key >> (64 - KNOWN_STACK_BITS);
    while (EPK_UNLIKELY(known->nodes[index].key != key) && known->nodes[index].key)
        index = (index + 1) % (1 << KNOWN_STACK_BITS);
    return &known->nodes[index];
}

static inline uint64_t known_stack_key(uint64_t so_far, uint64_t more)
{
    return hash_add(so_far, more) | 1;
}

/* The present stack, or NULL. The search starts with a key of all that unwinding depends on beside the stack. */
static inline __attribute__((no_sanitize("address", "thread"))) const struct known_stack *
known_stacks_find(struct known_stacks *known, struct stack_search *search)
{
    for (const struct known_stack *node; EPK_LIKELY((node = known_stack_at(known, search->key))->key);) {
        const struct stack_word *first = known->words + node->first_word, *word = first,
                                *end = first + node->word_count;
#pragma GCC unroll 4
        for (; word != end; word++)
            if (EPK_UNLIKELY(*word->address != word->value))
                break;
        if (word == end)
            return node;
        search->words += (size_t)(word - first) + 1;
        search->key = known_stack_key(search->key + search->words * SLOT_MULTIPLIER, *word->address);
    }
    return NULL;
}

/* After a search has failed: `words` are all that unwinding has read. When the tree is full, it starts anew. */
void known_stacks_add(struct known_stacks *known, struct stack_search search, const struct stack_word *words,
                      size_t count, unsigned slot);
void known_stacks_forget(struct known_stacks *known);
#endif
