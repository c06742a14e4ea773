/* What a cutter writes: single records, and the start of a stretch. */
#include "journal/stretches/cutter.h"
#include "journal/threads.h"

#define FIELDS(...) sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), ((const uint64_t[]){__VA_ARGS__})

enum { LONGEST_FIELDS = 2 + 10 * (JOURNAL_MAX_FIELDS + 1) };

void cutter_put_bytes(struct cutter *cutter, const void *bytes, size_t size)
{
    void *place = profile_array_append(&cutter->output, size);
    cutter->has_failed |= !place;
    if (place && size)
        memcpy(place, bytes, size);
}

void cutter_put(struct cutter *cutter, unsigned type, unsigned count, const uint64_t *fields)
{
    unsigned char bytes[LONGEST_FIELDS];
    cutter_put_bytes(cutter, bytes, (size_t)(journal_put_fields(bytes, type, count, fields, false) - bytes));
}

void cutter_put_record(struct cutter *cutter, const struct journal_record *record)
{
    unsigned char bytes[LONGEST_FIELDS];
    unsigned char *end = journal_put_fields(bytes, record->type, record->count, record->fields, record->blob_size != 0);
    end = record->blob_size ? journal_put_number(end, record->blob_size) : end;
    cutter_put_bytes(cutter, bytes, (size_t)(end - bytes));
    cutter_put_bytes(cutter, record->blob, record->blob_size);
}

/* Returns the ticks that the next record must carry, at most `most`. */
static uint32_t step_to(struct cutter *cutter, uint64_t time, uint32_t most)
{
    uint64_t step = time > cutter->written ? time - cutter->written : 0;
    cutter->written += step;
    if (step <= most)
        return (uint32_t)step;
    cutter_put(cutter, JOURNAL_ADVANCE, 1, &step);
    return 0;
}

void cutter_put_advance(struct cutter *cutter, uint64_t time)
{
    step_to(cutter, time, 0);
}

static const unsigned char *bytes_of(const struct cutter *cutter, const struct cut_binding *binding)
{
    return (const unsigned char *)cutter->pool.items + binding->offset;
}

void cutter_put_binding(struct cutter *cutter, uint32_t number)
{
    const struct cut_binding *binding = cutter_binding(cutter, number);
    if (!number || cutter->bound_in_output[binding->slot] == number)
        return;
    cutter->bound_in_output[binding->slot] = number;
    const unsigned char *bytes = bytes_of(cutter, binding);
    struct journal_record record = {0};
    if (binding->short_type && journal_get_general(&bytes, bytes + binding->size, &record))
        cutter_put(cutter, JOURNAL_BIND_CALL, 4, record.fields);
    else
        cutter_put_bytes(cutter, bytes, binding->size);
}

void cutter_put_enter(struct cutter *cutter, uint32_t binding, unsigned slot, uint64_t time)
{
    cutter_put_binding(cutter, binding);
    uint32_t record = journal_enter(step_to(cutter, time, JOURNAL_ENTER_TICKS), slot);
    cutter_put_bytes(cutter, &record, sizeof record);
}

void cutter_put_return(struct cutter *cutter, uint64_t time)
{
    uint16_t record = journal_return(step_to(cutter, time, JOURNAL_RETURN_TICKS));
    cutter_put_bytes(cutter, &record, sizeof record);
}

static void put_frame(struct cutter *cutter, const struct cut_frame *frame)
{
    if (frame->type == THREADS_FORK)
        cutter_put(cutter, frame->type, 1, frame->fields);
    else if (frame->type == THREADS_TEAM_BEGIN)
        cutter_put(cutter, frame->type, 4, frame->fields);
    else if (frame->type == THREADS_TASK_BEGIN)
        cutter_put(cutter, frame->type, 2, frame->fields);
    else if (frame->type)
        cutter_put_enter(cutter, frame->binding, cutter_binding(cutter, frame->binding)->slot, 0);
    if (frame->stack)
        cutter_put_enter(cutter, frame->stack, cutter_binding(cutter, frame->stack)->slot, 0);
}

static void put_count(struct cutter *cutter, const struct series_count *series)
{
    cutter_put(cutter, MPI_RECORD_SERIES, FIELDS(series->key, series->count, series->latest_tag, series->tag_sum));
}

void cutter_put_series(struct cutter *cutter, struct series_count *series)
{
    if (series->listed_in != cutter->stretches)
        put_count(cutter, series);
    series->listed_in = cutter->stretches;
}

/* The records of the open call will be repeated, so the counts are written as they were before them. */
static void change_counts(struct cutter *cutter, int change, bool lists)
{
    struct journal_record record = {0};
    const unsigned char *next = cutter->in_call.items;
    for (size_t left = cutter->in_call.size; left;) {
        const unsigned char *start = next;
        journal_get_general(&next, next + left, &record);
        left -= (size_t)(next - start);
        struct series_count *series = series_of(&record) ? series_at(&cutter->series, series_of(&record)) : NULL;
        if (series && lists)
            cutter_put_series(cutter, series);
        if (series) {
            series->count += (uint64_t)change;
            series->tag_sum += (uint32_t)change * series_tag_hash(&record);
        }
    }
}

static void put_all_series(struct cutter *cutter, bool is_checkpoint)
{
    struct series_count *series = cutter->series.entries.items;
    bool lists_all = is_checkpoint || cutter->series.used <= cutter->most_listed;
    if (!lists_all || cutter->lacks_series)
        put_count(cutter, &(struct series_count){0});
    for (size_t i = 0; lists_all && i < cutter->series.entries.size / sizeof *series; i++) {
        if (series[i].key && is_checkpoint)
            put_count(cutter, &series[i]);
        else if (series[i].key)
            cutter_put_series(cutter, &series[i]);
    }
}

static void put_state(struct cutter *cutter, bool is_checkpoint)
{
    if (cutter->pthread)
        cutter_put(cutter, THREADS_BEGIN, 1, &cutter->pthread);
    for (size_t i = 0; i < cutter_depth(cutter); i++)
        put_frame(cutter, &cutter_frames(cutter)[i]);
    cutter_put(cutter, JOURNAL_REOPENED, 1, &cutter->latest_event);
    if (cutter->is_paused)
        cutter_put(cutter, JOURNAL_PAUSE, FIELDS(true));
    change_counts(cutter, -1, false);
    put_all_series(cutter, is_checkpoint);
    change_counts(cutter, 1, !is_checkpoint);
    cutter_put_bytes(cutter, cutter->in_call.items, cutter->in_call.size);
}

void cutter_begin(struct cutter *cutter, uint64_t from)
{
    memset(cutter->bound_in_output, 0, sizeof cutter->bound_in_output);
    cutter->is_keeping = true;
    cutter->written = from;
    cutter_put(cutter, JOURNAL_STRETCH, FIELDS(from, from));
    cutter->stretches++;
    put_state(cutter, false);
}

/* A stretch that is under way binds its slots anew afterwards. */
void cutter_checkpoint(struct cutter *cutter, struct profile_array *checkpoint)
{
    struct profile_array output = cutter->output;
    cutter->output = *checkpoint;
    memset(cutter->bound_in_output, 0, sizeof cutter->bound_in_output);
    cutter_put(cutter, JOURNAL_STRETCH, FIELDS(cutter->time, cutter->ahead));
    cutter_put(cutter, THREADS_TEAM_BEGIN, 4, cutter->left_team);
    cutter_put(cutter, THREADS_TEAM_END, 0, NULL);
    put_state(cutter, true);
    for (size_t slot = 0; slot < JOURNAL_SLOTS; slot++) {
        const struct cut_binding *binding = cutter_binding(cutter, cutter->bound[slot]);
        if (cutter->bound[slot])
            cutter_put_bytes(cutter, bytes_of(cutter, binding), binding->size);
    }
    memset(cutter->bound_in_output, 0, sizeof cutter->bound_in_output);
    *checkpoint = cutter->output;
    cutter->output = output;
}
