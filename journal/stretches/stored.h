/* stored.h - the two files of a thread whose journal is thinned, since format 3. They take the place of its body.
 *
 * N.stretches has a place for the records of each stretch. A place is used again when its stretch is dropped, so a
 * reader of a running process may find that the checksum fails.
 *
 * N.totals has a journal_totals, and from its profile's offset on the parts of the profile, a checkpoint (cutter.h)
 * and the latest records, which follow on that. The journal's buffer follows on all this. The header is written last,
 * and new parts never overwrite those that it names. */
#ifndef JOURNAL_STRETCHES_STORED_H
#define JOURNAL_STRETCHES_STORED_H
#include "journal/profile/profile.h"

/* The thread's first stretch, and one for each period. */
enum { JOURNAL_MOST_PERIODS = 64, JOURNAL_MOST_STRETCHES = JOURNAL_MOST_PERIODS + 2 };

/* It has all records after `from` and up to `until`, in ticks. */
struct journal_stretch {
    uint64_t from, until;
    uint64_t offset, size; /* of its place, and of its records; no stretch has the place if that is 0 */
    uint64_t checksum;
};

enum { TOTALS_CHECKPOINT = PROFILE_PARTS, TOTALS_LATEST, TOTALS_PARTS };

struct journal_totals {
    struct profile_header profile;
    uint64_t checkpoint_size, latest_size, latest_from; /* the last is in ticks */
    struct journal_stretch stretches[JOURNAL_MOST_STRETCHES];
    uint64_t checksum;
};

/* Continues that of a stretch, which starts from 0, with further records. */
uint64_t journal_stretch_checksum(uint64_t checksum, const unsigned char *records, size_t size);
/* Of all that the profile's own checksum leaves out. */
uint64_t journal_totals_checksum(const struct journal_totals *totals, const void *checkpoint, const void *latest);
#endif
