/* cutter.h - cuts stretches out of a thread's records. A stretch is records again, and can be read alone.
 *
 * The cutter follows what is open, what the slots are bound to, and how far each series has come (series.h). A stretch
 * starts with a JOURNAL_STRETCH, says these things in ordinary records, and then with a JOURNAL_REOPENED that the
 * thread's own follow. It binds a slot when it first needs it, and has no short forms. A checkpoint is such a start
 * with all slots bound, so that the thread's records can follow as they are.
 *
 * The recorder cuts to thin a journal, and the converter cuts again, to what all threads have. Safe on any bytes;
 * nothing here calls malloc. */
#ifndef JOURNAL_STRETCHES_CUTTER_H
#define JOURNAL_STRETCHES_CUTTER_H
#include "journal/stretches/series.h"

/* A JOURNAL_BIND_* record. Number 0 stands for none. */
struct cut_binding {
    uint32_t offset, size; /* in the pool */
    uint32_t slot, type;
    uint64_t region;
    uint64_t short_type, short_field; /* of a JOURNAL_BIND_RECORD */
};

/* Something that is open. The first frame is the thread itself. */
struct cut_frame {
    uint32_t type;           /* of the record that bound or began it */
    uint32_t binding, stack; /* the second is that of the latest unwound stack directly inside */
    uint64_t fields[4];      /* of the record that began a fork, a team or a task */
};

/* Times are in ticks. */
struct cutter {
    uint64_t edge;      /* the caller's: cutter_feed stops there */
    size_t most_bytes;  /* the caller's: when the output has so many, `edge` becomes the present */
    size_t most_listed; /* the caller's: of more series, a stretch has only those that it uses */
    struct profile_array output;
    uint64_t stretches; /* how many have begun */
    bool is_keeping, has_failed;

    uint64_t time, latest_event; /* they differ where a stretch that is being read has had no event yet */
    uint64_t ahead;              /* the least that the time can be, by the samples and polls since */
    uint64_t written;
    double ticks_per_us;
    bool has_sample, is_paused; /* the first since the latest event */
    uint64_t pthread;           /* its number as a POSIX thread, or 0 */
    uint64_t left_team[4];      /* the fields of the THREADS_TEAM_BEGIN that ended last */
    struct profile_array frames, bindings, pool;
    struct profile_array in_call; /* the records that say what the innermost call waits for */
    struct series_table series;
    bool lacks_series; /* it reads a stretch that has only those that it uses */
    uint32_t bound[JOURNAL_SLOTS], bound_in_output[JOURNAL_SLOTS];
};

/* cutter.c. A cutter starts zeroed, and is released after a failure too. */
void cutter_start(struct cutter *cutter, uint64_t ticks, double ticks_per_us);
void cutter_release(struct cutter *cutter);
/* Takes whole records and moves *next on. Returns true before one that lies beyond the edge, which the caller must then
 * move, and false at the end. */
bool cutter_feed(struct cutter *cutter, const unsigned char **next, const unsigned char *end);

/* output.c. A stretch begins at `from`, which no record that was taken lies beyond, and ends by clearing `is_keeping`.
 */
void cutter_begin(struct cutter *cutter, uint64_t from);
void cutter_checkpoint(struct cutter *cutter, struct profile_array *checkpoint); /* appends it */
void cutter_put(struct cutter *cutter, unsigned type, unsigned count, const uint64_t *fields);
void cutter_put_advance(struct cutter *cutter, uint64_t time);

/* For cutter.c */
void cutter_put_bytes(struct cutter *cutter, const void *bytes, size_t size);
void cutter_put_record(struct cutter *cutter, const struct journal_record *record);
void cutter_put_binding(struct cutter *cutter, uint32_t binding);           /* unless the output has it */
void cutter_put_series(struct cutter *cutter, struct series_count *series); /* the same */
void cutter_put_enter(struct cutter *cutter, uint32_t binding, unsigned slot, uint64_t time);
void cutter_put_return(struct cutter *cutter, uint64_t time);

static inline struct cut_frame *cutter_frames(const struct cutter *cutter)
{
    return cutter->frames.items;
}

static inline size_t cutter_depth(const struct cutter *cutter)
{
    return cutter->frames.size / sizeof(struct cut_frame);
}

static inline struct cut_frame *cutter_top(const struct cutter *cutter)
{
    return (struct cut_frame *)((char *)cutter->frames.items + cutter->frames.size) - 1;
}

static inline const struct cut_binding *cutter_binding(const struct cutter *cutter, uint32_t number)
{
    return (const struct cut_binding *)cutter->bindings.items + number;
}
#endif
