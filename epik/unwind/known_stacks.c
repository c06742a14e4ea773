#include "epik/unwind/known_stacks.h"

#include <string.h>

void known_stacks_forget(struct known_stacks *known)
{
    if (known->node_count)
        memset(known->nodes, 0, sizeof known->nodes);
    known->node_count = known->word_count = 0;
}

void known_stacks_add(struct known_stacks *known, struct stack_search search, const struct stack_word *words,
                      size_t count, unsigned slot)
{
    if (count > MOST_WORDS_OF_STACK || count < search.words)
        return;
    count -= search.words;
    if (known->node_count >= (3 << KNOWN_STACK_BITS) / 4 || known->word_count + count > KNOWN_WORDS) {
        known_stacks_forget(known);
        return;
    }
    uint32_t first = known->word_count;
    known->node_count++;
    known->word_count += (uint32_t)count;
    memcpy(known->words + first, words + search.words, count * sizeof *words);
    *known_stack_at(known, search.key) = (struct known_stack){search.key, first, (uint16_t)count, (uint16_t)slot};
}
