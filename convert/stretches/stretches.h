/* stretches.h - what the archive of a thinned run holds: the stretches that all threads have, each whole in itself.
 *
 * common.c finds the times that all threads have kept, and cut.c cuts each thread's records to them. Then what an edge
 * has parted is taken out: teams that lack a member (teams.c), and messages, collectives and epochs that lack a partner
 * (partners.c). The converter reads the records that remain, and writes a gap between two stretches. */
#ifndef CONVERT_STRETCHES_STRETCHES_H
#define CONVERT_STRETCHES_STRETCHES_H
#include "convert/process_list.h"
#include "convert/stream.h"
#include "journal/stretches/series.h"
#include "journal/stretches/stored.h"

/* In the run's time. The one that has the run's end lasts until UINT64_MAX. */
struct time_span {
    uint64_t from, until;
};
typedef ARRAY(struct time_span) span_array;

struct cut_process {
    byte_array *records;                /* by thread, then by stretch; empty where it has no part in one */
    ARRAY(struct series_count) earlier; /* before the last stretch: its collectives, and its messages under way */
    bool is_damaged;
};

struct common_stretches {
    span_array spans;
    struct cut_process *processes; /* for each of process_list's `own` */
};

static inline byte_array *cut_records(const struct common_stretches *stretches, size_t process, uint32_t thread)
{
    return stretches->processes[process].records + thread * stretches->spans.count;
}

/* stretches.c. The first is collective. There may be no span at all. */
struct common_stretches stretches_prepare(const struct communicator *world, const char *experiment,
                                          const struct process_list *processes);
void stretches_release(struct common_stretches *stretches, const struct process_list *processes);
void stretches_warn(const struct common_stretches *stretches,
                    struct process_list *processes); /* of a window that is not whole */
json_t *stretches_describe(const struct common_stretches *stretches, const struct process_list *processes); /* rank 0 */

/* kept.c: what a thread of such a run has kept, whether its own journal is thinned or not. */
struct kept_records {
    struct journal_thread head;
    struct journal_totals totals; /* zero but for `latest_from` unless it is thinned */
    byte_array latest;            /* up to its end, and they can be read alone */
    size_t folded;                /* so many bytes of them are in the profile */
    bool is_damaged;
};
/* Loads the profile too, unless that is NULL or there is none. False if the journal cannot be read. Free `latest`
 * either way. */
bool kept_read(const char *directory, uint32_t thread, struct kept_records *kept, struct profile *profile);
/* Empty if the stretch is damaged, or has been dropped since. */
byte_array kept_read_stretch(const char *directory, uint32_t thread, const struct journal_stretch *stretch);

/* common.c; collective */
span_array stretches_find_common(const struct communicator *world, const char *experiment,
                                 const struct process_list *processes);

/* cut.c: fills the thread's records for each span. False if some cannot be read. */
bool stretches_cut_thread(const char *directory, const struct process_entry *entry, uint32_t thread,
                          const span_array *spans, byte_array *records);

/* teams.c */
void stretches_drop_parted_teams(struct common_stretches *stretches, size_t process, uint32_t threads);

/* partners.c; collective. It adds MPI_UNMATCHED to the types of records. */
void stretches_mark_unmatched(const struct communicator *world, const char *experiment,
                              const struct process_list *processes, struct common_stretches *stretches);

/* Moves on the time of a stretch's records, which is in ticks. */
static inline uint64_t time_after(uint64_t time, enum journal_shape shape, const struct journal_step *step,
                                  const struct journal_record *record)
{
    if (shape != JOURNAL_GENERAL)
        return time + step->ticks;
    if (record->type == JOURNAL_ADVANCE || record->type == JOURNAL_SPILL)
        return time + record->fields[0];
    return record->type == JOURNAL_STRETCH ? record->fields[0] : time;
}
#endif
