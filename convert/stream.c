#include "convert/stream.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_SIZE = 1 << 17 };

static bool read_head(int file, const char *path, void *bytes, size_t size, struct error *err)
{
    const struct journal_head *head = bytes;
    if (file < 0)
        return error_errno(err, "cannot read %s", path);
    ssize_t count = pread(file, bytes, size, 0);
    if (count < 0)
        return error_errno(err, "cannot read %s", path);
    if (count != (ssize_t)size || memcmp(head->magic, JOURNAL_MAGIC, sizeof head->magic) != 0)
        return error_set(err, "%s is not a journal", path);
    return head->version <= JOURNAL_VERSION ||
           error_set(err, "%s has journal format %u, newer than this Tarry's format %d", path, head->version,
                     JOURNAL_VERSION);
}

bool stream_read_head(const char *path, void *head, size_t size, struct error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = read_head(file, path, head, size, err);
    if (file >= 0)
        close(file);
    return ok;
}

bool stream_read_thread_head(const struct stream *stream, struct journal_thread *head)
{
    atomic_thread_fence(memory_order_acquire); /* callers compare the head before and after other reads */
    if (pread(stream->file, head, sizeof *head, 0) != sizeof *head)
        return false;
    atomic_thread_fence(memory_order_acquire);
    if (head->head.version < 3)
        head->blocking_since = head->blocking_slot = 0;
    return true;
}

static void copy_tail(struct stream *stream)
{
    size_t size = journal_buffered(&stream->head) <= JOURNAL_BUFFER_SIZE ? journal_buffered(&stream->head) : 0;
    array_reserve(&stream->tail, size);
    ssize_t count = pread(stream->file, stream->tail.items, size, JOURNAL_BUFFER_OFFSET);
    stream->tail.count = count < 0 ? 0 : (size_t)count;
    stream->is_damaged = stream->tail.count != journal_buffered(&stream->head);

    struct stat status = {0};
    if (stream->head.spilled == JOURNAL_THINNED)
        return;
    stream->is_damaged |= fstat(stream->file, &status) != 0;
    uint64_t stored = status.st_size > JOURNAL_BODY_OFFSET ? (uint64_t)status.st_size - JOURNAL_BODY_OFFSET : 0;
    stream->body_size =
        journal_buffered(&stream->head) && stream->head.spilled <= stored ? stream->head.spilled : stored;
    if (stream->head.spilled > stored) {
        stream->is_damaged = true;
        stream->tail.count = 0; /* it does not follow on what is left of the body */
    }
    stream->stored = stored;
}

void stream_check_stale_head(struct stream *stream)
{
    if (!journal_buffered(&stream->head) || !stream->stored ||
        stream->stored <= stream->head.spilled + journal_buffered(&stream->head))
        return;
    stream->is_damaged = true;
    stream->body_size = stream->stored;
    stream->tail.count = 0;
}

bool stream_open(struct stream *stream, const char *path, struct error *err)
{
    *stream = (struct stream){.file = open(path, O_RDONLY | O_CLOEXEC)};
    bool ok = read_head(stream->file, path, &stream->head, sizeof stream->head, err);
    for (int try = 1; ok; try++) {
        struct journal_head after = {0};
        /* As a sequence lock's reader: the writer may be running, and a system call orders no loads. */
        atomic_thread_fence(memory_order_acquire);
        copy_tail(stream);
        atomic_thread_fence(memory_order_acquire);
        ok = read_head(stream->file, path, &after, sizeof after, err);
        if (!ok ||
            (after.spilled == stream->head.spilled && journal_buffered(&after) >= journal_buffered(&stream->head)))
            break;
        if (try == STREAM_SNAPSHOT_TRIES) { /* it spills faster than we copy: the body alone will do */
            stream->tail.count = 0;
            break;
        }
        stream->head = after;
    }
    if (!ok)
        stream_close(stream);
    return ok;
}

bool stream_refill(struct stream *stream)
{
    byte_array *piece = &stream->piece;
    piece->count = stream->next ? (size_t)(stream->end - stream->next) : 0;
    if (piece->count)
        memmove(piece->items, stream->next, piece->count);
    size_t left = piece->count;
    if (left > 2 * (size_t)JOURNAL_MAX_BLOB) {
        stream->is_damaged = true;
        return false;
    }
    if (stream->body_read < stream->body_size) {
        uint64_t size = stream->body_size - stream->body_read;
        array_reserve(piece, left + PIECE_SIZE);
        ssize_t count = pread(stream->file, piece->items + left, size < PIECE_SIZE ? size : PIECE_SIZE,
                              (off_t)(JOURNAL_BODY_OFFSET + stream->body_read));
        stream->is_damaged |= count <= 0;
        piece->count += count < 0 ? 0 : (size_t)count;
        stream->body_read += piece->count - left;
    } else {
        array_append(piece, stream->tail.items, stream->tail.count);
        stream->tail.count = 0;
    }
    stream->next = piece->items;
    stream->end = piece->items + piece->count;
    stream->is_damaged |= left && piece->count == left;
    return piece->count > left;
}

void stream_close(struct stream *stream)
{
    if (stream->file >= 0)
        close(stream->file);
    array_free(&stream->tail);
    array_free(&stream->piece);
}
