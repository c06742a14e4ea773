/* series.h - counts a thread's MPI operations that are matched by their order: the messages of a channel, the
 * collectives of a scope, and the epochs of a window with one group. With the counts at its start, a stretch can be
 * matched without those before it.
 *
 * A program may use a new tag in each step, so tags that are equal modulo SERIES_TAGS share a series. Such messages may
 * overtake each other. A checksum of their tags tells where sender and receiver have had the same ones. */
#ifndef JOURNAL_STRETCHES_SERIES_H
#define JOURNAL_STRETCHES_SERIES_H
#include "common/hash.h"
#include "journal/mpi.h"
#include "journal/profile/profile.h"

/* The values are stored, as part of a key. Meetings are the collective calls that a trace knows only by other records.
 */
enum series_kind { SERIES_SENDS, SERIES_RECEIVES, SERIES_COLLECTIVES, SERIES_MEETINGS };
enum { SERIES_TAGS = 127 };

struct series_name {
    enum series_kind kind;
    uint32_t scope, peer, tag;
};

/* Never 0. */
static inline uint64_t series_key(struct series_name name)
{
    return ((uint64_t)(name.scope & 0x7fffffff) << 33 | (uint64_t)(name.peer & 0xffffff) << 9 |
            (name.tag % SERIES_TAGS + 1) << 2) |
           name.kind;
}

static inline struct series_name series_name(uint64_t key)
{
    return (struct series_name){key & 3, (uint32_t)(key >> 33), key >> 9 & 0xffffff, (key >> 2 & 0x7f) - 1};
}

/* Epochs are meetings whose peer is their group, and whose tag is their mpi_epoch. */
static inline bool series_is_of_epochs(struct series_name name)
{
    return name.kind == SERIES_MEETINGS && name.tag;
}

/* The key of the series that a record counts in, or 0. */
static inline uint64_t series_of(const struct journal_record *record)
{
    uint32_t scope = (uint32_t)record->fields[0], peer = (uint32_t)record->fields[1], tag = (uint32_t)record->fields[2];
    switch (record->type) {
    case MPI_RECORD_SEND:
    case MPI_RECORD_ISEND:
        return series_key((struct series_name){SERIES_SENDS, scope, peer, tag});
    case MPI_RECORD_RECV:
    case MPI_RECORD_IRECV:
        return series_key((struct series_name){SERIES_RECEIVES, scope, peer, tag});
    case MPI_RECORD_COLLECTIVE:
    case MPI_RECORD_COLLECTIVE_STARTED:
    case MPI_RECORD_JOIN:
    case MPI_RECORD_RMA_COLLECTIVE:
        return series_key((struct series_name){SERIES_COLLECTIVES, scope, 0, 0});
    case MPI_RECORD_MET:
    case MPI_RECORD_FILE_CLOSED:
        return series_key((struct series_name){SERIES_MEETINGS, scope, 0, 0});
    case MPI_RECORD_FILE_BEGIN: /* flag 2 is that of a collective operation */
        return record->fields[2] & 2 ? series_key((struct series_name){SERIES_MEETINGS, scope, 0, 0}) : 0;
    case MPI_RECORD_RMA_GROUP_SYNC:
        return record->count > 3 && !record->fields[2]
                   ? series_key((struct series_name){SERIES_MEETINGS, scope, peer, (uint32_t)record->fields[3]})
                   : 0;
    default:
        return 0;
    }
}

/* What a record of a series adds to that checksum. It is 0 for the usual small tags, which thus cost nothing. */
static inline uint32_t series_tag_hash(const struct journal_record *record)
{
    uint32_t above = (uint32_t)record->fields[2] / SERIES_TAGS;
    bool is_message = record->type == MPI_RECORD_SEND || record->type == MPI_RECORD_ISEND ||
                      record->type == MPI_RECORD_RECV || record->type == MPI_RECORD_IRECV;
    return is_message && above ? (uint32_t)hash_add(0, above) : 0;
}

struct series_count {
    uint64_t key, count;
    uint32_t latest_tag, tag_sum;
    uint64_t listed_in; /* the number of the latest stretch that has its count */
};

/* A hash table with linear probing. Zeroed, it is empty. It never calls malloc. */
struct series_table {
    struct profile_array entries; /* those without a key are free */
    size_t used;
};

/* Of a MPI_RECORD_SERIES. */
static inline struct series_count series_read(const struct journal_record *record)
{
    return (struct series_count){record->fields[0], record->fields[1], (uint32_t)record->fields[2],
                                 record->count > 3 ? (uint32_t)record->fields[3] : 0, 0};
}

struct series_count *series_at(struct series_table *table, uint64_t key); /* adds it if it is new; NULL on failure */
#endif
