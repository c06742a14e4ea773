#include "common/array.h"

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t next = *capacity + *capacity / 2 + 4;
    *capacity = wanted > next ? wanted : next;
    return xrealloc(items, *capacity, item_size);
}

void string_array_free(string_array *strings)
{
    ARRAY_EACH (string, strings)
        free(*string);
    array_free(strings);
}
