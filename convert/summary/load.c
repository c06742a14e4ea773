/* Loads a thread's saved profile, checks it, and folds the rest of the buffer into it. The process may still be
 * running, so the read is repeated if the count of spills has changed meanwhile. */
#include "convert/completeness.h"
#include "convert/stream.h"
#include "convert/summary/summary.h"

#include <sys/stat.h>
#include <unistd.h>

enum outcome { WHOLE, CHANGED, DAMAGED };

static uint64_t spills_of(const struct stream *stream)
{
    struct journal_thread head;
    return stream_read_thread_head(stream, &head) ? journal_spills(&head) : 0;
}

static bool refers_to(const struct profile *profile, uint64_t binding)
{
    return !binding || (binding < profile_node_count(profile) && profile_nodes(profile)[binding].kind == NODE_BINDING);
}

static bool is_sound(const struct profile *profile)
{
    size_t count = profile_node_count(profile);
    if (profile->parts[PROFILE_STATE].size != sizeof(struct profile_state) || !count || !profile_depth(profile) ||
        profile->parts[PROFILE_NODES].size % sizeof(struct profile_node) ||
        profile->parts[PROFILE_FRAMES].size % sizeof(struct profile_frame))
        return false;
    bool ok = profile_state(profile)->counted_in < count && profile_state(profile)->latest_blocked < count &&
              !profile_frames(profile)->type && profile_nodes(profile)->kind == NODE_ROOT;
    for (size_t i = 1; i < count; i++) {
        const struct profile_node *node = &profile_nodes(profile)[i];
        ok &= node->parent < i && refers_to(profile, profile_binding(node));
        ok &= node->kind != NODE_RECURSION || node->most < i;
    }
    for (size_t i = 0; i < profile_depth(profile); i++) {
        const struct profile_frame *frame = &profile_frames(profile)[i];
        ok &= frame->node < count && frame->here < count && refers_to(profile, frame->binding);
    }
    for (size_t slot = 0; slot < JOURNAL_SLOTS; slot++)
        ok &= refers_to(profile, profile_state(profile)->slots[slot]);
    return ok;
}

static bool read_parts(int file, const struct profile_header *header, struct profile *profile)
{
    struct stat status = {0};
    fstat(file, &status);
    uint64_t offset = header->offset, length = (uint64_t)status.st_size;
    for (int part = 0; part < PROFILE_PARTS; offset += header->sizes[part++]) {
        uint64_t size = header->sizes[part];
        void *items = offset <= length && size <= length - offset ? profile_append(profile, part, size) : NULL;
        if (!items || pread(file, items, size, (off_t)offset) != (ssize_t)size)
            return false;
    }
    return profile_checksum(profile) == header->checksum && is_sound(profile) && profile_reindex(profile);
}

/* `spills` were read before the stream took its copy of the buffer. */
static enum outcome read_profile(const struct process *process, uint32_t thread, const struct stream *stream,
                                 uint64_t spills, struct profile *profile)
{
    struct profile_header header = {0};
    bool is_saved = pread(stream->file, &header, sizeof header, JOURNAL_BODY_OFFSET) == sizeof header && header.offset;
    bool is_read = is_saved ? read_parts(stream->file, &header, profile)
                            : profile_start(profile, stream->head.first_ticks, process->public.head->uses_tsc, !thread);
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

bool summary_load(struct process *process, uint32_t thread, struct profile *profile, struct journal_thread *head)
{
    struct stream stream;
    profile_release(profile);
    if (!process_open_thread(process, thread, &stream))
        return false;
    stream_read_thread_head(&stream, head);
    stream_close(&stream);
    char *path = xformat("%s/%u", process->public.directory, thread);
    enum outcome outcome = CHANGED;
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
