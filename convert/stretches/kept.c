/* Reads what a thread has kept (journal/stretches/stored.h). The process may still be running, so the read is repeated
 * if the count of spills has changed meanwhile. */
#include "common/experiment.h"
#include "convert/stretches/stretches.h"
#include "convert/summary/saved_profile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_beside(const char *directory, uint32_t thread, const char *suffix)
{
    char *path = xformat("%s/%u%s", directory, thread, suffix);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return file;
}

static bool append_from(int file, uint64_t offset, uint64_t size, byte_array *bytes)
{
    struct stat status;
    if (fstat(file, &status) != 0 || offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset)
        return false;
    array_reserve(bytes, bytes->count + size);
    for (ssize_t count; size; size -= (uint64_t)count, offset += (uint64_t)count, bytes->count += (size_t)count)
        if ((count = pread(file, bytes->items + bytes->count, size, (off_t)offset)) <= 0)
            return false;
    return true;
}

static bool read_totals(int file, struct kept_records *kept, struct profile *profile)
{
    struct journal_totals *totals = &kept->totals;
    if (pread(file, totals, sizeof *totals, 0) != sizeof *totals)
        return false;
    uint64_t offset = totals->profile.offset;
    for (int part = 0; part < PROFILE_PARTS; part++)
        offset += totals->profile.sizes[part];
    return append_from(file, offset, totals->checkpoint_size, &kept->latest) &&
           append_from(file, offset + totals->checkpoint_size, totals->latest_size, &kept->latest) &&
           journal_totals_checksum(totals, kept->latest.items, kept->latest.items + totals->checkpoint_size) ==
               totals->checksum &&
           (!profile || saved_profile_read(file, &totals->profile, profile));
}

static void read_thinned(const char *directory, uint32_t thread, const struct stream *stream, struct kept_records *kept,
                         struct profile *profile)
{
    int file = open_beside(directory, thread, EXPERIMENT_TOTALS_SUFFIX);
    kept->is_damaged = file < 0 || !read_totals(file, kept, profile);
    if (file >= 0)
        close(file);
    if (kept->is_damaged) {
        kept->totals = (struct journal_totals){0};
        kept->latest.count = 0;
        if (profile)
            profile_release(profile);
        return;
    }
    kept->folded = kept->latest.count;
    if (kept->totals.profile.spills < kept->head.spills) /* else the buffer holds nothing new */
        array_append(&kept->latest, stream->tail.items, stream->tail.count);
    kept->is_damaged = stream->is_damaged;
}

static void read_whole(struct stream *stream, struct kept_records *kept)
{
    for (; stream_refill(stream); stream->next = stream->end)
        array_append(&kept->latest, stream->next, (size_t)(stream->end - stream->next));
    kept->totals.latest_from = stream->head.first_ticks;
    kept->is_damaged = stream->is_damaged;
}

bool kept_read(const char *directory, uint32_t thread, struct kept_records *kept, struct profile *profile)
{
    char *path = xformat("%s/%u", directory, thread);
    bool ok = true, has_changed = true;
    *kept = (struct kept_records){0};
    for (int try = 0; ok && has_changed && try < STREAM_SNAPSHOT_TRIES; try++) {
        struct error ignored;
        struct stream stream;
        struct journal_thread after = {0};
        array_free(&kept->latest);
        *kept = (struct kept_records){0};
        if (profile)
            profile_release(profile);
        ok = stream_read_head(path, &kept->head, sizeof kept->head, &ignored) && stream_open(&stream, path, &ignored);
        if (!ok)
            break;
        if (stream.head.spilled == JOURNAL_THINNED)
            read_thinned(directory, thread, &stream, kept, profile);
        else
            read_whole(&stream, kept);
        has_changed = stream_read_thread_head(&stream, &after) &&
                      (after.spills != kept->head.spills || after.head.spilled != kept->head.head.spilled);
        stream_close(&stream);
    }
    free(path);
    return ok;
}

byte_array kept_read_stretch(const char *directory, uint32_t thread, const struct journal_stretch *stretch)
{
    byte_array records = {0};
    int file = open_beside(directory, thread, EXPERIMENT_STRETCHES_SUFFIX);
    if (file < 0)
        return records;
    if (!append_from(file, stretch->offset, stretch->size, &records) ||
        journal_stretch_checksum(0, records.items, records.count) != stretch->checksum)
        array_free(&records);
    close(file);
    return records;
}
