#include "common/file_heap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* No two free blocks are neighbours, and the last block is never free. */
struct heap_block {
    uint64_t previous_size; /* 0 for the first */
    uint64_t size : 63;     /* with this header */
    uint64_t is_free : 1;
    struct heap_block *next, *previous; /* in a free list; a block in use has its bytes here */
};

enum { HEADER = offsetof(struct heap_block, next), ALIGNMENT = _Alignof(max_align_t), FILE_STEP = 1 << 20 };
#define LARGEST_FILE ((size_t)1 << 44)

static struct heap_block *block_at(void *start, ptrdiff_t offset)
{
    return (struct heap_block *)((char *)start + offset);
}

static bool is_last(const struct file_heap *heap, const struct heap_block *block)
{
    return (const char *)block + block->size == heap->base + heap->top;
}

static size_t block_size_for(size_t bytes)
{
    size_t size = bytes < LARGEST_FILE ? (HEADER + bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : 2 * LARGEST_FILE;
    return size < sizeof(struct heap_block) ? sizeof(struct heap_block) : size;
}

/* Four classes for each power of two. */
static unsigned class_of(size_t size)
{
    unsigned power = 63 - (unsigned)__builtin_clzll(size);
    return 4 * power + (size >> (power - 2) & 3);
}

static void list(struct file_heap *heap, struct heap_block *block)
{
    struct heap_block **first = &heap->free_lists[class_of(block->size)];
    block->is_free = true;
    block->previous = NULL;
    block->next = *first;
    if (*first)
        (*first)->previous = block;
    *first = block;
}

static void unlist(struct file_heap *heap, struct heap_block *block)
{
    *(block->previous ? &block->previous->next : &heap->free_lists[class_of(block->size)]) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    block->is_free = false;
}

static void set_size(struct file_heap *heap, struct heap_block *block, size_t size)
{
    block->size = size;
    *(is_last(heap, block) ? &heap->last_size : &block_at(block, (ptrdiff_t)size)->previous_size) = size;
}

static void absorb_next_if_free(struct file_heap *heap, struct heap_block *block)
{
    struct heap_block *next = block_at(block, block->size);
    if (is_last(heap, block) || !next->is_free)
        return;
    unlist(heap, next);
    set_size(heap, block, (size_t)block->size + next->size);
}

static void release(struct file_heap *heap, struct heap_block *block)
{
    absorb_next_if_free(heap, block);
    struct heap_block *previous = block_at(block, -(ptrdiff_t)block->previous_size);
    if (previous != block && previous->is_free) {
        unlist(heap, previous);
        set_size(heap, previous, (size_t)previous->size + block->size);
        block = previous;
    }
    if (is_last(heap, block)) {
        heap->top -= block->size;
        heap->last_size = block->previous_size;
    } else {
        list(heap, block);
    }
}

static void shorten(struct file_heap *heap, struct heap_block *block, size_t size)
{
    size_t spare = block->size - size;
    if (spare < sizeof *block)
        return;
    struct heap_block *rest = block_at(block, (ptrdiff_t)size);
    set_size(heap, block, size);
    rest->is_free = false;
    set_size(heap, rest, spare);
    release(heap, rest);
}

/* Returns an errno value, or 0. */
static int grow_file(struct file_heap *heap, size_t least)
{
    size_t size = (least + FILE_STEP - 1) / FILE_STEP * FILE_STEP;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return EFBIG; /* trying would raise SIGXFSZ */
    struct statvfs disk;
    if (fstatvfs(heap->file, &disk) == 0 && disk.f_blocks && size - heap->file_size > disk.f_bavail * disk.f_frsize)
        return ENOSPC; /* trying would fill the disk for everybody */
    int code;
    do
        code = posix_fallocate(heap->file, (off_t)heap->file_size, (off_t)(size - heap->file_size));
    while (code == EINTR);
    if (!code)
        heap->file_size = size;
    else if (ftruncate(heap->file, (off_t)heap->file_size) != 0) /* a failed attempt may keep all that it got */
        return errno;
    return code;
}

static bool raise_top(struct file_heap *heap, size_t by)
{
    size_t top = heap->top + by;
    int code = top > heap->mapped ? ENOMEM : top > heap->file_size ? grow_file(heap, top) : 0;
    if (code) {
        errno = code;
        return false;
    }
    heap->top = top;
    heap->highest_top = top > heap->highest_top ? top : heap->highest_top;
    return true;
}

/* Only the first of each list is tried: that of a higher class always fits. */
static struct heap_block *take_free(struct file_heap *heap, size_t size)
{
    for (unsigned size_class = class_of(size); size_class < FILE_HEAP_CLASSES; size_class++) {
        struct heap_block *block = heap->free_lists[size_class];
        if (block && block->size >= size) {
            unlist(heap, block);
            shorten(heap, block, size);
            return block;
        }
    }
    return NULL;
}

static struct heap_block *take_new(struct file_heap *heap, size_t size)
{
    struct heap_block *block = block_at(heap->base, (ptrdiff_t)heap->top);
    if (!raise_top(heap, size))
        return NULL;
    *block = (struct heap_block){.previous_size = heap->last_size};
    set_size(heap, block, size);
    return block;
}

void *file_heap_allocate(struct file_heap *heap, size_t size, bool zeroed)
{
    const char *untouched = heap->base + heap->highest_top;
    struct heap_block *block = take_free(heap, block_size_for(size));
    if (!block && !(block = take_new(heap, block_size_for(size))))
        return NULL;
    char *bytes = (char *)block + HEADER;
    if (zeroed && bytes < untouched)
        memset(bytes, 0, size < (size_t)(untouched - bytes) ? size : (size_t)(untouched - bytes));
    return bytes;
}

bool file_heap_resize(struct file_heap *heap, void *bytes, size_t size)
{
    struct heap_block *block = block_at(bytes, -HEADER), *next = block_at(block, block->size);
    size_t wanted = block_size_for(size);
    if (wanted > block->size) {
        if (is_last(heap, block) && raise_top(heap, wanted - block->size))
            set_size(heap, block, wanted);
        else if (!is_last(heap, block) && next->is_free && next->size >= wanted - block->size)
            absorb_next_if_free(heap, block);
        else
            return false;
    }
    shorten(heap, block, wanted);
    return true;
}

void file_heap_free(struct file_heap *heap, void *bytes)
{
    release(heap, block_at(bytes, -HEADER));
}

size_t file_heap_usable_size(const void *bytes)
{
    return (size_t)((const struct heap_block *)((const char *)bytes - HEADER))->size - HEADER;
}

/* A mapping may reach beyond the end of its file, so it is made once and never moves. */
static bool map_file(struct file_heap *heap)
{
    for (size_t size = LARGEST_FILE; size >= FILE_STEP; size /= 2) {
        void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, heap->file, 0);
        if (base != MAP_FAILED) {
            madvise(base, size, MADV_DONTDUMP);
            heap->base = base;
            heap->mapped = size;
            return true;
        }
    }
    return false;
}

bool file_heap_open(struct file_heap *heap, const char *directory, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.tarry-paging-XXXXXX", directory);
    heap->file = mkostemp(path, O_CLOEXEC);
    if (heap->file < 0)
        return error_errno(err, "cannot create a file in %s", directory);
    unlink(path);
    if (map_file(heap))
        return true;
    error_errno(err, "cannot map a file in %s", directory);
    close(heap->file);
    return false;
}
