/* Brings findings to the locations they concern, and settles which of them are wait states. */
#include "analyzer/analysis.h"
#include "common/sort.h"
#include "pearl/edges/tiling.h"

struct wait_letter {
    struct ana_wait wait;
    uint32_t location;
};

struct point_letter {
    struct ana_point point;
    uint32_t location;
};

struct value_letter {
    struct ana_instance instance;
    uint32_t cut, column;
};

struct pair_letter {
    uint64_t ticks;
    uint32_t sender, receiver;
};

static bool is_polling(uint32_t pattern)
{
    return pattern == METRIC_mpi_polling || pattern == METRIC_mpi_rma_polling;
}

struct ana_wait ana_wait_between(const struct analysis *analysis, uint32_t pattern, uint64_t ticks,
                                 const struct pearl_endpoint *waiter, const struct pearl_endpoint *cause)
{
    /* Also a plain receive may have several: those that were freed while active complete in it. */
    bool competes = is_polling(pattern) || pattern == METRIC_mpi_latesender ||
                    pearl_kind_of(analysis->trace, waiter) == REGION_MPI_WAIT_MANY;
    return (struct ana_wait){.ticks = ticks,
                             .resume = min_u64(waiter->leave, cause->leave),
                             .exit = waiter->time,
                             .event = waiter->event,
                             .cut = waiter->enter_event,
                             .cause_location = cause->location,
                             .cause_event = cause->event,
                             .cause_cut = cause->enter_event,
                             .order = waiter->event,
                             .receive = PEARL_NONE,
                             .pattern = (uint16_t)pattern,
                             .flags = competes ? ANA_COMPETES : 0};
}

static bool compete(const struct ana_wait *a, const struct ana_wait *b)
{
    return a->flags & b->flags & ANA_COMPETES && a->cut == b->cut &&
           (is_polling(a->pattern)) == (is_polling(b->pattern));
}

/* A late receiver yields to any other wait in its call, even a shorter one, as Scalasca has it. */
static bool beats(const struct ana_wait *a, const struct ana_wait *b)
{
    if ((a->pattern == METRIC_mpi_latereceiver) != (b->pattern == METRIC_mpi_latereceiver))
        return b->pattern == METRIC_mpi_latereceiver;
    if (a->ticks != b->ticks)
        return a->ticks > b->ticks;
    return pearl_pair(a->order, a->cause_location) < pearl_pair(b->order, b->cause_location);
}

/* Polling comes before the call that it is charged to. */
static uint64_t wait_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_wait *wait = item;
    return is_polling(wait->pattern) ? pearl_pair(wait->cut, 0) : pearl_pair(wait->event, 1 + wait->pattern);
}

static void keep_if_ahead(struct ana_location *location, const struct ana_wait *wait)
{
    if (!location->waits.count || !compete(wait, array_last(&location->waits)))
        *array_add(&location->waits) = *wait;
    else if (beats(wait, array_last(&location->waits)))
        *array_last(&location->waits) = *wait;
}

static void sort_waits(struct ana_location *location)
{
    stable_sort_array(&location->waits, wait_key, NULL);
}

static void drop_losers(struct ana_location *location)
{
    sort_waits(location);
    size_t count = location->waits.count;
    location->waits.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ana_wait wait = location->waits.items[i];
        keep_if_ahead(location, &wait);
    }
}

static void add_wait(struct ana_location *location, const struct ana_wait *wait)
{
    if (pearl_path_at(&location->trace->timeline, wait->cut) == PEARL_NO_PATH)
        return;
    /* The messages of one call come in at different times. Most of their waits lose, and need no room. */
    if (location->waits.count == location->waits.capacity && wait->flags & ANA_COMPETES &&
        wait->flags & ANA_OF_MESSAGE) {
        drop_losers(location);
        array_reserve(&location->waits, location->waits.count * 3 / 2 + 16);
    }
    keep_if_ahead(location, wait);
}

static void on_wait(void *analysis, const void *bytes)
{
    const struct wait_letter *payload = bytes;
    add_wait(ana_location(analysis, payload->location), &payload->wait);
}

void ana_send_wait(struct analysis *analysis, uint32_t location, const struct ana_wait *wait)
{
    if (location - analysis->trace->first_location < analysis->trace->locations.count)
        add_wait(ana_location(analysis, location), wait);
    else
        ANA_LETTER_TO(analysis, location, analysis->wait_box, struct wait_letter) =
            (struct wait_letter){*wait, location};
}

static void on_point(void *context, const void *bytes)
{
    struct analysis *analysis = context;
    const struct point_letter *payload = bytes;
    struct ana_point *point = array_add(&ana_location(analysis, payload->location)->points);
    *point = payload->point;
    if (point->peer == PEARL_NONE)
        point->peer = (uint32_t)(analysis->trace->defs->groups.count + analysis->subsets.count - 1);
}

void ana_send_point(struct analysis *analysis, uint32_t location, const struct ana_point *point)
{
    /* One that refers to the last subset must stay in line with the subsets' letters. */
    EXCHANGE_MESSAGE_ON(&analysis->exchange, pearl_location_owner(analysis->trace, location), analysis->point_box,
                        point->peer == PEARL_NONE ? 0 : location, struct point_letter) =
        (struct point_letter){*point, location};
}

static void on_value(void *context, const void *bytes)
{
    struct analysis *analysis = context;
    const struct value_letter *payload = bytes;
    if (analysis->patterns->all[payload->column].is.name)
        ana_count(analysis, payload->column, payload->cut, payload->instance);
    else
        ana_add(ana_location(analysis, payload->instance.location), payload->column, payload->cut,
                (double)payload->instance.value);
}

void ana_send_value(struct analysis *analysis, const struct pearl_endpoint *call, uint32_t column, uint64_t value)
{
    if (value && pearl_kind_of(analysis->trace, call) != REGION_PAUSE)
        ANA_LETTER_TO(analysis, call->location, analysis->value_box, struct value_letter) = (struct value_letter){
            {value, call->enter, call->leave, call->location, PEARL_NONE}, call->enter_event, column};
}

void ana_open_wait_boxes(struct analysis *analysis)
{
    analysis->wait_box = exchange_add_handler(&analysis->exchange, on_wait, analysis);
    analysis->point_box = exchange_add_handler(&analysis->exchange, on_point, analysis);
    analysis->value_box = exchange_add_handler(&analysis->exchange, on_value, analysis);
}

/* Makes a wait of each polling region in the run before the successful call. */
static void spread_polling(struct ana_location *location, const struct map *runs)
{
    const struct pearl_process *process = location->trace->process;
    const struct pearl_timeline *timeline = &location->trace->timeline;
    struct ana_location before = *location;
    memset(&location->waits, 0, sizeof location->waits);
    ARRAY_EACH (wait, &before.waits) {
        if (!is_polling(wait->pattern)) {
            *array_add(&location->waits) = *wait;
            continue;
        }
        uint64_t call = *map_find(runs, pearl_pair(location->number, wait->cut));
        const struct pearl_call *poll = &process->calls.items[*map_find(&process->polling, call)];
        uint64_t until = pearl_time(timeline, poll->enter) + wait->ticks;
        for (; poll < process->calls.items + call; poll++) {
            if (process->first_location + poll->thread != location->number)
                continue;
            struct ana_wait part = *wait;
            part.ticks =
                excess_u64(min_u64(until, pearl_time(timeline, poll->leave)), pearl_time(timeline, poll->enter));
            part.exit = pearl_time(timeline, poll->leave);
            part.event = part.cut = poll->enter;
            part.flags &= ~ANA_COMPETES;
            if (part.ticks)
                *array_add(&location->waits) = part;
        }
    }
    array_free(&before.waits);
}

static void settle_process(struct analysis *analysis, const struct pearl_process *process)
{
    struct map runs = {0};
    for (size_t i = 0; i < process->polling.capacity; i++) {
        const struct map_entry *entry = &process->polling.entries[i];
        if (entry->used)
            *map_at(&runs, pearl_pair(process->first_location + process->calls.items[entry->key].thread,
                                      process->calls.items[entry->key].enter)) = entry->key;
    }
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        struct ana_location *location = ana_location(analysis, process->first_location + thread);
        drop_losers(location);
        if (runs.count) {
            spread_polling(location, &runs);
            sort_waits(location);
        }
        pearl_trim(&location->waits);
    }
    map_free(&runs);
    ana_find_wrong_order(analysis, process);
}

static void count_wait(struct analysis *analysis, struct ana_location *location, const struct ana_wait *wait)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    struct ana_instance instance = {wait->ticks, pearl_time(timeline, wait->cut), wait->exit, location->number,
                                    wait->cause_location};
    struct ana_tally *tally = ana_count(analysis, wait->pattern, wait->cut, instance);
    if (wait->flags & (ANA_OF_MESSAGE | ANA_THREADS))
        ana_keep_worse(&tally->severe, instance);
    if (wait->pattern == METRIC_mpi_latesender)
        ana_add(location, wait->flags & ANA_EMPTY ? METRIC_mpi_sls_count : METRIC_mpi_cls_count, wait->cut, 1);
    else if (wait->pattern == METRIC_mpi_latereceiver)
        ana_add(location, wait->flags & ANA_EMPTY ? METRIC_mpi_slr_count : METRIC_mpi_clr_count, wait->cut, 1);
}

static void on_pair(void *analysis, const void *bytes)
{
    const struct pair_letter *payload = bytes;
    ana_pair(analysis, payload->sender, payload->receiver)->waiting += payload->ticks;
}

static void tell_cause(struct analysis *analysis, struct ana_location *location, const struct ana_wait *wait,
                       uint32_t pair_box)
{
    /* The group's own points stand for a meeting of many; these two then only say where intervals end. */
    uint32_t flags = (wait->flags & ANA_THREADS) | (wait->flags & ANA_IN_GROUP ? ANA_SILENT : 0);
    *array_add(&location->points) = (struct ana_point){.resume = wait->resume,
                                                       .event = wait->event,
                                                       .cut = wait->cut,
                                                       .peer = wait->cause_location,
                                                       .flags = flags | ANA_WAITER};
    ana_send_point(analysis, wait->cause_location,
                   &(struct ana_point){.resume = wait->resume,
                                       .event = wait->cause_event,
                                       .cut = wait->cause_cut,
                                       .peer = location->number,
                                       .flags = flags | ANA_CAUSE});
    uint32_t own = location->trace->process->rank;
    uint32_t other = pearl_process_of(analysis->trace->defs, wait->cause_location);
    if (wait->pattern == METRIC_mpi_latesender)
        ana_pair(analysis, other, own)->waiting += wait->ticks;
    else if (wait->pattern == METRIC_mpi_latereceiver)
        EXCHANGE_MESSAGE(&analysis->exchange, pearl_owner(analysis->trace, other), pair_box, struct pair_letter) =
            (struct pair_letter){wait->ticks, own, other};
}

void ana_visit_waits(struct analysis *analysis, enum ana_direction direction, ana_wait_visitor visit, void *context)
{
    struct pearl_list_sizes lists = {0};
    ANA_EACH_LOCATION(location, analysis)
    pearl_add_list(&lists, location->waits.count);
    size_t tiles = pearl_plan_tiles(&analysis->exchange, lists);
    for (size_t done = 0; done < tiles; done++) {
        size_t tile = direction == ANA_FORWARDS ? done : tiles - 1 - done;
        ANA_EACH_LOCATION(location, analysis)
        {
            size_t first = pearl_tile_start(location->waits.count, tile, tiles);
            size_t end = pearl_tile_start(location->waits.count, tile + 1, tiles);
            for (size_t i = 0; i < end - first; i++) {
                visit(context, location, (uint32_t)(direction == ANA_FORWARDS ? first + i : end - 1 - i));
                exchange_progress(&analysis->exchange);
            }
        }
    }
}

struct announcing {
    struct analysis *analysis;
    uint32_t pair_box;
};

static void announce_wait(void *context, struct ana_location *location, uint32_t index)
{
    const struct announcing *announcing = context;
    const struct ana_wait *wait = &location->waits.items[index];
    if (!wait->ticks)
        return;
    count_wait(announcing->analysis, location, wait);
    if (wait->cause_location != PEARL_NONE)
        tell_cause(announcing->analysis, location, wait, announcing->pair_box);
}

void ana_settle_waits(struct analysis *analysis)
{
    ARRAY_EACH (process, &analysis->trace->processes)
        array_free(&process->sends);
    ARRAY_EACH (process, &analysis->trace->processes)
        settle_process(analysis, process);
    pearl_trace_drop_records(analysis->trace);
    struct announcing announcing = {analysis, exchange_add_handler(&analysis->exchange, on_pair, analysis)};
    ana_visit_waits(analysis, ANA_FORWARDS, announce_wait, &announcing);
    exchange_finish(&analysis->exchange);
}

uint32_t ana_waits_before_among(const struct ana_location *location, uint32_t event, size_t low, size_t high)
{
    return FIRST_WHERE(i, low, high, location->waits.items[i].event >= event);
}

void ana_send_rma_wait(struct analysis *analysis, uint32_t pattern, uint64_t ticks, const struct pearl_endpoint *waiter,
                       const struct pearl_endpoint *cause)
{
    struct ana_wait wait = ana_wait_between(analysis, pattern, ticks, waiter, cause);
    wait.flags |= ANA_COMPETES;
    if (ticks && pearl_kind_of(analysis->trace, waiter) != REGION_PAUSE)
        ana_send_wait(analysis, waiter->location, &wait);
}
