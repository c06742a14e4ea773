#include "common/memory.h"

#include "common/error.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct allocator *allocator;

void memory_set_allocator(const struct allocator *replacement)
{
    allocator = replacement;
}

static void *checked(void *block)
{
    if (!block) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    return block;
}

/* Never 0, so that NULL always means failure. An overflow gives a size that no allocator has. */
static size_t total_size(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? PTRDIFF_MAX : total ? total : 1;
}

void *xmalloc(size_t size)
{
    size_t total = total_size(1, size);
    return checked(allocator ? allocator->allocate(total, false) : malloc(total));
}

void *xcalloc(size_t count, size_t size)
{
    size_t total = total_size(count ? count : 1, size);
    return checked(allocator ? allocator->allocate(total, true) : calloc(1, total));
}

void *xrealloc(void *block, size_t count, size_t size)
{
    size_t total = total_size(count ? count : 1, size);
    return checked(allocator ? allocator->reallocate(block, total) : realloc(block, total));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
