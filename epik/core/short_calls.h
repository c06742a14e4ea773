/* short_calls.h - folds runs of short calls that need nothing of other ranks, once recording is over its budget.
 *
 * Every call is first recorded as usual, so one that hangs or turns out to be long loses nothing. A short one that is
 * like an earlier one of its run is then retracted, and added to a tally: the ordinary records of one call, with a
 * JOURNAL_VISITS, whose numbers are padded so that they can grow in place. So the journal is whole at every moment,
 * and its readers need know nothing more. Counts, amounts and times stay exact; only the order within a run is lost.
 * Any other record ends the run.
 *
 * A query cannot wait, so most of those that have a tally are only counted in it, with neither records nor a reading of
 * the clock. */
#ifndef EPIK_CORE_SHORT_CALLS_H
#define EPIK_CORE_SHORT_CALLS_H
#include "epik/core/core.h"
#include "epik/unwind/known_stacks.h"

enum {
    TALLY_BITS = 8,
    LEAST_TIMES = 256,
    /* Where the numbers of a tally's first two records lie. */
    BEFORE_AT = 2,
    VISITS_AT = BEFORE_AT + 4 + 2,
};

struct tally {
    uint64_t key;
    unsigned char *records;        /* NULL while the run has had only one such call */
    uint8_t inside_at, amounts_at; /* from there; the second is 0 without amounts */
    uint8_t untimed_left;          /* of a query */
    uint16_t least;                /* the ticks that each of those is given at once */
};

struct short_call {
    uint64_t enters;         /* without their ticks: its stack's or 0, and above that its own */
    uint64_t before, inside; /* ticks */
};

/* The first call of a pair. What is folded after an unfolded call may be moved ahead of it, so a run goes on past a
 * pair only if that is short, and lies within it. */
struct opening {
    struct short_call call;
    unsigned char *from, *to; /* its records; the second is NULL if they cannot be retracted */
    uint64_t fields[2];
    uint64_t until; /* the run's, which it has brought forward; 0 if no pair is open */
};

struct short_calls {
    unsigned char *cursor, *end; /* the journal's, after the run's latest call */
    uint64_t spills;
    uint64_t last, until; /* when its latest call ended, and it must end */
    uint64_t short_ticks, quick_ticks;
    uint64_t all_timed_until;
    bool is_in_query;
    struct opening opening;
    uint64_t salt;                         /* of this run's keys */
    struct tally tallies[1 << TALLY_BITS]; /* direct-mapped */
    uint16_t least_times[LEAST_TIMES];     /* by a query's slot, in all runs; 0 if there was none */
};

#define PADDED_WORD UINT32_C(0x808080) /* zero as LEB128 of four bytes */

/* For a number of up to 14 bits. A run is too short to fill the word. */
static inline void add_to_word(unsigned char *at, uint32_t number)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    word = (word + number + (number & ~0x7fU)) | PADDED_WORD;
    memcpy(at, &word, sizeof word);
}

/* Whether the journal has had just so many bytes since the run's latest call. */
static inline bool follows_run(const struct epk_thread *thread, const struct short_calls *run, size_t bytes)
{
    return (uintptr_t)thread->head.cursor == (uintptr_t)run->cursor + bytes && thread->end == run->end &&
           thread->spills == run->spills;
}

static inline uint64_t key_of_enters(const struct short_calls *run, uint64_t enters)
{
    return enters * SLOT_MULTIPLIER + run->salt;
}

static inline struct tally *tally_at(struct short_calls *run, uint64_t key)
{
    return &run->tallies[key >> (64 - TALLY_BITS)];
}

/* Counts a query in place of beginning it, if it may go untimed. `stack` is NO_SLOT where none is recorded. The least
 * time that was seen cannot put the thread's time ahead of the clock. */
EPK_INLINE bool short_calls_count(struct epk_thread *thread, unsigned stack, unsigned slot)
{
    struct short_calls *run = private_part(thread)->short_calls;
    if (!run)
        return false;
    run->is_in_query = true;
    if (!follows_run(thread, run, 0))
        return false;
    uint64_t key =
        key_of_enters(run, (uint64_t)journal_enter(0, slot) << 32 | (stack == NO_SLOT ? 0 : journal_enter(0, stack)));
    struct tally *tally = tally_at(run, key);
    if (tally->key != key || !tally->untimed_left)
        return false;
    run->is_in_query = false;
    tally->untimed_left--;
    add_to_word(tally->records + tally->inside_at, tally->least);
    add_to_word(tally->records + VISITS_AT, 1);
    thread->time += tally->least;
    run->last += tally->least;
    return true;
}

void short_calls_release(struct thread *thread);
#endif
