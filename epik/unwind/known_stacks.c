#include "epik/unwind/known_stacks.h"

#include <string.h>

void known_stacks_forget(struct known_stacks *known)
{
    if (known->node_count)
        memset(known->nodes, 0, sizeof known->nodes);
    known->node_count = known->word_count = 0;
}

struct known_stack *known_stacks_add(struct known_stacks *known, struct stack_search search,
                                     const struct stack_word *words, size_t count, unsigned slot)
{
    known->unkept = (struct known_stack){.slot = (uint16_t)slot, .call_slot = NO_SLOT};
    bool is_orphan = search.words && !known->node_count; /* the nodes that led here have just been forgotten */
    if (count > MOST_WORDS_OF_STACK || count < search.words || is_orphan)
        return &known->unkept;
    count -= search.words;
    if (known->node_count >= (3 << KNOWN_STACK_BITS) / 4 || known->word_count + count > KNOWN_WORDS) {
        known_stacks_forget(known);
        return &known->unkept;
    }
    struct known_stack *node = known_stack_at(known, search.key);
    *node = (struct known_stack){search.key, known->word_count, (uint32_t)count, (uint16_t)slot, NO_SLOT};
    memcpy(known->words + known->word_count, words + search.words, count * sizeof *words);
    known->node_count++;
    known->word_count += (uint32_t)count;
    return node;
}
