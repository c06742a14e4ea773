#include "epik/user/named.h"

#include "epik/core/core.h"

enum { BUCKETS = 1 << 12, CHUNK = 1 << 16, LONGEST_TEXT = 4096 };

struct named_region {
    struct epk_region region;
    struct named_region *next;
    size_t length;
    char texts[];
};

static struct named_region *_Atomic buckets[BUCKETS];
static atomic_flag adding = ATOMIC_FLAG_INIT;

static struct named_region *find(struct named_region *entry, const struct epk_region *like, size_t length)
{
    while (entry && (entry->length != length || entry->region.line != like->line ||
                     entry->region.paradigm != like->paradigm || memcmp(entry->texts, like->name, length) != 0 ||
                     strncmp(entry->region.file, like->file, LONGEST_TEXT) != 0))
        entry = entry->next;
    return entry;
}

static struct named_region *allocate(size_t size)
{
    static char *chunk;
    static size_t left;
    size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    if (size > left) {
        chunk = epk_allocate(CHUNK);
        left = chunk ? CHUNK : 0;
    }
    return chunk ? (struct named_region *)(chunk + (left -= size)) : NULL;
}

static struct named_region *add(struct named_region *_Atomic *bucket, const struct epk_region *like, size_t length)
{
    size_t file_length = strnlen(like->file, LONGEST_TEXT);
    struct named_region *entry = allocate(sizeof *entry + length + file_length + 2);
    if (!entry)
        return NULL;
    entry->region = *like;
    entry->region.name = memcpy(entry->texts, like->name, length);
    entry->region.file = memcpy(entry->texts + length + 1, like->file, file_length);
    entry->length = length;
    entry->next = *bucket;
    *bucket = entry;
    return entry;
}

struct epk_region *epk_named_region(const struct epk_region *like, size_t length)
{
    length = length < LONGEST_TEXT ? length : LONGEST_TEXT;
    struct named_region *_Atomic *bucket = &buckets[hash_add(hash_bytes(like->name, length), like->line) % BUCKETS];
    struct named_region *entry = find(*bucket, like, length);
    if (!entry) {
        system_lock(&adding);
        entry = find(*bucket, like, length);
        entry = entry ? entry : add(bucket, like, length);
        system_unlock(&adding);
    }
    return entry ? &entry->region : NULL;
}
