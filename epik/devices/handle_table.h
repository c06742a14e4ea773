/* handle_table.h - what an adapter knows of an API's objects, by their handles. It is the C library's search tree,
 * which fails without ending the program when memory runs out. An item is any structure that starts with its handle,
 * as a `const void *`. A table starts as NULL, and the caller locks. */
#ifndef EPIK_DEVICES_HANDLE_TABLE_H
#define EPIK_DEVICES_HANDLE_TABLE_H
#include <search.h>
#include <stdint.h>
#include <stdlib.h>

static inline int handle_compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)(*(const void *const *)left), b = (uintptr_t)(*(const void *const *)right);
    return (a > b) - (a < b);
}

static inline void *handle_find(void *const *table, const void *handle)
{
    void **node = tfind(&handle, table, handle_compare);
    return node ? *node : NULL;
}

/* Adds a zeroed item if there is none. NULL without memory. */
static inline void *handle_at(void **table, const void *handle, size_t size)
{
    const void **item = handle_find(table, handle);
    if (item || !(item = calloc(1, size)))
        return item;
    *item = handle;
    if (tsearch(item, table, handle_compare))
        return item;
    free(item);
    return NULL;
}

static inline void handle_remove(void **table, const void *handle)
{
    void *item = handle_find(table, handle);
    if (item)
        tdelete(&handle, table, handle_compare);
    free(item);
}
#endif
