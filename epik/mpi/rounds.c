#include "epik/mpi/rounds.h"

/* Whether the records are some returns and then as many enters. A team's are not: its end is a general record. */
static bool read_round(const unsigned char *next, const unsigned char *end, struct mpi_rounds *round)
{
    struct journal_step step;
    struct journal_record record;
    uint64_t ticks = 0;
    unsigned entered = 0;
    *round = (struct mpi_rounds){0};
    for (enum journal_shape shape; (shape = journal_next(&next, end, &step, &record));) {
        if (shape == JOURNAL_GENERAL) {
            if (record.type != JOURNAL_ADVANCE || !record.count)
                return false;
            ticks += record.fields[0];
            continue;
        }
        if (shape == JOURNAL_RETURN ? entered || round->depth == MPI_ROUND_DEPTH : entered == round->depth)
            return false;
        if (round->depth)
            round->ticks[round->depth + entered - 1] = ticks + step.ticks;
        ticks = 0;
        if (shape == JOURNAL_RETURN)
            round->depth++;
        else
            round->slots[entered++] = (uint16_t)step.slot;
    }
    return entered == round->depth;
}

bool round_retract(struct epk_thread *thread, const struct journal_mark *since, struct mpi_rounds *latest,
                   struct mpi_rounds *round)
{
    bool was_busy = epk_set_busy(thread, true);
    /* A summary takes no space for events, and counts its visits from them. */
    bool is_round = !epk_fold && bookkeeping_stamp(thread) == since->bookkeeping &&
                    read_round(since->cursor, thread->head.cursor, round);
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
