/* Runs the programs as data flow: each goes on until it needs a shift that has not been published, and is woken when
 * that comes. */
#include "pearl/replay/program.h"

#include <math.h>

enum { NEAR_SLOTS = 4 };

/* A program that is being run. */
struct strand {
    replay_word_array words;
    size_t next;
    uint64_t ready;        /* the recorded time of the gate that it is at */
    uint32_t shift;        /* in the pool */
    uint32_t next_waiting; /* for the same source, or in the list of free strands */
    bool is_blocked;
    /* A location mostly has few publications at a time. Those are found here, beside its neighbours'. */
    uint32_t in_map;
    struct near_slot {
        uint32_t event, number; /* 1 + that of the publication; 0 if the slot is free */
    } near[NEAR_SLOTS];
};

/* A source's shift, from when it is first needed or published until its last use. */
struct publication {
    int32_t uses;
    uint32_t first_waiting;
    bool has_come;
};

struct published_payload {
    uint64_t source;
    int32_t uses;
    double shift[];
};

struct replay_evaluator {
    const struct pearl_trace *trace;
    struct exchange *exchange;
    size_t width;
    uint32_t first_location, location_count; /* these have the first strands; hubs take the others in turn */
    ARRAY(struct strand) strands;
    uint32_t free_strand;
    index_array runnable;
    ARRAY(double) pool; /* shifts */
    index_array free_shifts;
    ARRAY(struct publication) publications; /* numbered like their shifts */
    struct map by_source;
    uint32_t publication_handler;
    byte_array moments;
    double ends[PEARL_MOST_SCENARIOS];
    double arriving[PEARL_MOST_SCENARIOS],
        arrived[PEARL_MOST_SCENARIOS]; /* the latest at the next gap, and at the last */
};

static double *shift_at(const struct replay_evaluator *evaluator, uint32_t index)
{
    return evaluator->pool.items + index * evaluator->width;
}

static uint32_t new_shift(struct replay_evaluator *evaluator)
{
    if (evaluator->free_shifts.count)
        return evaluator->free_shifts.items[--evaluator->free_shifts.count];
    array_extend(&evaluator->pool, evaluator->pool.count + evaluator->width);
    array_extend(&evaluator->publications, evaluator->publications.count + 1);
    return (uint32_t)evaluator->publications.count - 1;
}

/* NULL for a hub, or a location that another rank evaluates. */
static struct strand *publisher_of(const struct replay_evaluator *evaluator, uint64_t source)
{
    uint32_t index = (uint32_t)(source >> 32) - evaluator->first_location;
    return index < evaluator->location_count && !(source & PEARL_HUB) ? &evaluator->strands.items[index] : NULL;
}

static uint32_t new_publication(struct replay_evaluator *evaluator)
{
    uint32_t number = new_shift(evaluator);
    evaluator->publications.items[number] = (struct publication){.first_waiting = PEARL_NONE};
    return number;
}

static uint32_t publication_of(struct replay_evaluator *evaluator, uint64_t source)
{
    struct strand *publisher = publisher_of(evaluator, source);
    struct near_slot *vacant = NULL;
    for (size_t i = 0; publisher && i < NEAR_SLOTS; i++) {
        struct near_slot *slot = &publisher->near[i];
        if (slot->number && slot->event == (uint32_t)source)
            return slot->number - 1;
        vacant = slot->number ? vacant : slot;
    }
    const uint64_t *found = !publisher || publisher->in_map ? map_find(&evaluator->by_source, source) : NULL;
    if (found)
        return (uint32_t)*found;
    uint32_t number = new_publication(evaluator);
    if (vacant) {
        *vacant = (struct near_slot){(uint32_t)source, number + 1};
        return number;
    }
    *map_at(&evaluator->by_source, source) = number;
    if (publisher)
        publisher->in_map++;
    return number;
}

static void withdraw(struct replay_evaluator *evaluator, uint64_t source, uint32_t number)
{
    struct strand *publisher = publisher_of(evaluator, source);
    array_push(&evaluator->free_shifts, number);
    for (size_t i = 0; publisher && i < NEAR_SLOTS; i++)
        if (publisher->near[i].number == number + 1) {
            publisher->near[i].number = 0;
            return;
        }
    map_remove(&evaluator->by_source, source, NULL);
    if (publisher)
        publisher->in_map--;
}

static void hold(struct replay_evaluator *evaluator, uint64_t source)
{
    uint32_t number = publication_of(evaluator, source);
    evaluator->publications.items[number].uses++;
}

static void wake(struct replay_evaluator *evaluator, struct publication *publication)
{
    for (uint32_t i = publication->first_waiting; i != PEARL_NONE; i = evaluator->strands.items[i].next_waiting) {
        evaluator->strands.items[i].is_blocked = false;
        array_push(&evaluator->runnable, i);
    }
    publication->first_waiting = PEARL_NONE;
}

static void receive(struct replay_evaluator *evaluator, uint32_t number, int32_t uses, const double *shift)
{
    struct publication *publication = &evaluator->publications.items[number];
    memcpy(shift_at(evaluator, number), shift, evaluator->width * sizeof *shift);
    publication->uses += uses;
    publication->has_come = true;
    wake(evaluator, publication);
}

static void publish(struct replay_evaluator *evaluator, const struct strand *strand, const union replay_word *word)
{
    int rank = word->instruction.rank;
    if (rank == evaluator->trace->world->rank) {
        uint32_t number = publication_of(evaluator, word[1].value);
        receive(evaluator, number, word->instruction.count, shift_at(evaluator, strand->shift));
        return;
    }
    size_t size = evaluator->width * sizeof(double);
    struct published_payload *payload =
        exchange_reserve(evaluator->exchange, rank, evaluator->publication_handler, sizeof *payload + size);
    *payload = (struct published_payload){word[1].value, word->instruction.count};
    memcpy(payload->shift, shift_at(evaluator, strand->shift), size);
}

/* For each set of four scenarios, what takes a need out of those that lack it. */
#define LACKING(set, bit) ((set) >> (bit)&1 ? 0 : -INFINITY)
#define LACKING_1(set)                                                     \
    {                                                                      \
        LACKING(set, 0), LACKING(set, 1), LACKING(set, 2), LACKING(set, 3) \
    }
#define LACKING_4(set) LACKING_1(set), LACKING_1((set) + 1), LACKING_1((set) + 2), LACKING_1((set) + 3)
static const double lacking[16][4] = {LACKING_4(0), LACKING_4(4), LACKING_4(8), LACKING_4(12)};

/* These three take four scenarios at a time, which compilers turn into vector instructions without a remainder. */
static void meet(double *restrict shift, const double *restrict source, double offset, uint64_t scenarios, size_t width)
{
    for (size_t first = 0; first < width; first += 4, scenarios >>= 4)
#pragma omp simd
        for (size_t i = 0; i < 4; i++) {
            double met = source[first + i] + offset + lacking[scenarios & 15][i];
            shift[first + i] = shift[first + i] > met ? shift[first + i] : met;
        }
}

static void add_floats(double *restrict shift, const float *restrict ticks, size_t width)
{
    for (size_t first = 0; first < width; first += 4)
#pragma omp simd
        for (size_t i = 0; i < 4; i++)
            shift[first + i] += ticks[first + i];
}

static void add_to_all(double *shift, double ticks, size_t width)
{
    for (size_t first = 0; first < width; first += 4)
#pragma omp simd
        for (size_t i = 0; i < 4; i++)
            shift[first + i] += ticks;
}

/* False if the strand must wait. */
static bool use(struct replay_evaluator *evaluator, uint32_t index, const union replay_word *word)
{
    struct strand *strand = &evaluator->strands.items[index];
    uint32_t number = publication_of(evaluator, word[1].value);
    struct publication *publication = &evaluator->publications.items[number];
    if (!publication->has_come) {
        strand->next_waiting = publication->first_waiting;
        publication->first_waiting = index;
        strand->is_blocked = true;
        return false;
    }
    double *shift = shift_at(evaluator, strand->shift);
    if (word->instruction.operation == REPLAY_ADOPT)
        memcpy(shift, shift_at(evaluator, number), evaluator->width * sizeof *shift);
    else
        meet(shift, shift_at(evaluator, number), (double)(int64_t)(word[2].value - strand->ready), word[3].value,
             evaluator->width);
    if (!(publication->uses += word->instruction.count))
        withdraw(evaluator, word[1].value, number);
    return true;
}

static void report_moment(struct replay_evaluator *evaluator, const union replay_word *word, const double *shift)
{
    struct pearl_moment moment = {word[1].value, (uint32_t)(word[2].value >> 32), (uint32_t)word[2].value,
                                  word->instruction.count};
    array_append(&evaluator->moments, &moment, sizeof moment);
    array_append(&evaluator->moments, shift, evaluator->width * sizeof *shift);
}

/* Returns how many words it has done. */
static size_t run_words(struct replay_evaluator *evaluator, uint32_t index, const union replay_word *words,
                        size_t count)
{
    struct strand *strand = &evaluator->strands.items[index];
    size_t width = evaluator->width;
    const union replay_word *word = words;
    while (word < words + count) {
        double *shift = shift_at(evaluator, strand->shift);
        switch (word->instruction.operation) {
        case REPLAY_ADD:
            add_floats(shift, word[1].pair, width);
            word += 1 + width / 2;
            break;
        case REPLAY_GATE:
            strand->ready = word[1].value;
            if (word[2].value)
                add_to_all(shift, -(double)word[2].value, width);
            word += 3;
            break;
        case REPLAY_PUBLISH:
            publish(evaluator, strand, word);
            word += 2;
            break;
        case REPLAY_HOLD:
            hold(evaluator, word[1].value);
            word += 2;
            break;
        case REPLAY_VANISH:
            add_to_all(shift, -INFINITY, width);
            word += 1;
            break;
        case REPLAY_END:
            meet(evaluator->ends, shift, (double)word[1].value, UINT64_MAX, width);
            word += 2;
            break;
        case REPLAY_ARRIVE:
            meet(evaluator->arriving, shift, (double)word[1].value, UINT64_MAX, width);
            word += 2;
            break;
        case REPLAY_CATCH_UP:
            meet(shift, evaluator->arrived, -(double)word[1].value, UINT64_MAX, width);
            word += 2;
            break;
        case REPLAY_REPORT:
            report_moment(evaluator, word, shift);
            word += 3;
            break;
        default:
            if (!use(evaluator, index, word))
                return (size_t)(word - words);
            word += word->instruction.operation == REPLAY_NEED ? 4 : 2;
        }
    }
    return count;
}

static void retire(struct replay_evaluator *evaluator, uint32_t index)
{
    struct strand *strand = &evaluator->strands.items[index];
    strand->next = strand->words.count = 0;
    if (index >= evaluator->location_count) {
        strand->next_waiting = evaluator->free_strand;
        evaluator->free_strand = index;
    }
}

/* Neighbours are mostly woken in turn, and the programs of many do not fit the cache. */
static inline __attribute__((always_inline)) void prefetch(const struct replay_evaluator *evaluator,
                                                           const struct strand *strand)
{
    enum { LINES = 6, LINE = 64 };
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch(
            (const void *)((uintptr_t)strand->words.items + strand->next * sizeof *strand->words.items + line * LINE));
    for (size_t i = 0; i < evaluator->width; i += LINE / sizeof(double))
        __builtin_prefetch(shift_at(evaluator, strand->shift) + i);
}

static void run_woken(struct replay_evaluator *evaluator)
{
    while (evaluator->runnable.count) {
        uint32_t index = evaluator->runnable.items[--evaluator->runnable.count];
        if (index + 1 < evaluator->location_count)
            prefetch(evaluator, &evaluator->strands.items[index + 1]);
        struct strand *strand = &evaluator->strands.items[index];
        strand->next +=
            run_words(evaluator, index, strand->words.items + strand->next, strand->words.count - strand->next);
        if (!strand->is_blocked)
            retire(evaluator, index);
    }
}

static uint32_t new_strand(struct replay_evaluator *evaluator)
{
    uint32_t index = evaluator->free_strand;
    if (index != PEARL_NONE) {
        evaluator->free_strand = evaluator->strands.items[index].next_waiting;
        return index;
    }
    array_push(&evaluator->strands, (struct strand){.shift = new_shift(evaluator)});
    return (uint32_t)evaluator->strands.count - 1;
}

static void on_segment(void *context, const void *payload)
{
    struct replay_evaluator *evaluator = context;
    const struct replay_segment *segment = payload;
    const union replay_word *words = (const union replay_word *)(segment + 1);
    uint32_t index =
        segment->location == PEARL_NONE ? new_strand(evaluator) : segment->location - evaluator->first_location;
    struct strand *strand = &evaluator->strands.items[index];
    if (strand->is_blocked) {
        if (strand->next) {
            strand->words.count -= strand->next;
            memmove(strand->words.items, strand->words.items + strand->next, strand->words.count * sizeof *words);
            strand->next = 0;
        }
        array_append(&strand->words, words, segment->length);
        return;
    }
    /* It runs from the payload, in turns with those that it wakes, and only what is left is copied. */
    replay_word_array left = strand->words;
    strand->words = (replay_word_array){(union replay_word *)words, segment->length, segment->length};
    array_push(&evaluator->runnable, index);
    run_woken(evaluator);
    array_append(&left, words + strand->next, strand->words.count - strand->next);
    strand->words = left;
    strand->next = 0;
}

static void on_publication(void *context, const void *bytes)
{
    struct replay_evaluator *evaluator = context;
    const struct published_payload *payload = bytes;
    receive(evaluator, publication_of(evaluator, payload->source), payload->uses, payload->shift);
    run_woken(evaluator);
}

struct replay_evaluator *replay_evaluator_open(const struct pearl_trace *trace, struct exchange *exchange, size_t width,
                                               uint32_t block, uint32_t *segment_handler)
{
    uint64_t first = (trace->first_location + block - 1) / block * (uint64_t)block;
    uint64_t end = (trace->first_location + trace->locations.count + block - 1) / block * block;
    struct replay_evaluator *evaluator = xmalloc(sizeof *evaluator);
    *evaluator = (struct replay_evaluator){.trace = trace,
                                           .exchange = exchange,
                                           .width = width,
                                           .first_location = (uint32_t)first,
                                           .location_count =
                                               (uint32_t)excess_u64(min_u64(end, trace->defs->locations.count), first),
                                           .free_strand = PEARL_NONE};
    for (uint32_t i = 0; i < evaluator->location_count; i++)
        new_strand(evaluator);
    *segment_handler = exchange_add_handler(exchange, on_segment, evaluator);
    evaluator->publication_handler = exchange_add_handler(exchange, on_publication, evaluator);
    return evaluator;
}

void replay_evaluator_share_arrivals(struct replay_evaluator *evaluator)
{
    communicator_reduce_double(evaluator->trace->world, REDUCE_MAX, evaluator->arriving, evaluator->width);
    memcpy(evaluator->arrived, evaluator->arriving, sizeof evaluator->arrived);
    memset(evaluator->arriving, 0, sizeof evaluator->arriving);
}

/* Only wrongly matched records can make needs form a cycle. The earliest blocked gate then goes ahead without one. */
static bool break_cycle(struct replay_evaluator *evaluator)
{
    const struct communicator *world = evaluator->trace->world;
    struct strand *strands = evaluator->strands.items;
    uint64_t earliest = UINT64_MAX, chosen = UINT64_MAX;
    uint32_t own = PEARL_NONE;
    for (uint32_t i = 0; i < evaluator->location_count; i++)
        if (strands[i].is_blocked && strands[i].ready < earliest)
            earliest = strands[own = i].ready;
    communicator_reduce_u64(world, REDUCE_MIN, &earliest, 1);
    if (own != PEARL_NONE && strands[own].ready == earliest)
        chosen = evaluator->first_location + own;
    communicator_reduce_u64(world, REDUCE_MIN, &chosen, 1);
    if (own != PEARL_NONE && chosen == evaluator->first_location + own) {
        const union replay_word *word = &strands[own].words.items[strands[own].next];
        uint32_t number = publication_of(evaluator, word[1].value);
        /* As if the source had been on time. The others that wait for it try again. */
        if (word->instruction.operation == REPLAY_NEED && word[2].value == strands[own].ready)
            for (size_t i = 0; i < evaluator->width; i++)
                shift_at(evaluator, strands[own].shift)[i] = fmax(0, shift_at(evaluator, strands[own].shift)[i]);
        strands[own].next += word->instruction.operation == REPLAY_NEED ? 4 : 2;
        wake(evaluator, &evaluator->publications.items[number]);
        run_woken(evaluator);
    }
    return chosen != UINT64_MAX;
}

void replay_evaluator_finish(struct replay_evaluator *evaluator, double *ends)
{
    while (break_cycle(evaluator))
        exchange_finish(evaluator->exchange);
    communicator_reduce_double(evaluator->trace->world, REDUCE_MAX, evaluator->ends, evaluator->width);
    memcpy(ends, evaluator->ends, evaluator->width * sizeof *ends);
}

byte_array replay_evaluator_close(struct replay_evaluator *evaluator)
{
    byte_array moments = evaluator->moments;
    ARRAY_EACH (strand, &evaluator->strands)
        array_free(&strand->words);
    array_free(&evaluator->strands);
    array_free(&evaluator->runnable);
    array_free(&evaluator->pool);
    array_free(&evaluator->free_shifts);
    array_free(&evaluator->publications);
    map_free(&evaluator->by_source);
    free(evaluator);
    return moments;
}
