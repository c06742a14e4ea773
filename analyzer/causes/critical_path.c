/* The critical path: backwards from the end, along each location until it waited, then on along the cause.
 *
 * Hopping between ranks at every wait would cost an exchange each time. So the waits are first dealt out
 * by time, a slice of the run to each rank, and the walk changes rank once per slice. */
#include "analyzer/causes/profile.h"
#include "common/search.h"

/* Where the walk stands: on a location at `cut`, with the wait before that, which rank `slice` knows. */
struct position {
    uint32_t location, cut;
    uint32_t wait; /* or PEARL_NONE */
    int slice;
};

/* The waits of one location within one slice, each as the position that it leads to. */
struct run {
    uint32_t first_wait;
    ARRAY(struct position) onward;
};

struct walk {
    struct analysis *analysis;
    struct map run_numbers;
    ARRAY(struct run) runs;
    struct ana_vector work;
    struct position next; /* if this rank must go on from there */
    uint32_t question_box, hop_box, step_box, stretch_box;
    uint64_t *avoided; /* a bit per process */
    uint32_t *guesses; /* per location: the answer to its last question */
};

struct question {
    struct pearl_event_id cause;
    uint32_t cause_cut;
    struct position from; /* of the wait; its location is PEARL_NONE for the start of the walk */
};

struct hop {
    struct position from, to;
};

static int slice_of(const struct analysis *analysis, const struct ana_location *location, uint32_t wait)
{
    uint64_t time = pearl_time(&location->trace->timeline, location->waits.items[wait].event);
    int ranks = analysis->trace->world->size;
    return (int)min_u64((uint64_t)((double)time / (double)(analysis->trace->length + 1) * ranks), (uint64_t)ranks - 1);
}

/* Questions mostly come in order, so the search spreads from where the last one ended. */
static uint32_t waits_before(struct walk *walk, const struct ana_location *location, uint32_t event)
{
    uint32_t *guess = &walk->guesses[location - walk->analysis->locations];
    const struct ana_wait *waits = location->waits.items;
    size_t low = *guess;
    size_t high = *guess;
    for (size_t step = 1; low && waits[low - 1].event >= event; step *= 2)
        low = excess_u64(low, step);
    for (size_t step = 1; high < location->waits.count && waits[high].event < event; step *= 2)
        high = min_u64(location->waits.count, high + step);
    return *guess = ana_waits_before_among(location, event, low, high);
}

static void on_question(void *context, const void *payload)
{
    struct walk *walk = context;
    const struct question *question = payload;
    const struct ana_location *location = ana_location(walk->analysis, question->cause.location);
    struct position to = {location->number, question->cause_cut,
                          waits_before(walk, location, question->cause.event) - 1, 0};
    if (to.wait != PEARL_NONE)
        to.slice = location->waits.items[to.wait].slice;
    if (question->from.location == PEARL_NONE)
        walk->next = to;
    else
        EXCHANGE_MESSAGE_ON(&walk->analysis->exchange, question->from.slice, walk->hop_box, question->from.location,
                            struct hop) = (struct hop){question->from, to};
}

/* A location's first wait in a slice comes first, and says how many follow. */
static void on_hop(void *context, const void *payload)
{
    struct walk *walk = context;
    const struct hop *hop = payload;
    const uint64_t *number = map_find(&walk->run_numbers, hop->from.location);
    if (number) {
        struct run *run = &walk->runs.items[*number];
        run->onward.items[hop->from.wait - run->first_wait] = hop->to;
        return;
    }
    struct run run = {.first_wait = hop->from.wait};
    array_reserve(&run.onward, hop->to.wait - hop->from.wait);
    run.onward.count = hop->to.wait - hop->from.wait;
    for (size_t i = 0; i < run.onward.count; i++)
        run.onward.items[i].location = PEARL_NONE;
    *map_at(&walk->run_numbers, hop->from.location) = walk->runs.count;
    array_push(&walk->runs, run);
}

static void on_step(void *context, const void *payload)
{
    ((struct walk *)context)->next = *(const struct position *)payload;
}

static void on_stretch(void *context, const void *payload)
{
    struct walk *walk = context;
    const struct position *end = payload;
    struct ana_location *location = ana_location(walk->analysis, end->location);
    struct ana_interval interval = {.end_event = end->cut};
    if (end->wait != PEARL_NONE)
        interval = (struct ana_interval){location->waits.items[end->wait].cut, end->cut, end->wait, end->wait + 1};
    struct ana_blocks unused = {0}; /* the stretches do not overlap, so scanning them is linear */
    ana_work_in(location, &unused, interval, &walk->work);
    double *values = ana_column(location, METRIC_critical_path);
    for (size_t i = 0; i < walk->work.count; i++)
        values[walk->work.paths[i]] += (double)walk->work.ticks[walk->work.paths[i]];
}

static void announce_runs(struct walk *walk, struct ana_location *location)
{
    for (uint32_t first = 0, end = 0; first < location->waits.count; first = end) {
        int slice = slice_of(walk->analysis, location, first);
        end = FIRST_WHERE(i, end, location->waits.count, slice_of(walk->analysis, location, i) > slice);
        for (uint32_t wait = first; wait < end; wait++)
            location->waits.items[wait].slice = slice;
        EXCHANGE_MESSAGE(&walk->analysis->exchange, slice, walk->hop_box, struct hop) =
            (struct hop){{.location = location->number, .wait = first}, {.wait = end}};
    }
}

/* No verdict counts a process that lacks events, so a path through it would hide part of the others' work. */
static uint64_t *find_avoided(const struct pearl_trace *trace)
{
    size_t count = trace->defs->processes.count, words = count / 64 + 1;
    uint64_t *bits = xcalloc(words + 1, sizeof *bits), *incomplete = &bits[words];
    ARRAY_EACH (process, &trace->processes) {
        bits[process->rank / 64] |= (uint64_t)process->is_incomplete << process->rank % 64;
        *incomplete += process->is_incomplete;
    }
    communicator_reduce_u64(trace->world, REDUCE_SUM, bits, words + 1);
    if (*incomplete == count)
        memset(bits, 0, words * sizeof *bits);
    return bits;
}

static bool may_visit(const struct walk *walk, uint32_t location)
{
    if (location == PEARL_NONE)
        return false;
    uint32_t process = walk->analysis->trace->defs->locations.items[location].process;
    return !(walk->avoided[process / 64] >> process % 64 & 1);
}

static void ask(struct walk *walk, struct question question)
{
    ANA_LETTER_TO(walk->analysis, question.cause.location, walk->question_box, struct question) = question;
}

static void ask_for_cause(void *walk, struct ana_location *location, uint32_t index)
{
    const struct ana_wait *wait = &location->waits.items[index];
    struct position from = {location->number, 0, index, wait->slice};
    if (may_visit(walk, wait->cause_location))
        ask(walk, (struct question){{wait->cause_location, wait->cause_event}, wait->cause_cut, from});
    else if (!(wait->flags & ANA_PATH_ENDS))
        ask(walk, (struct question){{location->number, wait->event}, wait->cut, from});
}

/* Without a complete MPI_Finalize, the path starts where the last master thread ends. */
static void ask_for_start(struct walk *walk)
{
    const struct analysis *analysis = walk->analysis;
    const struct pearl_trace *trace = analysis->trace;
    struct pearl_event_id start = analysis->path_start;
    uint64_t latest = may_visit(walk, start.location) ? UINT64_MAX : 0;
    ARRAY_EACH (process, &trace->processes) {
        const struct pearl_timeline *timeline = &pearl_location(trace, process->first_location)->timeline;
        uint32_t count = pearl_event_count(timeline);
        if (count && may_visit(walk, process->first_location) && pearl_time(timeline, count - 1) + 1 > latest) {
            latest = pearl_time(timeline, count - 1) + 1;
            start = (struct pearl_event_id){process->first_location, count - 1};
        }
    }
    uint64_t latest_of_all = latest;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &latest_of_all, 1);
    uint64_t first = latest == latest_of_all ? start.location : PEARL_NONE;
    communicator_reduce_u64(trace->world, REDUCE_MIN, &first, 1);
    if (latest && latest == latest_of_all && first == start.location)
        ask(walk, (struct question){start, start.event, {.location = PEARL_NONE}});
}

/* Each wait is passed at most once, so that skewed clocks cannot send the walk in circles. */
static void walk_on(struct walk *walk)
{
    struct analysis *analysis = walk->analysis;
    struct position at = walk->next;
    walk->next.location = PEARL_NONE;
    while (at.location != PEARL_NONE) {
        if (at.wait != PEARL_NONE && at.slice != analysis->trace->world->rank) {
            EXCHANGE_MESSAGE(&analysis->exchange, at.slice, walk->step_box, struct position) = at;
            return;
        }
        ANA_LETTER_TO(analysis, at.location, walk->stretch_box, struct position) = at;
        if (at.wait == PEARL_NONE)
            return;
        struct run *run = &walk->runs.items[*map_find(&walk->run_numbers, at.location)];
        struct position *onward = &run->onward.items[at.wait - run->first_wait];
        at = *onward;
        onward->location = PEARL_NONE;
        exchange_progress(&analysis->exchange);
    }
}

void ana_follow_critical_path(struct analysis *analysis)
{
    struct exchange *exchange = &analysis->exchange;
    struct walk walk = {.analysis = analysis,
                        .next.location = PEARL_NONE,
                        .avoided = find_avoided(analysis->trace),
                        .guesses = xcalloc(analysis->trace->locations.count, sizeof *walk.guesses)};
    ana_vector_open(&walk.work, analysis->trace->tree.paths.count);
    walk.question_box = exchange_add_handler(exchange, on_question, &walk);
    walk.hop_box = exchange_add_handler(exchange, on_hop, &walk);
    walk.step_box = exchange_add_handler(exchange, on_step, &walk);
    walk.stretch_box = exchange_add_handler(exchange, on_stretch, &walk);
    ANA_EACH_LOCATION(location, analysis)
    announce_runs(&walk, location);
    exchange_finish(exchange);
    ask_for_start(&walk);
    ana_visit_waits(analysis, ANA_FORWARDS, ask_for_cause, &walk);
    for (uint64_t walking = 1; walking;) {
        exchange_finish(exchange);
        walking = walk.next.location != PEARL_NONE;
        communicator_reduce_u64(analysis->trace->world, REDUCE_MAX, &walking, 1);
        walk_on(&walk);
    }
    ARRAY_EACH (run, &walk.runs)
        array_free(&run->onward);
    array_free(&walk.runs);
    map_free(&walk.run_numbers);
    ana_vector_close(&walk.work);
    free(walk.avoided);
    free(walk.guesses);
}
