/* decode.h - decodes a journal's records (format.h) from memory. Safe on any bytes; allocates nothing. */
#ifndef JOURNAL_DECODE_H
#define JOURNAL_DECODE_H
#include "journal/format.h"

#include <stdbool.h>
#include <string.h>

enum journal_shape { JOURNAL_INCOMPLETE = 0, JOURNAL_RETURN, JOURNAL_ENTER, JOURNAL_GENERAL };

/* A general record. */
struct journal_record {
    unsigned type, count;
    uint64_t fields[JOURNAL_MAX_FIELDS]; /* those from `count` on are left from earlier records */
    const unsigned char *blob;           /* in the decoded bytes; not aligned */
    size_t blob_size;
};

/* An enter, or a return, which has no slot. */
struct journal_step {
    unsigned ticks, slot;
};

/* Traces and summaries share these two limits, so that both count the same. */
enum {
    /* When a region ends out of order, at most so many above it are closed and opened again. A program that forgets to
     * end its regions would otherwise carry ever more of them along. */
    JOURNAL_MOST_REOPENED = 16,
    /* A sample accounts for at most so many periods, which allows for a coarse kernel tick. Beyond that the thread was
     * not running. */
    JOURNAL_PERIODS_PER_SAMPLE = 8,
};

static inline bool journal_is_binding(unsigned type)
{
    return type == JOURNAL_BIND_FUNCTION || type == JOURNAL_BIND_CALL || type == JOURNAL_BIND_REGION ||
           type == JOURNAL_BIND_STACK || type == JOURNAL_BIND_SAMPLE || type == JOURNAL_BIND_RECORD;
}

/* Unsigned LEB128. */
static inline bool journal_get_number(const unsigned char **at, const unsigned char *end, uint64_t *number)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end; shift += 7) {
        unsigned char byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        if (byte < 0x80) {
            *number = value;
            return true;
        }
    }
    return false;
}

static inline bool journal_get_general(const unsigned char **cursor, const unsigned char *end,
                                       struct journal_record *record)
{
    const unsigned char *at = *cursor + 2;
    uint64_t size = 0;
    record->count = **cursor >> 2 & JOURNAL_MAX_FIELDS;
    record->type = at[-1];
    for (unsigned i = 0; i < record->count; i++)
        if (!journal_get_number(&at, end, &record->fields[i]))
            return false;
    if (**cursor >> 7 && (!journal_get_number(&at, end, &size) || size > (uint64_t)(end - at)))
        return false;
    record->blob = at;
    record->blob_size = size;
    *cursor = at + size;
    return true;
}

/* Fills *step for a return or an enter, *record for a general record. Leaves *cursor alone if it is incomplete. */
static inline enum journal_shape journal_next(const unsigned char **cursor, const unsigned char *end,
                                              struct journal_step *step, struct journal_record *record)
{
    uint16_t low, high;
    if (end - *cursor < 2)
        return JOURNAL_INCOMPLETE;
    memcpy(&low, *cursor, 2);
    if (!(low & 1)) {
        step->ticks = low >> 1;
        *cursor += 2;
        return JOURNAL_RETURN;
    }
    if (low & 2)
        return journal_get_general(cursor, end, record) ? JOURNAL_GENERAL : JOURNAL_INCOMPLETE;
    if (end - *cursor < 4)
        return JOURNAL_INCOMPLETE;
    memcpy(&high, *cursor + 2, 2);
    *step = (struct journal_step){.ticks = high, .slot = low >> 2};
    *cursor += 4;
    return JOURNAL_ENTER;
}
#endif
