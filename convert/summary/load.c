/* Loads a thread's saved profile, checks it, and folds the rest of the buffer into it. The process may still be
 * running, so the read is repeated if the count of spills has changed meanwhile. */
#include "convert/completeness.h"
#include "convert/stretches/stretches.h"
#include "convert/summary/saved_profile.h"
#include "convert/summary/summary.h"

#include <unistd.h>

enum outcome { WHOLE, CHANGED, DAMAGED };

static uint64_t spills_of(const struct stream *stream)
{
    struct journal_thread head;
    return stream_read_thread_head(stream, &head) ? journal_spills(&head) : 0;
}

/* `spills` were read before the stream took its copy of the buffer. */
static enum outcome read_profile(const struct process *process, uint32_t thread, const struct stream *stream,
                                 uint64_t spills, struct profile *profile)
{
    struct profile_header header = {0};
    bool is_saved = pread(stream->file, &header, sizeof header, JOURNAL_BODY_OFFSET) == sizeof header && header.offset;
    bool is_read =
        is_saved ? saved_profile_read(stream->file, &header, profile)
                 : profile_start(profile, stream->head.first_ticks, journal_nominal_khz(process->public.head), !thread);
    bool has_changed = spills_of(stream) != spills;
    if (!is_read) {
        profile_release(profile);
        return has_changed ? CHANGED : DAMAGED;
    }
    if (is_saved && header.spills >= spills)
        return WHOLE;
    if (has_changed)
        return CHANGED;
    profile->is_before_format_3 = stream->head.version < 3;
    const unsigned char *end = stream->tail.items + stream->tail.count;
    return profile_fold(profile, stream->tail.items, end) == end && !stream->is_damaged ? WHOLE : DAMAGED;
}

/* The totals of a run that was traced. */
static enum outcome fold_kept(const struct process *process, uint32_t thread, struct profile *profile)
{
    struct kept_records kept;
    bool ok = kept_read(process->public.directory, thread, &kept, profile);
    if (ok && kept.head.head.spilled != JOURNAL_THINNED)
        profile_start(profile, kept.head.head.first_ticks, journal_nominal_khz(process->public.head), !thread);
    if (ok && profile->index.items && kept.latest.count) {
        const unsigned char *end = kept.latest.items + kept.latest.count;
        ok = profile_fold(profile, kept.latest.items + kept.folded, end) == end;
    }
    array_free(&kept.latest);
    return ok && !kept.is_damaged ? WHOLE : DAMAGED;
}

bool summary_load(struct process *process, uint32_t thread, struct profile *profile, struct journal_thread *head)
{
    struct stream stream;
    profile_release(profile);
    if (!process_open_thread(process, thread, &stream))
        return false;
    stream_read_thread_head(&stream, head);
    stream_close(&stream);
    char *path = xformat("%s/%u", process->public.directory, thread);
    enum outcome outcome =
        process->conversion->processes.run.is_summary ? CHANGED : fold_kept(process, thread, profile);
    for (int try = 0; outcome == CHANGED && try < STREAM_SNAPSHOT_TRIES; try++) {
        struct journal_thread before;
        struct error ignored;
        profile_release(profile);
        outcome = DAMAGED;
        if (stream_read_head(path, &before, sizeof before, &ignored) && stream_open(&stream, path, &ignored)) {
            outcome = read_profile(process, thread, &stream, journal_spills(&before), profile);
            stream_close(&stream);
        }
    }
    if (outcome == DAMAGED)
        process_lacks_events(process, "%s is damaged; the summary lacks some or all of its events", path);
    if (profile_is_full(profile))
        convert_warn(&process->public, "a thread has more than a million call paths and stacks, so further ones count "
                                       "as their callers");
    free(path);
    return profile->index.items;
}
