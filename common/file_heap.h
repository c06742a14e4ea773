/* file_heap.h - a heap in a shared mapping of an unlinked file, whose pages the kernel can write out and drop.
 * However many blocks it has, it takes one mapping and one descriptor. Blocks have boundary tags (Knuth), and free
 * ones are kept in lists by size. The file's room is reserved as it grows, as a write to a mapping cannot fail but by
 * SIGBUS. A zeroed heap is closed, and contains nothing. The caller does the locking. */
#ifndef COMMON_FILE_HEAP_H
#define COMMON_FILE_HEAP_H
#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

enum { FILE_HEAP_CLASSES = 256 };

struct file_heap {
    char *base;
    _Atomic size_t mapped; /* set last, so that file_heap_contains needs no lock */
    size_t top;            /* where the blocks end */
    size_t highest_top;    /* all beyond it is still zero */
    size_t file_size;
    uint64_t last_size; /* of the block that ends at the top, or 0 */
    int file;
    struct heap_block *free_lists[FILE_HEAP_CLASSES];
};

/* It stays open until the process ends. */
bool file_heap_open(struct file_heap *heap, const char *directory, struct error *err);

/* NULL, with errno set, if the file cannot grow. */
void *file_heap_allocate(struct file_heap *heap, size_t size, bool zeroed);
/* False if the block would have to move. */
bool file_heap_resize(struct file_heap *heap, void *bytes, size_t size);
void file_heap_free(struct file_heap *heap, void *bytes);
size_t file_heap_usable_size(const void *bytes);

static inline bool file_heap_contains(const struct file_heap *heap, const void *bytes)
{
    size_t mapped = heap->mapped;
    return mapped && (uintptr_t)bytes - (uintptr_t)heap->base < mapped;
}
#endif
