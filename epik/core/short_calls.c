/* Folds runs of short calls that need nothing of other ranks, once recording is over its budget.
 *
 * Every call is first recorded as usual, so one that hangs or turns out to be long loses nothing. A short one that is
 * like an earlier one of its run is then retracted, and added to a tally: the ordinary records of one call, with a
 * JOURNAL_VISITS, whose numbers are padded so that they can grow in place. So the journal is whole at every moment,
 * and its readers need know nothing more. Counts, amounts and times stay exact; only the order within a run is lost.
 * Any other record ends the run. */
#include "epik/core/events.h"
#include "epik/unwind/unwind.h"

enum {
    SHORT_NS = 5000,          /* of a call, and of the time before it. Waits that are longer keep their events. */
    LONGEST_RUN_NS = 1000000, /* by so much a call may be out of its place */
    TALLY_BITS = 8,
    MOST_VISITS = (1 << 28) - 1,
    FIRST_AMOUNT = 3,
    AMOUNTS = 2,
    /* Where the numbers of a tally's first two records lie. */
    BEFORE_AT = 2,
    VISITS_AT = BEFORE_AT + 4 + 2,
};

struct tally {
    uint64_t key;                              /* includes the run's number */
    unsigned char *records, *inside, *amounts; /* NULL while the run has had only one such call */
    uint64_t sums[AMOUNTS];
    uint32_t visits, ticks_before, ticks_inside;
};

struct short_calls {
    unsigned char *cursor, *end; /* the journal's, after the run's latest call */
    uint64_t spills;
    uint64_t first, last; /* when the run began, and its latest call ended */
    uint64_t number;
    struct tally tallies[1 << TALLY_BITS]; /* direct-mapped */
};

/* As LEB128 of four bytes. */
static inline uint32_t padded(uint32_t number)
{
    number = (number & 0x3fff) | (number & 0xfffc000) << 2;
    return (number & 0x007f007f) | (number & 0x3f803f80) << 1 | 0x808080;
}

static inline unsigned char *put_word(unsigned char *at, uint32_t word)
{
    return mempcpy(at, &word, sizeof word);
}

static inline unsigned char *put_amount(unsigned char *at, uint64_t amount)
{
    return put_word(put_word(at, padded((uint32_t)amount) | 1U << 31), padded((uint32_t)(amount >> 28)));
}

static unsigned char *put_padded_record(unsigned char *at, unsigned type)
{
    return put_word(journal_put_fields(at, type, 1, &(uint64_t){0}, false) - 1, padded(0));
}

/* `enters` are the call's, without their ticks; the first is 0 if it has no stack. */
static void __attribute__((noinline))
write_tally(struct epk_thread *thread, struct tally *tally, const uint32_t *enters, const struct epk_details *details)
{
    unsigned char *at = thread->head.cursor;
    *tally = (struct tally){.key = tally->key, .records = at};
    at = put_padded_record(put_padded_record(at, JOURNAL_ADVANCE), JOURNAL_VISITS);
    at = put_word(enters[0] ? put_word(at, enters[0]) : at, enters[1]);
    at = put_padded_record(at, JOURNAL_ADVANCE);
    tally->inside = at - sizeof(uint32_t);
    if (details->type) {
        *at++ = (unsigned char)(details->count << 2 | 3);
        *at++ = (unsigned char)details->type;
    }
    for (unsigned i = 0; i < details->count; i++) {
        tally->amounts = i == FIRST_AMOUNT ? at : tally->amounts;
        at = i - FIRST_AMOUNT < AMOUNTS ? put_amount(at, 0) : journal_put_number(at, details->fields[i]);
    }
    epk_commit(thread, mempcpy(at, &(uint16_t){journal_return(0)}, sizeof(uint16_t)));
}

static inline void add_to_tally(struct tally *tally, uint64_t before, uint64_t inside,
                                const struct epk_details *details)
{
    put_word(tally->records + BEFORE_AT, padded(tally->ticks_before += (uint32_t)before));
    put_word(tally->records + VISITS_AT, padded(++tally->visits));
    put_word(tally->inside, padded(tally->ticks_inside += (uint32_t)inside));
    for (size_t i = 0; tally->amounts && i < AMOUNTS; i++)
        if (details->fields[FIRST_AMOUNT + i])
            put_amount(tally->amounts + i * sizeof(uint64_t), tally->sums[i] += details->fields[FIRST_AMOUNT + i]);
}

/* Whether the journal has had no more than so many bytes since the run's latest call. */
static inline bool follows_run(const struct epk_thread *thread, const struct short_calls *run, size_t bytes)
{
    return (uintptr_t)thread->head.cursor == (uintptr_t)run->cursor + bytes && thread->end == run->end &&
           thread->spills == run->spills;
}

/* Whether the open call belongs to the run. Then its enters are the only records since. */
static inline bool continues_run(const struct epk_thread *thread, const struct short_calls *run, uint64_t ticks)
{
    uint64_t longest = epk_ticks_in(SHORT_NS);
    size_t enters = private_part((struct epk_thread *)thread)->enters_of_call;
    return follows_run(thread, run, enters * sizeof(uint32_t)) && thread->head.cursor < thread->end &&
           thread->time - run->last < longest && ticks - thread->time < longest &&
           ticks - run->first < epk_ticks_in(LONGEST_RUN_NS) && !thread->top->function && !epk_before_event;
}

/* False if the call is the first of its kind in the run. */
static inline bool fold(struct epk_thread *thread, struct short_calls *run, uint64_t ticks,
                        const struct epk_details *details)
{
    uint32_t enters[2] = {0};
    memcpy(&enters[1], thread->head.cursor - sizeof *enters, sizeof *enters);
    if (thread->head.cursor - run->cursor == sizeof enters)
        memcpy(&enters[0], run->cursor, sizeof *enters);
    enters[0] &= UINT16_MAX;
    enters[1] &= UINT16_MAX;
    uint64_t key = hash_add(run->number << 32, enters[0] << 16 | enters[1]);
    if (details->type)
        key = hash_add(key + details->fields[2], details->fields[0] << 32 ^ details->fields[1]);
    struct tally *tally = &run->tallies[key >> (64 - TALLY_BITS)];
    if (tally->key != key || tally->visits == MOST_VISITS) {
        tally->key = key;
        tally->records = NULL;
        tally->visits = 0;
        return false;
    }
    epk_commit(thread, run->cursor);
    if (EPK_UNLIKELY(!tally->records))
        write_tally(thread, tally, enters, details);
    add_to_tally(tally, thread->time - run->last, ticks - thread->time, details);
    thread->time = run->last = ticks;
    thread->top--;
    run->cursor = thread->head.cursor;
    return true;
}

static void end_unfolded(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details)
{
    if (details->is_at_end)
        epk_advance(thread, ticks);
    if (details->type)
        epk_record(thread, details->type, details->count, details->fields);
    epk_call_end_at(thread, ticks);
}

static void __attribute__((noinline))
end_in_run(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details, bool continues)
{
    struct thread *own = private_part(thread);
    end_unfolded(thread, ticks, details);
    if (!own->short_calls && !(own->short_calls = epk_allocate(sizeof *own->short_calls)))
        return;
    struct short_calls *run = own->short_calls;
    if (!continues || thread->spills != run->spills || thread->end != run->end) {
        run->number++;
        run->first = thread->time;
    }
    run->cursor = thread->head.cursor;
    run->end = thread->end;
    run->spills = thread->spills;
    run->last = thread->time;
}

static inline bool end_foldable(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details)
{
    struct short_calls *run = private_part(thread)->short_calls;
    bool was_busy = epk_set_busy(thread, true);
    ticks = ticks > thread->time ? ticks : thread->time;
    bool continues = run && continues_run(thread, run, ticks),
         is_folded = continues && fold(thread, run, ticks, details);
    if (!is_folded)
        end_in_run(thread, ticks, details, continues);
    epk_set_busy(thread, was_busy);
    return is_folded;
}

void epk_end_short_call(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details)
{
    if (!epk_is_over_budget())
        end_unfolded(thread, ticks, details);
    else if (end_foldable(thread, ticks, details) && EPK_UNLIKELY(!rank_page->process.folded_since))
        rank_page->process.folded_since = ticks;
}

void epk_count_call(struct epk_thread *thread, struct epk_region *region, const void *site)
{
    const struct short_calls *run = private_part(thread)->short_calls;
    /* After a sample the time must move on, or that would have no interval to stand for. */
    epk_call_begin_at(thread, region, site, run && follows_run(thread, run, 0) ? thread->time : epk_now());
    end_foldable(thread, thread->time, &(struct epk_details){0});
}

void short_calls_release(struct thread *thread)
{
    epk_release(thread->short_calls, sizeof *thread->short_calls);
}
