/* intern.h - numbers distinct byte strings from 0, in the order of their first appearance, by a hash map.
 * A zeroed table is empty. Stored copies never move, are aligned for any type, and are followed by a zero byte. */
#ifndef COMMON_INTERN_H
#define COMMON_INTERN_H
#include "common/array.h"
#include "common/map.h"

#define INTERN_NONE UINT32_MAX

struct interned {
    void *bytes;
    size_t size;
};

struct intern {
    ARRAY(struct interned) entries; /* by number */
    struct map numbers;
};

uint32_t intern(struct intern *table, const void *bytes, size_t size);
uint32_t intern_find(const struct intern *table, const void *bytes, size_t size); /* or INTERN_NONE */
void intern_free(struct intern *table);                                           /* leaves it empty */

static inline uint32_t intern_text(struct intern *table, const char *text)
{
    return intern(table, text, strlen(text));
}

static inline const void *intern_at(const struct intern *table, uint32_t number)
{
    return table->entries.items[number].bytes;
}
#endif
