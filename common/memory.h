/* memory.h - allocation for the commands: it succeeds, or ends the command with a message.
 * Code that runs inside the measured program must not use it. */
#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H
#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xrealloc(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xformat(const char *format, ...) __attribute__((format(printf, 1, 2), malloc, returns_nonnull));

/* Serves xmalloc, xcalloc and xrealloc in place of the C library; see paging.h. No size is 0. */
struct allocator {
    void *(*allocate)(size_t size, bool zeroed);
    void *(*reallocate)(void *block, size_t size);
};
void memory_set_allocator(const struct allocator *replacement);
#endif
