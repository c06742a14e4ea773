#include "epik/mpi/rounds.h"

#include "epik/adapter/slots.h"

enum { MOST_ENTERED = 16 };

static bool is_of_sample(unsigned type)
{
    return type == JOURNAL_BIND_SAMPLE || type == JOURNAL_SAMPLE || type == JOURNAL_BLOCKED;
}

/* Whether the records are some returns and then as many enters. A team's are not: its end is a general record. */
static bool read_round(const struct epk_thread *thread, const unsigned char *next, bool only_slept,
                       struct mpi_rounds *round)
{
    struct journal_step step;
    struct journal_record record;
    uint64_t ticks = 0;
    uint16_t slots[MOST_ENTERED];
    unsigned entered = 0;
    *round = (struct mpi_rounds){0};
    for (enum journal_shape shape; (shape = journal_next(&next, thread->head.cursor, &step, &record));) {
        if (shape == JOURNAL_GENERAL) {
            if (is_of_sample(record.type))
                continue;
            if (record.type != JOURNAL_ADVANCE || !record.count)
                return false;
            ticks += record.fields[0];
            continue;
        }
        if (shape == JOURNAL_RETURN && entered) {
            if (!only_slept || !slot_is_function(thread, slots[--entered]))
                return false;
            continue;
        }
        if (shape == JOURNAL_RETURN ? round->depth == MPI_ROUND_DEPTH : entered == MOST_ENTERED)
            return false;
        if (entered < round->depth)
            round->ticks[round->depth + entered - 1] = ticks + step.ticks;
        ticks = 0;
        if (shape == JOURNAL_RETURN)
            round->depth++;
        else
            slots[entered++] = (uint16_t)step.slot;
    }
    if (entered != round->depth)
        return false;
    memcpy(round->slots, slots, entered * sizeof *slots);
    return true;
}

/* Samples can be stepped over, unlike a spill or a scan by throttling. */
static bool can_retract(const struct epk_thread *thread, const struct journal_mark *since)
{
    return bookkeeping_stamp(thread) - thread->sample_bytes == since->bookkeeping - since->sample_bytes;
}

/* The bindings stay, as the thread's table of slots has them. */
static void retract(struct epk_thread *thread, const struct journal_mark *since, bool keeps_samples)
{
    struct journal_step step;
    struct journal_record record;
    const unsigned char *next = since->cursor, *start = next;
    const unsigned char *end = thread->sample_bytes == since->sample_bytes ? next : thread->head.cursor;
    epk_commit(thread, since->cursor);
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record)); start = next)
        if (shape == JOURNAL_GENERAL &&
            (keeps_samples ? is_of_sample(record.type) : record.type == JOURNAL_BIND_SAMPLE)) {
            memmove(thread->head.cursor, start, (size_t)(next - start));
            epk_commit(thread, thread->head.cursor + (next - start));
        }
    thread->sample_bytes = since->sample_bytes + (uint64_t)(thread->head.cursor - since->cursor);
    thread->time = since->time;
}

void round_retract_samples(struct epk_thread *thread, const struct journal_mark *since)
{
    bool was_busy = epk_set_busy(thread, true);
    if (can_retract(thread, since) && epk_position(thread) == since->position)
        retract(thread, since, false);
    epk_set_busy(thread, was_busy);
}

bool round_retract(struct epk_thread *thread, const struct journal_mark *since, struct mpi_rounds *latest,
                   struct mpi_rounds *round, struct round_gap gap)
{
    bool was_busy = epk_set_busy(thread, true);
    bool is_round = can_retract(thread, since) && read_round(thread, since->cursor, gap.only_slept, round);
    bool needs_events =
        !gap.is_idle && thread->sample_bytes != since->sample_bytes; /* a sample's stack builds on them */
    bool is_repeated = is_round && (!round->depth || (!needs_events && round->depth == latest->depth &&
                                                      !memcmp(round->slots, latest->slots, sizeof round->slots)));
    if (is_repeated)
        retract(thread, since, !gap.is_idle);
    else
        *latest = is_round ? *round : (struct mpi_rounds){0};
    epk_set_busy(thread, was_busy);
    return is_repeated;
}
