/* Follows a thread's records, and passes on those of the stretch that is kept. Frames open and close by the rules of
 * convert/frames.c. */
#include "journal/stretches/cutter.h"

#include "journal/threads.h"

enum { MOST_BYTES_IN_CALL = 1 << 14 };

static inline void *append(struct cutter *cutter, struct profile_array *array, size_t size)
{
    void *item = profile_array_append(array, size);
    cutter->has_failed |= !item;
    return item;
}

static inline struct cut_frame *push(struct cutter *cutter, uint32_t type, uint32_t binding)
{
    struct cut_frame *frame = append(cutter, &cutter->frames, sizeof *frame);
    if (frame) {
        frame->type = type;
        frame->binding = binding;
        frame->stack = 0;
    }
    return frame;
}

static void forget_all(struct cutter *cutter, uint64_t time, uint64_t ahead)
{
    cutter->frames.size = cutter->bindings.size = cutter->pool.size = cutter->in_call.size = 0;
    profile_array_release(&cutter->series.entries);
    cutter->series.used = cutter->pthread = 0;
    cutter->is_paused = cutter->lacks_series = false;
    memset(cutter->bound, 0, sizeof cutter->bound);
    cutter->time = cutter->latest_event = time;
    cutter->ahead = ahead;
    struct cut_binding *none = append(cutter, &cutter->bindings, sizeof *none);
    if (none)
        *none = (struct cut_binding){.type = JOURNAL_BIND_FUNCTION};
    push(cutter, 0, 0);
}

void cutter_start(struct cutter *cutter, uint64_t ticks, double ticks_per_us)
{
    cutter->ticks_per_us = ticks_per_us;
    cutter->most_bytes = cutter->most_listed = SIZE_MAX;
    forget_all(cutter, ticks, ticks);
}

void cutter_release(struct cutter *cutter)
{
    struct profile_array *arrays[] = {&cutter->output, &cutter->frames,  &cutter->bindings,
                                      &cutter->pool,   &cutter->in_call, &cutter->series.entries};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        profile_array_release(arrays[i]);
}

static void bind(struct cutter *cutter, const struct journal_record *record, const unsigned char *bytes, size_t size)
{
    size_t offset = cutter->pool.size, number = cutter->bindings.size / sizeof(struct cut_binding);
    void *copy = append(cutter, &cutter->pool, size);
    struct cut_binding *binding = append(cutter, &cutter->bindings, sizeof *binding);
    if ((cutter->has_failed |= offset > UINT32_MAX) || !copy || !binding)
        return;
    memcpy(copy, bytes, size);
    const uint64_t *fields = record->fields;
    bool is_short = record->type == JOURNAL_BIND_RECORD;
    *binding = (struct cut_binding){(uint32_t)offset,
                                    (uint32_t)size,
                                    fields[0] % JOURNAL_SLOTS,
                                    is_short ? JOURNAL_BIND_CALL : record->type,
                                    fields[1],
                                    is_short ? fields[4] : 0,
                                    fields[5]};
    cutter->bound[binding->slot] = (uint32_t)number;
}

static inline bool awaits_return(const struct cut_frame *frame)
{
    return frame->type == JOURNAL_BIND_FUNCTION || frame->type == JOURNAL_BIND_CALL;
}

/* The index of the innermost frame of either type, or 0. */
static size_t innermost(const struct cutter *cutter, uint32_t type, uint32_t other_type)
{
    const struct cut_frame *frames = cutter_frames(cutter);
    size_t index = cutter_depth(cutter) - 1;
    while (index && frames[index].type != type && frames[index].type != other_type)
        index--;
    return index;
}

static void close_to(struct cutter *cutter, size_t depth)
{
    cutter->frames.size = depth * sizeof(struct cut_frame);
}

/* Index 0 stands for none. */
static void remove_frame(struct cutter *cutter, size_t index)
{
    size_t above = cutter_depth(cutter) - index - 1;
    above = above < JOURNAL_MOST_REOPENED ? above : JOURNAL_MOST_REOPENED;
    if (!index)
        return;
    memmove(cutter_frames(cutter) + index, cutter_frames(cutter) + index + 1, above * sizeof(struct cut_frame));
    close_to(cutter, index + above);
}

static inline void leave(struct cutter *cutter)
{
    cutter->in_call.size = 0;
    if (awaits_return(cutter_top(cutter)))
        cutter->frames.size -= sizeof(struct cut_frame);
    else
        remove_frame(cutter, innermost(cutter, JOURNAL_BIND_FUNCTION, JOURNAL_BIND_CALL));
}

static void end_region(struct cutter *cutter, uint64_t region)
{
    const struct cut_frame *frames = cutter_frames(cutter);
    size_t index = cutter_depth(cutter) - 1;
    while (index && (frames[index].type != JOURNAL_BIND_REGION ||
                     cutter_binding(cutter, frames[index].binding)->region != region))
        index--;
    remove_frame(cutter, index);
}

static void resume(struct cutter *cutter, uint64_t open)
{
    size_t awaited = 0;
    for (size_t index = 1; index < cutter_depth(cutter); index++)
        awaited += awaits_return(&cutter_frames(cutter)[index]);
    for (; awaited > open; awaited--)
        leave(cutter);
}

/* Takes one of the records of threads.h that are no short form. */
static void follow_threads(struct cutter *cutter, unsigned type, unsigned count, const uint64_t *fields)
{
    struct cut_frame *frame;
    size_t index;
    if (cutter->is_keeping)
        cutter_put(cutter, type, count, fields);
    switch (type) {
    case THREADS_FORK:
    case THREADS_TEAM_BEGIN:
    case THREADS_TASK_BEGIN:
        if ((frame = push(cutter, type, 0)))
            memcpy(frame->fields, fields, sizeof frame->fields);
        break;
    case THREADS_TEAM_END:
        if ((index = innermost(cutter, THREADS_TEAM_BEGIN, THREADS_TEAM_BEGIN))) {
            memcpy(cutter->left_team, cutter_frames(cutter)[index].fields, sizeof cutter->left_team);
            close_to(cutter, index);
        }
        break;
    case THREADS_TASK_END:
        index = innermost(cutter, THREADS_TEAM_BEGIN, THREADS_TASK_BEGIN);
        if (cutter_frames(cutter)[index].type == THREADS_TASK_BEGIN)
            close_to(cutter, index);
        break;
    case THREADS_JOIN:
        remove_frame(cutter, innermost(cutter, THREADS_FORK, THREADS_FORK));
        break;
    case THREADS_BEGIN:
        cutter->pthread = fields[0];
        break;
    case THREADS_END:
        close_to(cutter, 1);
        cutter_top(cutter)->stack = 0;
        cutter->pthread = 0;
        break;
    default:
        break;
    }
}

static void expand_short_form(struct cutter *cutter, uint64_t type, uint64_t field)
{
    const uint64_t *left = cutter->left_team, none[4] = {0};
    if (cutter->is_keeping)
        cutter_put_advance(cutter, cutter->time);
    if (type == THREADS_TEAM_REPEAT) {
        follow_threads(cutter, THREADS_TEAM_BEGIN, 4, (uint64_t[]){left[0], (uint32_t)(left[1] + 1), field, left[3]});
    } else if (type != THREADS_TEAM_DONE) {
        follow_threads(cutter, (uint8_t)type, 1, (uint64_t[4]){field});
    } else {
        if (cutter->is_keeping)
            cutter_put_return(cutter, cutter->time);
        leave(cutter);
        follow_threads(cutter, THREADS_TEAM_END, 0, none);
        if (!left[3])
            follow_threads(cutter, THREADS_JOIN, 0, none);
    }
}

static inline void enter(struct cutter *cutter, unsigned slot)
{
    uint32_t number = cutter->bound[slot];
    const struct cut_binding *binding = cutter_binding(cutter, number);
    if (binding->short_type) {
        expand_short_form(cutter, binding->short_type, binding->short_field);
        if (!binding->region)
            return;
    }
    if (cutter->is_keeping)
        cutter_put_enter(cutter, number, slot, cutter->time);
    if (binding->type == JOURNAL_BIND_STACK) {
        cutter_top(cutter)->stack = number;
    } else if (binding->type != JOURNAL_BIND_SAMPLE) {
        if (binding->type == JOURNAL_BIND_FUNCTION)
            cutter_top(cutter)->stack = 0;
        cutter->in_call.size = 0;
        push(cutter, binding->type, number);
    }
}

static void follow_mpi(struct cutter *cutter, const struct journal_record *record, const void *bytes, size_t size)
{
    unsigned type = record->type;
    uint64_t key = series_of(record);
    struct series_count *series = key ? series_at(&cutter->series, key) : NULL;
    cutter->has_failed |= key && !series;
    if (series && cutter->is_keeping)
        cutter_put_series(cutter, series);
    if (series) {
        series->count++;
        series->tag_sum += series_tag_hash(record);
        series->latest_tag = (uint32_t)record->fields[2];
    }
    bool waits = type == MPI_RECORD_SEND || type == MPI_RECORD_AWAIT || type == MPI_RECORD_COLLECTIVE ||
                 type == MPI_RECORD_JOIN || type == MPI_RECORD_RMA_COLLECTIVE;
    if (!waits || cutter->is_paused || cutter_top(cutter)->type != JOURNAL_BIND_CALL) {
        cutter->in_call.size = 0;
        return;
    }
    void *copy = key || cutter->in_call.size < MOST_BYTES_IN_CALL ? append(cutter, &cutter->in_call, size) : NULL;
    if (copy)
        memcpy(copy, bytes, size);
}

static inline bool passes_edge(struct cutter *cutter, uint64_t time)
{
    if (cutter->is_keeping && cutter->output.size >= cutter->most_bytes && cutter->written < cutter->edge)
        cutter->edge = cutter->written;
    return time > cutter->edge;
}

/* False, with nothing done, if that lies beyond the edge. */
static inline bool move_on(struct cutter *cutter, uint64_t ticks)
{
    if (!ticks)
        return true;
    if (passes_edge(cutter, cutter->time + ticks))
        return false;
    cutter->ahead = cutter->latest_event = cutter->time += ticks;
    cutter->has_sample = false;
    return true;
}

/* A worker is sampled and blocked in its closing barrier until the next team, but then says that it left long ago. */
static bool may_have_left(const struct cutter *cutter)
{
    const struct cut_frame *frames = cutter_frames(cutter);
    return cutter_depth(cutter) == 4 && frames[1].type == THREADS_TEAM_BEGIN && frames[1].fields[3] &&
           frames[3].type == JOURNAL_BIND_CALL;
}

static void put_slot(struct cutter *cutter, uint64_t slot)
{
    cutter_put_binding(cutter, slot < JOURNAL_SLOTS ? cutter->bound[slot] : 0);
}

/* The first sample after an event also stands for time before it. */
static bool take_sample(struct cutter *cutter, const struct journal_record *record)
{
    uint64_t ticks = (uint64_t)((double)(uint32_t)record->fields[2] * cutter->ticks_per_us);
    ticks *= cutter->has_sample && !may_have_left(cutter);
    if (passes_edge(cutter, cutter->ahead + ticks))
        return false;
    cutter->ahead += ticks;
    cutter->has_sample = true;
    if (cutter->is_keeping) {
        put_slot(cutter, record->fields[0]);
        cutter_put_record(cutter, record);
    }
    return true;
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return part < whole ? (uint64_t)((__uint128_t)amount * part / whole) : amount;
}

/* Blocking and polls last for so many ticks without moving the time on. Each stretch gets its part. */
static bool take_span(struct cutter *cutter, struct journal_record *record)
{
    struct mpi_polls polls = {0};
    bool is_blocked = record->type == JOURNAL_BLOCKED;
    if (!is_blocked && record->blob_size == sizeof polls)
        memcpy(&polls, record->blob, sizeof polls);
    uint64_t ticks = is_blocked ? record->fields[0] : polls.ticks_idle ? polls.ticks_idle : polls.ticks_inside;
    uint64_t end = cutter->ahead + (may_have_left(cutter) ? 0 : ticks);
    bool passes = passes_edge(cutter, end);
    uint64_t from = cutter->ahead > cutter->written ? cutter->ahead : cutter->written;
    uint64_t until = passes ? cutter->edge : end, part = until > from ? until - from : 0;
    if (cutter->is_keeping && (part || !passes)) {
        put_slot(cutter, is_blocked ? record->fields[1] - 1 : record->fields[0]);
        if (is_blocked) {
            record->fields[0] = part;
        } else {
            polls.visits = part_of(polls.visits, part, ticks);
            polls.ticks_inside = part_of(polls.ticks_inside, part, ticks);
            polls.ticks_idle = part_of(polls.ticks_idle, part, ticks);
            record->blob = (const unsigned char *)&polls;
            record->blob_size = sizeof polls;
        }
        cutter_put_record(cutter, record);
        record->blob = NULL;
    }
    if (!passes)
        cutter->ahead = end;
    return !passes;
}

static bool take_spill(struct cutter *cutter, uint64_t ticks)
{
    bool fits = move_on(cutter, ticks);
    uint64_t end = fits ? cutter->time : cutter->edge;
    if (cutter->is_keeping && end > cutter->written) {
        cutter_put(cutter, JOURNAL_SPILL, 1, (uint64_t[]){end - cutter->written});
        cutter->written = end;
    }
    return fits;
}

static void put_slots_of_rounds(struct cutter *cutter, const struct journal_record *record)
{
    struct mpi_rounds rounds = {0};
    if (record->blob_size == sizeof rounds)
        memcpy(&rounds, record->blob, sizeof rounds);
    for (uint32_t i = 0; i < rounds.depth && i < MPI_ROUND_DEPTH; i++)
        put_slot(cutter, rounds.slots[i]);
}

/* The records that only say how things stand, and are not passed on as they are. */
static bool take_state(struct cutter *cutter, const struct journal_record *record, const void *bytes, size_t size)
{
    const uint64_t *fields = record->fields;
    struct series_count *series;
    if (journal_is_binding(record->type))
        bind(cutter, record, bytes, size);
    else if (record->type == JOURNAL_STRETCH)
        forget_all(cutter, fields[0], fields[1]);
    else if (record->type == JOURNAL_REOPENED)
        cutter->latest_event = fields[0];
    else if (record->type != MPI_RECORD_SERIES)
        return record->type == JOURNAL_GAP;
    else if (!fields[0])
        cutter->lacks_series = true;
    else if ((series = series_at(&cutter->series, fields[0])))
        *series = series_read(record);
    return true;
}

static void take_timeless(struct cutter *cutter, const struct journal_record *record, const void *bytes, size_t size)
{
    unsigned type = record->type;
    const uint64_t *fields = record->fields;
    if (type == THREADS_TEAM_REPEAT || type == THREADS_TEAM_DONE) {
        expand_short_form(cutter, type, fields[0]);
        return;
    }
    if (type >= JOURNAL_FIRST_THREADS && type < JOURNAL_FIRST_SHMEM) {
        follow_threads(cutter, type, record->count, fields);
        return;
    }
    if (take_state(cutter, record, bytes, size))
        return;
    if (type >= JOURNAL_FIRST_MPI && type < JOURNAL_FIRST_THREADS)
        follow_mpi(cutter, record, bytes, size);
    if (cutter->is_keeping && type == MPI_RECORD_ROUNDS)
        put_slots_of_rounds(cutter, record);
    if (cutter->is_keeping)
        cutter_put_bytes(cutter, bytes, size);
    if (type == JOURNAL_REGION_END)
        end_region(cutter, fields[0]);
    else if (type == JOURNAL_PAUSE)
        cutter->is_paused = fields[0];
    else if (type == JOURNAL_RESUME)
        resume(cutter, fields[0]);
}

/* False if it lies beyond the edge. */
static bool take_general(struct cutter *cutter, struct journal_record *record, const void *bytes, size_t size)
{
    const uint64_t *fields = record->fields;
    switch (record->type) {
    case JOURNAL_SAMPLE:
        return take_sample(cutter, record);
    case JOURNAL_BLOCKED:
    case MPI_RECORD_POLLS:
        return take_span(cutter, record);
    case JOURNAL_SPILL:
        return take_spill(cutter, fields[0]);
    case JOURNAL_ADVANCE:
    case JOURNAL_RESUME:
        if (!move_on(cutter, record->type == JOURNAL_ADVANCE ? fields[0]
                             : fields[1] > cutter->time      ? fields[1] - cutter->time
                                                             : 0))
            return false;
        if (cutter->is_keeping)
            cutter_put_advance(cutter, cutter->time);
        if (record->type == JOURNAL_ADVANCE)
            return true;
        break;
    default:
        break;
    }
    take_timeless(cutter, record, bytes, size);
    return true;
}

bool cutter_feed(struct cutter *cutter, const unsigned char **next, const unsigned char *end)
{
    struct journal_step step;
    struct journal_record record = {0};
    const unsigned char *start = *next, *at = start;
    enum journal_shape shape = JOURNAL_INCOMPLETE;
    for (; !cutter->has_failed && (shape = journal_next(&at, end, &step, &record)); start = at) {
        if (shape == JOURNAL_GENERAL ? !take_general(cutter, &record, start, (size_t)(at - start))
                                     : !move_on(cutter, step.ticks))
            break;
        if (shape == JOURNAL_ENTER) {
            enter(cutter, step.slot);
        } else if (shape == JOURNAL_RETURN) {
            if (cutter->is_keeping)
                cutter_put_return(cutter, cutter->time);
            leave(cutter);
        }
    }
    *next = start;
    return shape && !cutter->has_failed;
}
