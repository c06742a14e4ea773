/* Thinning: what a thread does with its full buffer, in place of a spill, once its process has used up EPK_TRACE_LIMIT.
 * It folds all records into totals, and keeps only stretches of them (journal/stretches/stored.h).
 *
 * A stretch begins with each period of the wall clock, and lasts until it has its quota of bytes. A period is a power
 * of two of nanoseconds, and doubles as the run goes on, which drops every other stretch. So what the busiest thread
 * of a run keeps is kept by all, with no communication. */
#include "common/experiment.h"
#include "common/settings.h"
#include "epik/core/core.h"
#include "journal/stretches/cutter.h"
#include "journal/stretches/stored.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    LEAST_PERIODS = 16,
    USEFUL_QUOTA = 1 << 16, /* a small limit is better spent on fewer stretches, each of which has whole steps */
    LEAST_QUOTA = 1 << 13,
    MOST_LATEST = 1 << 18, /* bytes of the full buffer that are kept, for the case that the run ends now */
    ROOM_FOR_START = 1 << 16,
    MOST_LISTED_SERIES = ROOM_FOR_START / 64,
    FIRST_PART_OFFSET = 4096,
};
_Static_assert(sizeof(struct journal_totals) <= FIRST_PART_OFFSET, "it is written at once");

struct thinning {
    struct profile profile;
    struct cutter cutter;
    struct journal_totals totals;
    struct saved_parts saved;
    struct profile_array checkpoint;
    struct journal_clock now;
    double ticks_per_ns;
    uint64_t period_ns, next_ns;             /* on the wall clock */
    uint64_t begins[JOURNAL_MOST_STRETCHES]; /* the same; 0 for one that is never dropped */
    struct journal_stretch *open;
    uint64_t quota, start_size; /* the second is of the open stretch */
    unsigned periods;
    int file;
};

static uint64_t limit;

static bool has_window(void)
{
    return journal_has_window(&rank_page->process);
}

void thinning_start(struct journal_process *process)
{
    limit = setting_size(SETTING_TRACE_LIMIT);
    process->trace_from_ns = process->is_summary ? 0 : setting_nanoseconds(SETTING_TRACE_FROM);
    process->trace_to_ns = process->is_summary ? 0 : setting_nanoseconds(SETTING_TRACE_TO);
}

bool thinning_is_due(const struct thread *thread, size_t more)
{
    return thread->thinning || has_window() || (limit && rank_page->state.space + more > limit);
}

static uint64_t ticks_at(const struct thinning *thinning, uint64_t realtime_ns)
{
    double since = (double)(int64_t)(realtime_ns - thinning->now.realtime_ns) * thinning->ticks_per_ns;
    return since > -(double)thinning->now.ticks ? thinning->now.ticks + (uint64_t)(int64_t)since : 0;
}

static uint64_t ticks_after_start(const struct thinning *thinning, uint64_t ns)
{
    return rank_page->process.first_clock.ticks + (uint64_t)((double)ns * thinning->ticks_per_ns);
}

/* The time at which the next stretch begins. The first, with the start of MPI, ends only by its quota. */
static uint64_t next_begin(const struct thinning *thinning)
{
    bool is_in_first = thinning->open && !thinning->begins[thinning->open - thinning->totals.stretches];
    return has_window() || is_in_first ? UINT64_MAX : ticks_at(thinning, thinning->next_ns);
}

/* A stretch's start does not count towards its quota, and its last event may pass that. */
static uint64_t place_size(const struct thinning *thinning)
{
    return thinning->quota + thinning->quota / 2 + ROOM_FOR_START;
}

/* In a window the threads share the limit as they need it. One that lags behind must not end it earlier for all, so
 * each stops only after a whole buffer. */
static void set_most_bytes(struct thinning *thinning)
{
    uint64_t most = thinning->start_size + thinning->quota, used = thinning->open->size;
    if (has_window())
        thinning->cutter.most_bytes = used && limit && rank_page->state.window_space >= limit ? 0 : SIZE_MAX;
    else
        thinning->cutter.most_bytes = most > used ? most - used : 0;
}

static void begin_stretch(struct thinning *thinning, uint64_t from, uint64_t realtime_ns)
{
    struct cutter *cutter = &thinning->cutter;
    size_t index = 0;
    while (index < JOURNAL_MOST_STRETCHES && thinning->totals.stretches[index].size)
        index++;
    if (index == JOURNAL_MOST_STRETCHES) /* the wall clock was set forward */
        return;
    thinning->open = &thinning->totals.stretches[index];
    *thinning->open = (struct journal_stretch){from, from, index * place_size(thinning), 0, 0};
    thinning->begins[index] = realtime_ns;
    cutter_begin(cutter, from);
    thinning->start_size = cutter->output.size;
    set_most_bytes(thinning);
}

static void drop_open_stretch(struct thinning *thinning)
{
    thinning->open->size = thinning->cutter.output.size = 0;
    thinning->open = NULL;
    thinning->cutter.is_keeping = false;
}

static bool write_stretch(struct thinning *thinning, uint64_t until)
{
    struct journal_stretch *open = thinning->open;
    struct profile_array *output = &thinning->cutter.output;
    if (!has_window() && open->size + output->size > place_size(thinning)) {
        drop_open_stretch(thinning);
        return true;
    }
    if ((has_window() && !space_take(thinning->file, output->size)) ||
        !system_write_at(thinning->file, output->items, output->size, open->offset + open->size))
        return false;
    rank_page->state.window_space += output->size;
    open->size += output->size;
    open->checksum = journal_stretch_checksum(open->checksum, output->items, output->size);
    open->until = until > open->until ? until : open->until;
    output->size = 0;
    set_most_bytes(thinning);
    return true;
}

static bool pass_edge(struct thinning *thinning)
{
    struct cutter *cutter = &thinning->cutter;
    uint64_t edge = cutter->edge;
    bool was_keeping = cutter->is_keeping;
    if (was_keeping && !write_stretch(thinning, edge))
        return false;
    cutter->is_keeping = false;
    thinning->open = NULL;
    if (has_window() && !was_keeping) {
        uint64_t to_ns = rank_page->process.trace_to_ns;
        begin_stretch(thinning, edge, 0);
        cutter->edge = to_ns ? ticks_after_start(thinning, to_ns) : UINT64_MAX;
        return true;
    }
    while (next_begin(thinning) < edge) /* the first stretch has passed them */
        thinning->next_ns += thinning->period_ns;
    if (next_begin(thinning) == edge) {
        begin_stretch(thinning, edge > cutter->time ? edge : cutter->time, thinning->next_ns);
        thinning->next_ns += thinning->period_ns;
    }
    cutter->edge = next_begin(thinning);
    return true;
}

/* Moves *next past the whole records. */
static bool take(struct thinning *thinning, const unsigned char **next, const unsigned char *end)
{
    profile_fold(&thinning->profile, *next, end);
    while (cutter_feed(&thinning->cutter, next, end))
        if (!pass_edge(thinning))
            return false;
    errno = ENOMEM;
    return !thinning->profile.has_failed && !thinning->cutter.has_failed &&
           (!thinning->open || write_stretch(thinning, thinning->cutter.time));
}

/* Lets so many periods cover the run up to now. */
static void lengthen_period(struct thinning *thinning)
{
    thinning->now = clock_read();
    const struct journal_clock *first = &rank_page->process.first_clock;
    uint64_t elapsed_ns = thinning->now.monotonic_ns - first->monotonic_ns;
    thinning->ticks_per_ns = (double)(thinning->now.ticks - first->ticks) / (double)elapsed_ns;
    while (elapsed_ns / thinning->period_ns >= thinning->periods)
        thinning->period_ns *= 2;
    double behind_ns = (double)(int64_t)(thinning->now.ticks - thinning->cutter.ahead) / thinning->ticks_per_ns;
    uint64_t reached_ns = thinning->now.realtime_ns - (uint64_t)(int64_t)behind_ns;
    for (size_t i = 0; i < JOURNAL_MOST_STRETCHES; i++) {
        struct journal_stretch *stretch = &thinning->totals.stretches[i];
        if (thinning->begins[i] % thinning->period_ns && stretch == thinning->open)
            drop_open_stretch(thinning);
        if (thinning->begins[i] % thinning->period_ns)
            stretch->size = 0;
        reached_ns = thinning->begins[i] > reached_ns ? thinning->begins[i] : reached_ns;
    }
    thinning->next_ns = (reached_ns / thinning->period_ns + 1) * thinning->period_ns;
    if (!has_window())
        thinning->cutter.edge = next_begin(thinning);
}

/* Half of the limit is shared out evenly, and half by what the threads have needed so far. */
static void set_quota(struct thinning *thinning, const struct thread *thread)
{
    thinning->periods = JOURNAL_MOST_PERIODS;
    while (thinning->periods > LEAST_PERIODS && limit / thinning->periods < USEFUL_QUOTA)
        thinning->periods /= 2;
    double needed = (double)(thread->public.head.spilled + thread->preallocated), all = (double)rank_page->state.space;
    double share = ((needed < all ? needed / all : 1) + 1.0 / rank_page->process.threads) / 2;
    thinning->quota = (uint64_t)((double)limit * share / (thinning->periods + 2));
    thinning->quota = thinning->quota > LEAST_QUOTA ? thinning->quota : LEAST_QUOTA;
}

static bool take_body(struct thinning *thinning, int journal, uint64_t size)
{
    unsigned char *piece = epk_allocate(JOURNAL_BUFFER_SIZE);
    bool ok = piece;
    for (uint64_t done = 0; ok && done < size;) {
        size_t length = size - done < JOURNAL_BUFFER_SIZE ? size - done : JOURNAL_BUFFER_SIZE;
        const unsigned char *next = piece;
        ok =
            system_read_at(journal, piece, length, JOURNAL_BODY_OFFSET + done) && take(thinning, &next, piece + length);
        if (ok && next == piece) { /* no record is that long */
            errno = EBADMSG;
            ok = false;
        }
        done += (uint64_t)(next - piece);
    }
    epk_release(piece, JOURNAL_BUFFER_SIZE);
    return ok;
}

static bool start(struct thinning *thinning, const struct thread *thread, int journal)
{
    uint64_t first_ticks = thread->public.head.first_ticks;
    set_quota(thinning, thread);
    thinning->period_ns = 1;
    thinning->cutter.ahead = first_ticks;
    lengthen_period(thinning);
    cutter_start(&thinning->cutter, first_ticks, thinning->ticks_per_ns * 1000);
    thinning->cutter.most_listed = MOST_LISTED_SERIES;
    errno = ENOMEM;
    if (!profile_start(&thinning->profile, first_ticks, epk_process()->nominal_khz, !thread->public.number) ||
        thinning->cutter.has_failed)
        return false;
    uint64_t from = ticks_after_start(thinning, rank_page->process.trace_from_ns);
    if (has_window())
        thinning->cutter.edge = from > first_ticks ? from : first_ticks;
    else
        begin_stretch(thinning, first_ticks, 0);
    if (!has_window())
        thinning->cutter.edge = next_begin(thinning);
    return take_body(thinning, journal, thread->public.head.spilled);
}

/* Bindings that have been replaced are left behind by starting anew from the checkpoint. */
static void make_checkpoint(struct thinning *thinning)
{
    struct cutter *cutter = &thinning->cutter;
    thinning->checkpoint.size = 0;
    cutter_checkpoint(cutter, &thinning->checkpoint);
    thinning->totals.latest_from = cutter->ahead;
    const unsigned char *next = thinning->checkpoint.items;
    if (cutter->pool.size > 2 * thinning->checkpoint.size && !cutter->is_keeping)
        cutter_feed(cutter, &next, next + thinning->checkpoint.size);
}

static int open_beside(const struct thread *thread, const char *suffix)
{
    char name[32];
    snprintf(name, sizeof name, "%u%s", thread->public.number, suffix);
    return experiment_open(name, O_WRONLY | O_CREAT);
}

static bool save(struct thinning *thinning, const struct thread *thread, const unsigned char *latest)
{
    struct journal_totals *totals = &thinning->totals;
    struct profile_array parts[TOTALS_PARTS];
    memcpy(parts, thinning->profile.parts, sizeof thinning->profile.parts);
    parts[TOTALS_CHECKPOINT] = thinning->checkpoint;
    parts[TOTALS_LATEST] = (struct profile_array){(void *)latest, (size_t)(thread->public.head.cursor - latest), 0};
    int file = open_beside(thread, EXPERIMENT_TOTALS_SUFFIX);
    if (file < 0)
        return false;
    bool ok = parts_save(&thinning->saved, file, FIRST_PART_OFFSET, parts, TOTALS_PARTS);
    totals->profile = profile_describe(&thinning->profile, thread->public.spills, thinning->saved.start);
    totals->checkpoint_size = thinning->checkpoint.size;
    totals->latest_size = parts[TOTALS_LATEST].size;
    totals->checksum = journal_totals_checksum(totals, thinning->checkpoint.items, latest);
    ok = ok && system_write_at(file, totals, sizeof *totals, 0);
    system_close(file);
    return ok;
}

static bool take_buffer(struct thinning *thinning, const struct thread *thread)
{
    const unsigned char *next = thread->public.head.buffer, *end = thread->public.head.cursor;
    size_t kept = has_window() || thinning->quota > MOST_LATEST ? MOST_LATEST : thinning->quota;
    if ((size_t)(end - next) > kept && !take(thinning, &next, end - kept))
        return false;
    make_checkpoint(thinning);
    const unsigned char *latest = next;
    return take(thinning, &next, end) && save(thinning, thread, latest);
}

bool thinning_take(struct thread *thread, int journal)
{
    bool is_first = !thread->thinning;
    errno = ENOMEM;
    if (is_first && !(thread->thinning = epk_allocate(sizeof *thread->thinning)))
        return false;
    struct thinning *thinning = thread->thinning;
    if ((thinning->file = open_beside(thread, EXPERIMENT_STRETCHES_SUFFIX)) < 0)
        return false;
    if (!is_first)
        lengthen_period(thinning);
    bool ok = (!is_first || start(thinning, thread, journal)) && take_buffer(thinning, thread);
    system_close(thinning->file);
    if (ok && is_first) {
        rank_page->process.is_thinned = true;
        __atomic_store_n(&thread->public.head.spilled, JOURNAL_THINNED, __ATOMIC_RELEASE);
        system_truncate(journal, JOURNAL_BODY_OFFSET);
    }
    return ok;
}

void thinning_release(struct thread *thread)
{
    if (!thread->thinning)
        return;
    profile_release(&thread->thinning->profile);
    cutter_release(&thread->thinning->cutter);
    profile_array_release(&thread->thinning->checkpoint);
    epk_release(thread->thinning, sizeof *thread->thinning);
}
