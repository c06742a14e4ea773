/* Apart from secrets.c, since it allocates, which the recorder must not. */
#include "common/secrets.h"

string_array secrets_mask_list(const string_array *words)
{
    ARRAY(char) packed = {0};
    ARRAY_EACH (word, words)
        array_append(&packed, *word, strlen(*word) + 1);
    size_t room = packed.count * sizeof SECRETS_MASK + 1;
    char *masked = xmalloc(room);
    size_t size = secrets_mask(packed.items, packed.count, masked, room);
    string_array list = {0};
    for (const char *word = masked; word < masked + size; word += strlen(word) + 1)
        array_push(&list, xstrdup(word));
    free(masked);
    array_free(&packed);
    return list;
}
