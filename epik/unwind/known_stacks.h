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

enum { KNOWN_STACK_BITS = 13, KNOWN_WORDS = 1 << 17, MOST_WORDS_OF_STACK = 1024, NO_SLOT = JOURNAL_SLOTS };

struct stack_word {
    const uintptr_t *address;
    uintptr_t value;
};

struct known_stack {
    uint64_t key; /* 0 if the node is free */
    uint32_t first_word : 20, word_count : 12;
    uint16_t slot, call_slot; /* the second is the user's, and NO_SLOT at first */
};

/* Zeroed, it is empty. */
struct known_stacks {
    unsigned modules_changes; /* for which it holds */
    uint32_t node_count, word_count;
    uintptr_t frame_pointer;                         /* the register, as a word that can be compared */
    struct known_stack unkept;                       /* a stack that could not be added */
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

/* Of all that the result depends on beside the stack: the registers, where unwinding stops, and the user's own. */
static inline struct stack_search stack_search_from(uintptr_t pc, uintptr_t sp, uintptr_t stop, const void *site,
                                                    const void *region)
{
    return (struct stack_search){((pc + (sp << 17)) * SLOT_MULTIPLIER + stop * 0xbf58476d1ce4e5b9 +
                                  (uintptr_t)site * 0x94d049bb133111eb + (uintptr_t)region * 0xd6e8feb86659fd93) |
                                     1,
                                 0};
}

#define READS_STACK static inline __attribute__((always_inline, no_sanitize("address", "thread")))

READS_STACK bool is_unchanged(const struct stack_word *word)
{
    return EPK_LIKELY(*word->address == word->value);
}

/* The first word that has changed, or `end`. */
READS_STACK const struct stack_word *first_changed(const struct stack_word *word, const struct stack_word *end)
{
    while (word + 4 <= end && is_unchanged(word) && is_unchanged(word + 1) && is_unchanged(word + 2) &&
           is_unchanged(word + 3))
        word += 4;
    while (word != end && is_unchanged(word))
        word++;
    return word;
}

/* The present stack, or NULL. */
READS_STACK struct known_stack *known_stacks_find(struct known_stacks *known, struct stack_search *search)
{
    for (struct known_stack *node; EPK_LIKELY((node = known_stack_at(known, search->key))->key);) {
        const struct stack_word *first = known->words + node->first_word, *end = first + node->word_count,
                                *word = first_changed(first, end);
        if (word == end)
            return node;
        search->words += (size_t)(word - first) + 1;
        search->key = hash_add(search->key + search->words * SLOT_MULTIPLIER, *word->address) | 1;
    }
    return NULL;
}

/* After a search has failed: `words` are all that unwinding has read. When the tree is full, it starts anew. */
struct known_stack *known_stacks_add(struct known_stacks *known, struct stack_search search,
                                     const struct stack_word *words, size_t count, unsigned slot);
void known_stacks_forget(struct known_stacks *known);
#endif
