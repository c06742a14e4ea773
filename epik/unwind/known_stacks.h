/* known_stacks.h - reuses a call path that has not changed, in place of unwinding it again.
 *
 * From given registers, unwinding depends only on the words that it reads from the stack: return addresses, and the
 * saved frame pointers that it follows. So where those words are as they were, the result is too. Comparing them takes
 * no rules, and no load waits for another. No word is read that unwinding would not read.
 *
 * Programs repeat themselves, so the first stack to be tried is the one that followed the latest last time, and the
 * second the one before that, as at the end of a loop. Else there is a search. The stacks of one starting point form a
 * radix tree: the first word that differs leads to the next node.
 *
 * Each thread has its own, and uses it only while it is marked busy. */
#ifndef EPIK_UNWIND_KNOWN_STACKS_H
#define EPIK_UNWIND_KNOWN_STACKS_H
#include "epik/adapter/slots.h"

enum {
    KNOWN_STACK_BITS = 15,
    KNOWN_BYTES = 8 << 20,
    MOST_WORDS_OF_STACK = 1024,
    WORDS_AT_ONCE = 4,
    NO_SLOT = JOURNAL_SLOTS,
};

/* Packed, as the time goes into fetching these. */
struct stack_word {
    int32_t offset; /* from the origin */
    uintptr_t value;
} __attribute__((packed, aligned(4)));

/* A local variable of the function that unwinds. The frame pointer is put on the stack, so that it is a word like the
 * others. */
struct stack_origin {
    uintptr_t frame_pointer;
};

struct known_stack {
    uint64_t start, key;              /* of its tree, and in it */
    struct known_stack *next, *other; /* after its latest use, and before that another */
    uint16_t slot, call_slot;         /* the second is the user's, and NO_SLOT at first */
    uint32_t word_count;              /* a multiple of WORDS_AT_ONCE; the last is repeated */
    struct stack_word words[];
};

struct known_stacks {
    struct known_stack *latest, *expected; /* never NULL */
    unsigned modules_changes;              /* for which it holds */
    uint32_t count, bytes;
    uint32_t places[1 << KNOWN_STACK_BITS];                        /* in `nodes`, or 0; open addressing */
    _Alignas(struct known_stack) unsigned char nodes[KNOWN_BYTES]; /* the first stands for all that could not be kept */
};

/* The compiler must not know that the words around it are no part of it. */
EPK_INLINE const struct stack_origin *stack_origin_at(struct stack_origin *place, uintptr_t frame_pointer)
{
    place->frame_pointer = frame_pointer;
    __asm__("" : "+r"(place) : "m"(*place));
    return place;
}

/* A hash, never 0, of all that the result depends on beside the stack: the registers, where unwinding stops, and two
 * values of the user's. Factors of 31 bits fit into an instruction. */
static inline uint64_t stack_start(const struct stack_origin *origin, uintptr_t pc, uintptr_t stop, uintptr_t first,
                                   uintptr_t second)
{
    return ((uintptr_t)origin + pc * 0x4cf5ad43 + stop * 0x5bd1e995 + first * 0x7feb352d + second * 0x68e31da5) |
           UINT64_C(1) << 63;
}

#define READS_STACK static inline __attribute__((always_inline, no_sanitize("address", "thread")))

READS_STACK uintptr_t word_at(const struct stack_origin *origin, int32_t offset)
{
    return *(const uintptr_t *)((uintptr_t)origin + (uintptr_t)(intptr_t)offset);
}

READS_STACK bool is_unchanged(const struct stack_origin *origin, const struct stack_word *word)
{
    return EPK_LIKELY(word_at(origin, word->offset) == word->value);
}

READS_STACK bool known_stack_is_present(const struct known_stack *node, const struct stack_origin *origin,
                                        uint64_t start)
{
    if (EPK_UNLIKELY(node->start != start))
        return false;
    for (const struct stack_word *word = node->words, *end = word + node->word_count; word != end;
         word += WORDS_AT_ONCE)
        if (!is_unchanged(origin, word) || !is_unchanged(origin, word + 1) || !is_unchanged(origin, word + 2) ||
            !is_unchanged(origin, word + 3))
            return false;
    return true;
}

static inline void known_stacks_use(struct known_stacks *known, struct known_stack *node)
{
    known->latest = node;
    known->expected = node->next;
}

/* The present stack; or NULL, and then *key is the one to add it with. */
struct known_stack *known_stacks_find(struct known_stacks *known, const struct stack_origin *origin, uint64_t start,
                                      uint64_t *key);
/* `words` are all that unwinding has read. When the tree is full, it starts anew. */
struct known_stack *known_stacks_add(struct known_stacks *known, uint64_t start, uint64_t key,
                                     const struct stack_word *words, size_t count, unsigned slot);
/* Also comes before the first use, on zeroed memory. */
void known_stacks_forget(struct known_stacks *known);
#endif
