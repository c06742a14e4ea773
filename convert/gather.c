#include "convert/gather.h"

/* Precedes each item's bytes in the buffers. */
struct gather_header {
    uint16_t tag, kind;
    uint32_t rank;
    uint64_t size;
};

static size_t padded(size_t size)
{
    return (size / sizeof(struct gather_header) + 1) * sizeof(struct gather_header); /* with at least one zero byte */
}

void gather_add_of_kind(struct gather *gather, enum gather_tag tag, unsigned kind, uint32_t rank, const void *bytes,
                        size_t size)
{
    byte_array *buffer = &gather->send_buffer;
    struct gather_header header = {(uint16_t)tag, (uint16_t)kind, rank, size};
    array_append(buffer, (const unsigned char *)&header, sizeof header);
    size_t end = buffer->count + padded(size);
    array_append(buffer, bytes, size);
    array_extend(buffer, end);
}

void gather_add(struct gather *gather, enum gather_tag tag, uint32_t rank, const void *bytes, size_t size)
{
    gather_add_of_kind(gather, tag, 0, rank, bytes, size);
}

static int by_rank(const void *left, const void *right)
{
    const struct gather_item *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->sender != b->sender ? a->sender - b->sender : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

void gather_to_root(struct gather *gather, const struct communicator *world)
{
    gather->receive_buffers = communicator_gather(world, &gather->send_buffer);
    for (int sender = 0; gather->receive_buffers && sender < world->size; sender++) {
        const byte_array *buffer = &gather->receive_buffers[sender];
        for (size_t at = 0; at < buffer->count;) {
            const struct gather_header *header = (const struct gather_header *)(buffer->items + at);
            array_push(&gather->received,
                       (struct gather_item){header->tag, header->kind, header->rank, sender, header + 1, header->size});
            at += sizeof *header + padded(header->size);
        }
    }
    array_sort(&gather->received, by_rank);
}

void gather_free(struct gather *gather, const struct communicator *world)
{
    array_free(&gather->send_buffer);
    array_free(&gather->received);
    communicator_free_arrays(world, gather->receive_buffers);
}
