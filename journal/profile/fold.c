/* Folds records into a profile. It replays them on a stack of open frames, and adds the time between two records to
 * the node of the innermost frame. The rules are those of convert/frames.c for a trace, so that both count the same. */
#include "common/hash.h"
#include "common/polls.h"
#include "journal/mpi.h"
#include "journal/profile/profile.h"
#include "journal/threads.h"

enum {
    EVENT_BYTES = 11, /* in a trace */
    SITE_BYTES = 6,
};

static inline struct profile_frame *top_of(const struct profile *profile)
{
    return profile_frames(profile) + profile_depth(profile) - 1;
}

static struct profile_node *child(struct profile *profile, uint32_t parent, enum node_kind kind, uint64_t key)
{
    uint32_t number = profile_child(profile, parent, kind, key);
    return &profile_nodes(profile)[number];
}

static void __attribute__((noinline)) charge_slowly(struct profile *profile, uint64_t ticks, uint32_t next_stack)
{
    struct profile_state *state = profile_state(profile);
    uint32_t here = top_of(profile)->here;
    if (state->is_paused) {
        child(profile, here, NODE_PAUSE, 0)->sum += ticks;
        return;
    }
    if (ticks / (state->samples ? state->samples : 1) > JOURNAL_PERIODS_PER_SAMPLE * state->sample_period) {
        child(profile, here, NODE_SLEEP, next_stack)->sum += ticks - state->samples * state->sample_period;
        ticks = state->samples * state->sample_period;
    }
    if (next_stack)
        here = state->counted_in = profile_child(profile, here, NODE_GAP, next_stack);
    profile_nodes(profile)[here].sum += ticks;
}

static inline bool is_idle(const struct profile *profile)
{
    return profile_state(profile)->is_idle && profile_depth(profile) == 1;
}

/* A worker's closing barrier ends with its master's, while it stays blocked until the next team. */
static void __attribute__((noinline)) cut_blocking(struct profile *profile)
{
    struct profile_state *state = profile_state(profile);
    uint64_t *blocked = &profile_nodes(profile)[state->latest_blocked].sum;
    uint64_t excess = state->charged_until > state->time ? state->charged_until - state->time : 0;
    excess = excess < *blocked ? excess : *blocked;
    *blocked -= excess;
    state->charged_until -= excess;
    state->latest_blocked = 0;
}

/* Adds the time since the last call to the current node. `next_stack` is the binding of a new unwound stack, or 0. */
static inline void charge(struct profile *profile, uint32_t next_stack)
{
    struct profile_state *state = profile_state(profile);
    if (state->latest_blocked)
        cut_blocking(profile);
    uint64_t ticks = state->time > state->charged_until ? state->time - state->charged_until : 0;
    state->charged_until += ticks;
    state->counted_in = 0;
    if (is_idle(profile))
        return;
    if (next_stack || state->is_paused || ticks > state->sample_period)
        charge_slowly(profile, ticks, next_stack);
    else
        profile_nodes(profile)[top_of(profile)->here].sum += ticks;
    state->samples = 0;
}

static inline void update_extremes(struct profile_node *node, uint64_t ticks)
{
    node->least = ticks < node->least ? ticks : node->least;
    node->most = ticks > node->most ? ticks : node->most;
}

static inline void push(struct profile *profile, uint32_t node, uint32_t binding, uint32_t type)
{
    struct profile_frame *frame = profile_append(profile, PROFILE_FRAMES, sizeof *frame);
    if (frame)
        *frame = (struct profile_frame){node, node, binding, type, profile_state(profile)->charged_until};
}

static inline void pop(struct profile *profile)
{
    const struct profile_frame *top = top_of(profile);
    uint64_t ticks = profile_state(profile)->charged_until - top->enter_time;
    if (profile->visits) {
        ticks /= profile->visits;
        profile_state(profile)->events += 2 * (profile->visits - 1);
        profile->visits = 0;
    }
    if (top->binding)
        update_extremes(&profile_nodes(profile)[top->node], ticks);
    profile->parts[PROFILE_FRAMES].size -= sizeof *top;
}

static inline void open_binding(struct profile *profile, uint32_t binding, uint32_t type, uint64_t visits)
{
    struct profile_frame *top = top_of(profile);
    if (type == JOURNAL_BIND_FUNCTION)
        top->here = top->node;
    uint32_t node = profile_find(profile, top->here, NODE_VISITS, binding);
    if (!node)
        node = profile_place_visit(profile, top->here, binding, type);
    profile_nodes(profile)[node].count += visits;
    profile_state(profile)->events += 2;
    profile_state(profile)->trace_bytes += 2 * EVENT_BYTES + (type == JOURNAL_BIND_FUNCTION ? 0 : SITE_BYTES);
    push(profile, node, binding, type);
}

/* `origin` counts only for a worker. On the master, the time since the fork is left for the parallel region. */
static void begin_team(struct profile *profile, bool is_worker, uint64_t origin)
{
    struct profile_state *state = profile_state(profile);
    if (is_worker || state->is_paused || is_idle(profile))
        charge(profile, 0);
    push(profile, is_worker ? profile_child(profile, 0, NODE_TEAM, origin) : top_of(profile)->node, 0,
         THREADS_TEAM_BEGIN);
    if (!is_worker && profile_depth(profile) > 1)
        top_of(profile)->here = top_of(profile)[-1].here;
}

/* Whether the thread has begun a team, and has yet to enter its parallel region. */
static inline bool is_forking(const struct profile *profile)
{
    return top_of(profile)->type == THREADS_TEAM_BEGIN;
}

/* The short form with a call is that of a repeated team, and the one without that of a fork. */
static void __attribute__((noinline)) enter_short_form(struct profile *profile, uint32_t binding)
{
    if (!profile_nodes(profile)[binding].sum) {
        charge(profile, 0);
        return;
    }
    begin_team(profile, is_idle(profile), 0);
    open_binding(profile, binding, JOURNAL_BIND_CALL, 1);
}

static inline void enter(struct profile *profile, uint64_t slot, uint64_t visits)
{
    struct profile_state *state = profile_state(profile);
    uint32_t binding = state->slots[slot % JOURNAL_SLOTS];
    uint32_t type = binding ? (uint32_t)profile_nodes(profile)[binding].count : JOURNAL_BIND_FUNCTION;
    if (type == JOURNAL_BIND_SAMPLE) {
        child(profile, top_of(profile)->here, NODE_SAMPLE, binding)->count++;
        state->samples++;
    } else if (type == JOURNAL_BIND_STACK) {
        if (!is_forking(profile))
            charge(profile, binding);
        top_of(profile)->here = profile_child(profile, top_of(profile)->node, NODE_STACK, binding);
    } else if (type == JOURNAL_BIND_RECORD) {
        enter_short_form(profile, binding);
    } else {
        if (!is_forking(profile))
            charge(profile, 0);
        open_binding(profile, binding, type, visits);
    }
}

static void close_to(struct profile *profile, size_t depth)
{
    charge(profile, 0);
    while (profile_depth(profile) > depth)
        pop(profile);
}

void profile_note_unended(struct profile *profile, size_t depth)
{
    for (const struct profile_frame *frame = profile_frames(profile); depth < profile_depth(profile); depth++)
        if (frame[depth].type == JOURNAL_BIND_REGION)
            profile_nodes(profile)[frame[depth].binding].count |= PROFILE_UNENDED;
}

/* Closes frames that will not be opened again. */
static void abandon_to(struct profile *profile, size_t depth)
{
    profile_note_unended(profile, depth);
    close_to(profile, depth);
}

/* Closes one frame. Those above it are closed and opened again, as the same visits. */
static void remove_frame(struct profile *profile, size_t index)
{
    struct profile_frame above[JOURNAL_MOST_REOPENED];
    abandon_to(profile, index + 1 + JOURNAL_MOST_REOPENED);
    size_t count = profile_depth(profile) - index - 1;
    memcpy(above, profile_frames(profile) + index + 1, count * sizeof *above);
    close_to(profile, index);
    for (size_t i = 0; i < count; i++) {
        if (above[i].binding)
            open_binding(profile, above[i].binding, above[i].type, 0);
        else
            push(profile, above[i].node, 0, above[i].type);
    }
}

static inline bool awaits_return(const struct profile_frame *frame)
{
    return frame->type == JOURNAL_BIND_FUNCTION || frame->type == JOURNAL_BIND_CALL;
}

/* The index of the innermost frame of either type, or 0. */
static size_t innermost(const struct profile *profile, uint32_t type, uint32_t other_type)
{
    const struct profile_frame *frames = profile_frames(profile);
    size_t index = profile_depth(profile) - 1;
    while (index && frames[index].type != type && frames[index].type != other_type)
        index--;
    return index;
}

static inline void leave(struct profile *profile)
{
    if (awaits_return(top_of(profile))) {
        charge(profile, 0);
        pop(profile);
        return;
    }
    size_t index = innermost(profile, JOURNAL_BIND_FUNCTION, JOURNAL_BIND_CALL);
    if (index)
        remove_frame(profile, index);
}

static void resume(struct profile *profile, uint64_t open, uint64_t time)
{
    struct profile_state *state = profile_state(profile);
    state->time = time > state->time ? time : state->time;
    size_t awaited = 0;
    for (size_t index = 1; index < profile_depth(profile); index++)
        awaited += awaits_return(&profile_frames(profile)[index]);
    for (; awaited > open; awaited--)
        leave(profile);
}

static void end_region(struct profile *profile, uint64_t region)
{
    for (size_t index = profile_depth(profile); --index;) {
        const struct profile_frame *frame = &profile_frames(profile)[index];
        if (frame->type == JOURNAL_BIND_REGION && profile_nodes(profile)[frame->binding].sum == region) {
            remove_frame(profile, index);
            return;
        }
    }
}

static void bind(struct profile *profile, const struct journal_record *record, const unsigned char *bytes, size_t size)
{
    uint64_t meaning = hash_add(hash_bytes(record->blob, record->blob_size), record->type);
    for (unsigned i = 1; i < record->count; i++)
        meaning = hash_add(meaning, record->fields[i]);
    bool is_stack = record->type == JOURNAL_BIND_STACK || record->type == JOURNAL_BIND_SAMPLE;
    if (is_stack && profile_is_full(profile) && !profile_find(profile, 0, NODE_BINDING, meaning)) {
        meaning = record->type; /* all further stacks are one, without functions */
        size = 0;
    }
    uint32_t binding = profile_child(profile, 0, NODE_BINDING, meaning);
    struct profile_node *node = &profile_nodes(profile)[binding];
    size_t offset = profile->parts[PROFILE_POOL].size;
    void *copy = binding && !node->count ? profile_append(profile, PROFILE_POOL, size) : NULL;
    if (copy) {
        memcpy(copy, bytes, size);
        node->count = record->type;
        node->sum = record->fields[1];
        node->least = offset;
        node->most = offset + size;
    }
    profile_state(profile)->slots[record->fields[0] % JOURNAL_SLOTS] = binding;
}

/* A poll that succeeds is a visit that these have not counted. */
static void prolong_polling(struct profile *profile, const struct mpi_polls *polls)
{
    uint64_t visits = profile_nodes(profile)[top_of(profile)->node].count;
    struct profile_node *run = child(profile, top_of(profile)->node, NODE_POLLS, 0);
    bool goes_on = run->most && run->count + polls->visits == visits;
    run->least = (goes_on ? run->least : 0) + polls->ticks_idle;
    run->count = visits;
    run->most = polls->last_ticks;
}

/* The record does not move the time on, so the polls are taken out of the time that follows. */
static void fold_polls(struct profile *profile, const struct journal_record *record)
{
    struct mpi_polls polls = {0};
    if (record->blob_size == sizeof polls)
        memcpy(&polls, record->blob, sizeof polls);
    size_t depth = profile_depth(profile);
    if (polls.visits || polls.ticks_idle)
        enter(profile, record->fields[0], polls.visits);
    if (profile_depth(profile) == depth)
        return;
    uint64_t ticks = polls.ticks_idle ? polls.ticks_idle : polls.ticks_inside;
    struct profile_node *node = &profile_nodes(profile)[top_of(profile)->node];
    node->sum += ticks;
    if (polls.visits)
        update_extremes(node, ticks / polls.visits);
    if (!polls_only_wait(polls.ticks_idle, profile_state(profile)->sample_period / (SAMPLE_PERIOD_NS / 1000000)))
        profile_state(profile)->events += 2 * (polls.visits - 1);
    profile_state(profile)->charged_until += ticks;
    if (polls.ticks_idle && !profile->is_before_format_3)
        prolong_polling(profile, &polls);
    profile->parts[PROFILE_FRAMES].size -= sizeof(struct profile_frame);
}

/* Leaves the functions through which a loop polls, and enters them again with the visits of all its rounds. */
static void fold_rounds(struct profile *profile, const struct journal_record *record)
{
    struct mpi_rounds rounds = {0};
    if (record->blob_size == sizeof rounds)
        memcpy(&rounds, record->blob, sizeof rounds);
    for (uint32_t i = 0; rounds.visits && rounds.depth <= MPI_ROUND_DEPTH && i < 2 * rounds.depth; i++) {
        if (i) {
            profile_nodes(profile)[top_of(profile)->here].sum += rounds.ticks[i - 1];
            profile_state(profile)->charged_until += rounds.ticks[i - 1];
        }
        if (i < rounds.depth)
            leave(profile);
        else
            enter(profile, rounds.slots[i - rounds.depth], rounds.visits);
        profile_state(profile)->events += rounds.visits - 1;
    }
}

static void fold_spill(struct profile *profile, uint64_t ticks)
{
    struct profile_state *state = profile_state(profile);
    state->time += ticks;
    if (state->is_paused || is_idle(profile))
        return;
    struct profile_node *node = child(profile, top_of(profile)->here, NODE_FLUSH, 0);
    node->count++;
    node->sum += ticks;
    state->charged_until += ticks;
}

static uint32_t sampled_binding(const struct profile *profile, uint64_t slot)
{
    uint32_t binding = slot < JOURNAL_SLOTS ? profile_state(profile)->slots[slot] : 0;
    return profile_nodes(profile)[binding].count == JOURNAL_BIND_SAMPLE ? binding : 0;
}

static void fold_sample(struct profile *profile, const uint64_t *fields)
{
    enum { PERIOD_US = SAMPLE_PERIOD_NS / 1000 };
    uint64_t key = profile_sample_key(sampled_binding(profile, fields[0]), fields[1]);
    if (is_idle(profile))
        return;
    struct profile_node *node = child(profile, top_of(profile)->here, NODE_SAMPLE, key);
    node->count++;
    node->sum += fields[2];
    node->most += fields[3];
    profile_state(profile)->samples += fields[2] > PERIOD_US ? fields[2] / PERIOD_US : 1;
}

/* The record does not move the time on, so it is taken out of the time that follows. */
void profile_add_blocked(struct profile *profile, const struct journal_record *record)
{
    struct profile_state *state = profile_state(profile);
    if (state->is_paused || is_idle(profile))
        return;
    uint32_t here = top_of(profile)->here, binding = sampled_binding(profile, record->fields[1] - 1);
    state->latest_blocked = profile_child(profile, here, NODE_BLOCKED, binding);
    profile_nodes(profile)[state->latest_blocked].sum += record->fields[0];
    state->charged_until += record->fields[0];
}

static void set_paused(struct profile *profile, bool paused)
{
    charge(profile, 0);
    if (paused && !profile_state(profile)->is_paused && !is_idle(profile))
        child(profile, top_of(profile)->here, NODE_PAUSE, 0)->count++;
    profile_state(profile)->is_paused = paused;
}

/* Tasks hang under their parallel region, whatever they interrupt. */
static void begin_task(struct profile *profile)
{
    size_t team = innermost(profile, THREADS_TEAM_BEGIN, THREADS_TEAM_BEGIN);
    if (team && team + 1 < profile_depth(profile))
        push(profile, profile_frames(profile)[team + 1].node, 0, THREADS_TASK_BEGIN);
}

static void end_pthread(struct profile *profile)
{
    struct profile_state *state = profile_state(profile);
    abandon_to(profile, 1);
    top_of(profile)->here = top_of(profile)->node;
    state->is_idle = true;
}

static void end_team(struct profile *profile)
{
    size_t index = innermost(profile, THREADS_TEAM_BEGIN, THREADS_TEAM_BEGIN);
    if (index)
        abandon_to(profile, index);
}

static void note_join(struct profile *profile)
{
    child(profile, top_of(profile)->here, NODE_JOIN, 0)->most = profile_state(profile)->time;
}

static void fold_threads(struct profile *profile, const struct journal_record *record)
{
    size_t index;
    profile_state(profile)->trace_bytes += SITE_BYTES;
    switch (record->type) {
    case THREADS_FORK:
        charge(profile, 0);
        break;
    case THREADS_TEAM_BEGIN:
        begin_team(profile, record->fields[3], record->count > 4 ? record->fields[4] : 0);
        break;
    case THREADS_TASK_BEGIN:
        charge(profile, 0);
        begin_task(profile);
        break;
    case THREADS_TASK_END:
        index = innermost(profile, THREADS_TEAM_BEGIN, THREADS_TASK_BEGIN);
        if (profile_frames(profile)[index].type == THREADS_TASK_BEGIN)
            abandon_to(profile, index);
        break;
    case THREADS_TEAM_END:
        end_team(profile);
        break;
    case THREADS_TEAM_DONE:
        leave(profile);
        end_team(profile);
        if (!is_idle(profile))
            note_join(profile);
        break;
    case THREADS_JOIN:
        note_join(profile);
        break;
    case THREADS_BEGIN:
        charge(profile, 0);
        profile_state(profile)->is_idle = false;
        break;
    case THREADS_END:
        end_pthread(profile);
        break;
    default:
        break;
    }
}

static void fold_general(struct profile *profile, const struct journal_record *record)
{
    struct profile_state *state = profile_state(profile);
    if (record->type == JOURNAL_ADVANCE)
        state->time += record->fields[0];
    else if (record->type == JOURNAL_VISITS)
        profile->visits = record->fields[0];
    else if (record->type == JOURNAL_SPILL)
        fold_spill(profile, record->fields[0]);
    else if (record->type == JOURNAL_SAMPLE)
        fold_sample(profile, record->fields);
    else if (record->type == JOURNAL_BLOCKED)
        profile_add_blocked(profile, record);
    else if (record->type == JOURNAL_RESUME)
        resume(profile, record->fields[0], record->fields[1]);
    else if (record->type == JOURNAL_REGION_END)
        end_region(profile, record->fields[0]);
    else if (record->type == JOURNAL_PAUSE)
        set_paused(profile, record->fields[0]);
    else if (record->type == MPI_RECORD_POLLS)
        fold_polls(profile, record);
    else if (record->type == MPI_RECORD_ROUNDS)
        fold_rounds(profile, record);
    else if (record->type >= JOURNAL_FIRST_THREADS && record->type < JOURNAL_FIRST_SHMEM)
        fold_threads(profile, record);
    else if (record->type == EXTRAS_COUNTERS && !state->is_paused && !is_idle(profile))
        profile_count(profile, state->counted_in ? state->counted_in : top_of(profile)->here, record);
    else if (record->type >= JOURNAL_FIRST_MPI && record->type != EXTRAS_COUNTERS && !state->is_paused)
        profile_count(profile, top_of(profile)->here, record);
}

const unsigned char *profile_fold(struct profile *profile, const unsigned char *records, const unsigned char *end)
{
    struct journal_step step;
    struct journal_record record = {0};
    for (const unsigned char *start = records; !profile->has_failed; start = records) {
        enum journal_shape shape = journal_next(&records, end, &step, &record);
        if (shape == JOURNAL_INCOMPLETE)
            break;
        if (shape != JOURNAL_GENERAL)
            profile_state(profile)->time += step.ticks;
        if (shape == JOURNAL_ENTER)
            enter(profile, step.slot, profile->visits ? profile->visits : 1);
        else if (shape == JOURNAL_RETURN)
            leave(profile);
        else if (journal_is_binding(record.type))
            bind(profile, &record, start, (size_t)(records - start));
        else
            fold_general(profile, &record);
    }
    return records;
}

void profile_finish(struct profile *profile, uint64_t ticks)
{
    struct profile_state *state = profile_state(profile);
    state->time = ticks > state->time ? ticks : state->time;
    close_to(profile, 1);
    if (profile_nodes(profile)->count)
        update_extremes(profile_nodes(profile), state->charged_until - profile_frames(profile)->enter_time);
}
