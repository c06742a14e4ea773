#include "epik/core/short_calls.h"

#include "epik/core/events.h"

enum {
    SHORT_NS = 5000,          /* of a call, and of the time before it. Waits that are longer keep their events. */
    LONGEST_RUN_NS = 1000000, /* by so much a call may be out of its place */
    QUICK_NS = 200,           /* a query that has been as quick, */
    MOST_UNTIMED = 31,        /* may go so many times without being timed */
    DISTRUST = 8 * (MOST_UNTIMED + 1), /* after a long one, all are timed for so many times as long */
    MOST_SHORT_TICKS = (1 << 14) - 1,
    FIRST_AMOUNT = 3,
    AMOUNTS = 2,
};

#define PADDED_AMOUNT UINT64_C(0x80808080808080) /* zero as LEB128 of eight bytes */

/* With a 0 after each seven bits. Added to LEB128, whose top bits are set, a carry passes through those. */
static inline uint64_t spread(uint64_t number)
{
    for (uint64_t above = ~UINT64_C(0x7f); number & above; above <<= 8)
        number += number & above;
    return number;
}

static inline void add_to_amount(unsigned char *at, uint64_t number)
{
    uint64_t amount;
    memcpy(&amount, at, sizeof amount);
    amount = ((amount + spread(number)) | PADDED_AMOUNT) & INT64_MAX;
    memcpy(at, &amount, sizeof amount);
}

static inline unsigned char *put_word(unsigned char *at, uint32_t word)
{
    memcpy(at, &word, sizeof word);
    return at + sizeof word;
}

static unsigned char *put_padded_record(unsigned char *at, unsigned type)
{
    return put_word(journal_put_fields(at, type, 1, &(uint64_t){0}, false) - 1, PADDED_WORD);
}

static void __attribute__((noinline))
write_tally(struct epk_thread *thread, struct tally *tally, uint64_t enters, const struct epk_details *details)
{
    unsigned char *start = thread->head.cursor, *at = start;
    at = put_padded_record(put_padded_record(at, JOURNAL_ADVANCE), JOURNAL_VISITS);
    at = put_word((uint32_t)enters ? put_word(at, (uint32_t)enters) : at, (uint32_t)(enters >> 32));
    at = put_padded_record(at, JOURNAL_ADVANCE);
    *tally = (struct tally){.key = tally->key, .records = start, .inside_at = (uint8_t)(at - sizeof(uint32_t) - start)};
    if (details->type) {
        *at++ = (unsigned char)(details->count << 2 | 3);
        *at++ = (unsigned char)details->type;
    }
    for (unsigned i = 0; i < details->count; i++) {
        tally->amounts_at = i == FIRST_AMOUNT ? (uint8_t)(at - start) : tally->amounts_at;
        at = i - FIRST_AMOUNT < AMOUNTS ? mempcpy(at, &(uint64_t){PADDED_AMOUNT}, sizeof(uint64_t))
                                        : journal_put_number(at, details->fields[i]);
    }
    epk_commit(thread, mempcpy(at, &(uint16_t){journal_return(0)}, sizeof(uint16_t)));
    if (!rank_page->process.stepped_down[JOURNAL_FOLDS_CALLS])
        rank_page->process.stepped_down[JOURNAL_FOLDS_CALLS] = thread->time;
}

EPK_INLINE void add_to_tally(struct tally *tally, uint64_t before, uint64_t inside, const struct epk_details *details)
{
    unsigned char *records = tally->records;
    size_t inside_at = tally->inside_at, amounts_at = tally->amounts_at;
    add_to_word(records + BEFORE_AT, (uint32_t)before);
    add_to_word(records + inside_at, (uint32_t)inside);
    add_to_word(records + VISITS_AT, 1);
    for (size_t i = 0; amounts_at && i < AMOUNTS; i++)
        if (details->fields[FIRST_AMOUNT + i])
            add_to_amount(records + amounts_at + i * sizeof(uint64_t), details->fields[FIRST_AMOUNT + i]);
}

/* Returns the ticks that the untimed queries before this one still lack, if they were like it. */
static inline uint64_t allow_untimed(struct short_calls *run, struct tally *tally, uint64_t enters, uint64_t inside)
{
    uint64_t untimed = tally->least ? MOST_UNTIMED - tally->untimed_left : 0, given = tally->least;
    uint16_t *least = &run->least_times[(enters >> 33) % LEAST_TIMES];
    if (!*least || inside < *least)
        *least = (uint16_t)(inside ? inside : 1);
    bool is_quick = *least < run->quick_ticks && run->last >= run->all_timed_until;
    tally->least = is_quick ? *least : 0;
    tally->untimed_left = is_quick ? MOST_UNTIMED : 0;
    return inside > given ? untimed * (inside - given) : 0;
}

/* Whether the open call belongs to the run. Then its enters are the only records since. */
static inline bool continues_run(const struct epk_thread *thread, const struct short_calls *run, uint64_t ticks)
{
    uint64_t longest = run->short_ticks;
    size_t enters = private_part((struct epk_thread *)thread)->enters_of_call;
    return follows_run(thread, run, enters * sizeof(uint32_t)) && thread->head.cursor < thread->end &&
           thread->time - run->last < longest && ticks - thread->time < longest && ticks < run->until;
}

/* False if the last records are returns, of a callback that made the run's calls. */
EPK_INLINE bool read_open_call(struct epk_thread *thread, const struct short_calls *run, uint64_t ticks,
                               struct short_call *call)
{
    uint64_t enters;
    memcpy(&enters, thread->head.cursor - sizeof enters, sizeof enters);
    enters &= private_part(thread)->enters_of_call == 2 ? 0xffff0000ffff : 0xffff00000000;
    *call = (struct short_call){enters, thread->time - run->last, ticks - thread->time};
    return enters >> 32 & 1;
}

/* NULL if the call is the first of its kind in the run. */
EPK_INLINE struct tally *find_tally(struct short_calls *run, uint64_t enters, const struct epk_details *details)
{
    uint64_t key = key_of_enters(run, enters);
    if (details->type)
        key += (details->fields[0] << 32 ^ details->fields[1]) * 0xbf58476d1ce4e5b9 +
               details->fields[2] * 0x94d049bb133111eb;
    struct tally *tally = tally_at(run, key);
    if (tally->key == key)
        return tally;
    *tally = (struct tally){.key = key};
    return NULL;
}

EPK_INLINE void count_in(struct epk_thread *thread, struct tally *tally, struct short_call call,
                         const struct epk_details *details)
{
    if (EPK_UNLIKELY(!tally->records))
        write_tally(thread, tally, call.enters, details);
    add_to_tally(tally, call.before, call.inside, details);
}

EPK_INLINE bool fold(struct epk_thread *thread, struct short_calls *run, struct short_call call,
                     const struct epk_details *details)
{
    struct tally *tally = find_tally(run, call.enters, details);
    if (!tally)
        return false;
    epk_commit(thread, run->cursor);
    uint64_t lacking = details->type ? 0 : allow_untimed(run, tally, call.enters, call.inside);
    lacking = lacking < call.before ? lacking : call.before;
    call.before -= lacking;
    count_in(thread, tally, call, details);
    if (lacking)
        add_to_word(tally->records + tally->inside_at, (uint32_t)lacking);
    return true;
}

/* Whether the call closes the run's open pair. */
static inline bool closes_pair(struct short_calls *run, const struct epk_details *details)
{
    struct opening *opening = &run->opening;
    if (!opening->until || opening->fields[0] != details->fields[0] || opening->fields[1] != details->fields[1])
        return false;
    run->until = opening->until;
    opening->until = 0;
    return true;
}

static bool fold_pair(struct epk_thread *thread, struct short_calls *run, struct short_call call)
{
    static const struct epk_details none;
    const struct opening *opening = &run->opening;
    if (opening->to != run->cursor)
        return false;
    struct tally *first = find_tally(run, opening->call.enters, &none), *second = find_tally(run, call.enters, &none);
    if (!first || !second || first == second)
        return false;
    epk_commit(thread, opening->from);
    count_in(thread, first, opening->call, &none);
    count_in(thread, second, call, &none);
    return true;
}

EPK_INLINE void end_unfolded(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details)
{
    epk_record_details(thread, ticks, details);
    epk_call_end_at(thread, ticks);
}

/* `call` is NULL if it does not continue the run. */
static void __attribute__((noinline))
end_in_run(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details, const struct short_call *call)
{
    struct thread *own = private_part(thread);
    uint64_t began = thread->time;
    end_unfolded(thread, ticks, details);
    if (!own->short_calls && !(own->short_calls = epk_allocate(sizeof *own->short_calls)))
        return;
    struct short_calls *run = own->short_calls;
    if (run->is_in_query && ticks - began >= run->short_ticks)
        run->all_timed_until = ticks + DISTRUST * (ticks - began);
    run->is_in_query = false;
    if (thread->spills != run->spills || thread->end != run->end)
        call = NULL;
    if (!call) {
        run->salt = hash_add(run->salt, 1);
        run->until = thread->time + epk_ticks_in(LONGEST_RUN_NS);
        run->quick_ticks = epk_ticks_in(QUICK_NS);
        run->short_ticks = epk_ticks_in(SHORT_NS) < MOST_SHORT_TICKS ? epk_ticks_in(SHORT_NS) : MOST_SHORT_TICKS;
        run->opening.until = 0;
    }
    if (details->pairing == EPK_OPENS) {
        run->opening = (struct opening){call ? *call : (struct short_call){0},
                                        run->cursor,
                                        call ? thread->head.cursor : NULL,
                                        {details->fields[0], details->fields[1]},
                                        run->until};
        run->until = began + run->short_ticks;
    }
    run->cursor = thread->head.cursor;
    run->end = thread->end;
    run->spills = thread->spills;
    run->last = thread->time;
}

void epk_end_short_call(struct epk_thread *thread, uint64_t ticks, const struct epk_details *details)
{
    if (!epk_is_over_budget()) {
        end_unfolded(thread, ticks, details);
        return;
    }
    struct short_calls *run = private_part(thread)->short_calls;
    struct short_call call;
    bool was_busy = epk_set_busy(thread, true);
    ticks = ticks > thread->time ? ticks : thread->time;
    bool continues = run && continues_run(thread, run, ticks) && read_open_call(thread, run, ticks, &call);
    if (EPK_UNLIKELY(details->pairing))
        continues = continues && (details->pairing == EPK_OPENS ? !run->opening.until : closes_pair(run, details));
    if (continues && (EPK_LIKELY(!details->pairing) ? fold(thread, run, call, details)
                                                    : details->pairing == EPK_CLOSES && fold_pair(thread, run, call))) {
        run->is_in_query = false;
        thread->time = run->last = ticks;
        thread->top--;
        run->cursor = thread->head.cursor;
    } else {
        end_in_run(thread, ticks, details, continues ? &call : NULL);
    }
    epk_set_busy(thread, was_busy);
}

void short_calls_release(struct thread *thread)
{
    epk_release(thread->short_calls, sizeof *thread->short_calls);
}
