#include "epik/mpi/rounds.h"

#include "epik/adapter/slots.h"

enum { MOST_ENTERED = 16 };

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

bool round_retract(struct epk_thread *thread, const struct journal_mark *since, struct mpi_rounds *latest,
                   struct mpi_rounds *round, bool only_slept)
{
    bool was_busy = epk_set_busy(thread, true);
    bool is_round =
        bookkeeping_stamp(thread) == since->bookkeeping && read_round(thread, since->cursor, only_slept, round);
    bool is_repeated =
        is_round &&
        (!round->depth || (round->depth == latest->depth && !memcmp(round->slots, latest->slots, sizeof round->slots)));
    if (is_repeated) {
        epk_commit(thread, since->cursor);
        thread->time = since->time;
    } else {
        *latest = is_round ? *round : (struct mpi_rounds){0};
    }
    epk_set_busy(thread, was_busy);
    return is_repeated;
}
