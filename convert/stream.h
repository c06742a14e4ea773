/* stream.h - reads the records of one journal file in pieces, also while its process still writes it.
 *
 * Opening takes a consistent snapshot without a lock: it copies the buffer, reads the head again, and retries if
 * there was a spill in between. The body only grows, so it is read later. */
#ifndef CONVERT_STREAM_H
#define CONVERT_STREAM_H
#include "common/array.h"
#include "common/error.h"
#include "journal/decode.h"

/* How often a copy is tried again because the process has spilled meanwhile. */
enum { STREAM_SNAPSHOT_TRIES = 100 };

struct stream {
    struct journal_head head;
    const unsigned char *next, *end; /* the current piece; decode from `next` on */
    bool is_damaged;                 /* known once stream_refill has returned false */
    int file;
    uint64_t stored, body_size, body_read; /* the body in the file, the part of it that counts, and what was read */
    byte_array tail, piece;                /* the first is the copy of the buffer */
};

/* Reads `size` bytes of a head, and refuses what is not a journal of a known version. */
bool stream_read_head(const char *path, void *head, size_t size, struct error *err);

bool stream_open(struct stream *stream, const char *path, struct error *err);
/* For a trace's journal that nobody writes any more. If the body is longer than the head accounts for, the mapped head
 * and buffer were not written back: then only the body is read, and the stream counts as damaged. */
void stream_check_stale_head(struct stream *stream);
/* The whole head of a thread's journal. What its format lacks is zero. */
bool stream_read_thread_head(const struct stream *stream, struct journal_thread *head);
bool stream_refill(struct stream *stream); /* keeps what was not decoded; false at the end */
void stream_close(struct stream *stream);
#endif
