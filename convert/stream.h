/* stream.h - reads one journal file in pieces, also while its process still writes it. */
#ifndef CONVERT_STREAM_H
#define CONVERT_STREAM_H
#include "common/array.h"
#include "common/error.h"
#include "journal/decode.h"

struct stream {
    struct journal_head head;
    const unsigned char *next, *end; /* the current piece; decode from `next` on */
    bool is_damaged;                 /* known once stream_refill has returned false */
    int file;
    uint64_t stored, body_size, body_read; /* the body in the file, the part of it that counts, and what was read */
    byte_array tail, piece;
};

/* Reads `size` bytes of a head, and refuses what is not a journal of a known version. */
bool stream_read_head(const char *path, void *head, size_t size, struct error *err);

bool stream_open(struct stream *stream, const char *path, struct error *err);
/* For a trace's journal that nobody writes any more: a head that is older than the body shows that it is short. */
void stream_settle(struct stream *stream);
bool stream_refill(struct stream *stream); /* keeps what was not decoded; false at the end */
void stream_close(struct stream *stream);
#endif
