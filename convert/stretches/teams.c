/* An edge of a stretch may fall between the moments at which the members of a team begin or end it. A reader pairs
 * teams by their order, so such a team is taken out on all threads, with all that happens in it. */
#include "convert/stretches/stretches.h"
#include "journal/threads.h"

struct membership_in_stretch {
    uint64_t team, size; /* the first is a hash of team and instance */
    size_t begin, end;   /* in the records */
    bool is_at_start, is_at_end;
};
typedef ARRAY(struct membership_in_stretch) membership_array;

/* In the order of their beginning. */
static membership_array find_memberships(const byte_array *records)
{
    membership_array found = {0};
    ARRAY(size_t) open = {0};
    struct journal_step step;
    struct journal_record record = {0};
    bool is_reopening = true;
    const unsigned char *next = records->items, *start = next;
    for (enum journal_shape shape;
         next && (shape = journal_next(&next, records->items + records->count, &step, &record)); start = next) {
        unsigned type = shape == JOURNAL_GENERAL ? record.type : JOURNAL_ADVANCE;
        is_reopening &= type != JOURNAL_REOPENED;
        if (type == THREADS_TEAM_BEGIN) {
            array_push(&open, found.count);
            array_push(&found, (struct membership_in_stretch){hash_add(hash_add(0, record.fields[0]), record.fields[1]),
                                                              record.fields[2], (size_t)(start - records->items),
                                                              records->count, is_reopening, false});
        } else if (type == THREADS_TEAM_END && open.count) {
            found.items[open.items[--open.count]].end = (size_t)(next - records->items);
        }
    }
    ARRAY_EACH (index, &open) /* where the journal ends, the converter ends them as in any run */
        found.items[*index].is_at_end = record.type == JOURNAL_GAP;
    array_free(&open);
    return found;
}

/* It must still count in its series. */
static void append_as_earlier(byte_array *kept, const struct journal_record *record)
{
    unsigned char bytes[40];
    uint64_t fields[] = {series_of(record), 1, (uint32_t)record->fields[2], series_tag_hash(record)};
    array_append(kept, bytes,
                 (size_t)(journal_put_fields(bytes, MPI_RECORD_SERIES, LENGTH(fields), fields, false) - bytes));
}

/* The time, the bindings and what describes the stretch itself must stay. */
static void append_without_events(byte_array *kept, const unsigned char *next, const unsigned char *end,
                                  bool is_at_start)
{
    struct journal_step step;
    struct journal_record record = {0};
    const unsigned char *start = next;
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record)); start = next) {
        unsigned char advance[16];
        uint64_t ticks = time_after(0, shape, &step, &record);
        if (ticks)
            array_append(kept, advance,
                         (size_t)(journal_put_fields(advance, JOURNAL_ADVANCE, 1, &ticks, false) - advance));
        else if (shape == JOURNAL_GENERAL && series_of(&record) && is_at_start)
            append_as_earlier(kept, &record);
        else if (shape == JOURNAL_GENERAL &&
                 (journal_is_binding(record.type) || record.type == JOURNAL_REOPENED || record.type == JOURNAL_GAP ||
                  record.type == JOURNAL_PAUSE || record.type == MPI_RECORD_SERIES))
            array_append(kept, start, (size_t)(next - start));
    }
}

static void drop_parted(byte_array *records, const membership_array *memberships, const struct map *members)
{
    byte_array kept = {0};
    size_t done = 0;
    ARRAY_EACH (each, memberships) {
        if (!(each->is_at_start || each->is_at_end) || each->begin < done ||
            *map_find(members, each->team) >= each->size)
            continue;
        array_append(&kept, records->items + done, each->begin - done);
        append_without_events(&kept, records->items + each->begin, records->items + each->end, each->is_at_start);
        done = each->end;
    }
    if (!done)
        return;
    array_append(&kept, records->items + done, records->count - done);
    array_free(records);
    *records = kept;
}

void stretches_drop_parted_teams(struct common_stretches *stretches, size_t process, uint32_t threads)
{
    membership_array *memberships = xcalloc(threads, sizeof *memberships);
    for (size_t span = 0; threads > 1 && span < stretches->spans.count; span++) {
        struct map members = {0};
        for (uint32_t thread = 0; thread < threads; thread++) {
            memberships[thread] = find_memberships(&cut_records(stretches, process, thread)[span]);
            ARRAY_EACH (each, &memberships[thread])
                ++*map_at(&members, each->team);
        }
        for (uint32_t thread = 0; thread < threads; thread++) {
            drop_parted(&cut_records(stretches, process, thread)[span], &memberships[thread], &members);
            array_free(&memberships[thread]);
        }
        map_free(&members);
    }
    free(memberships);
}
