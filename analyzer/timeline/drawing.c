#include "analyzer/timeline/drawing.h"

struct ana_piece_cursor ana_pieces_between(const struct ana_drawing *drawing, const struct ana_location_waits *location,
                                           uint64_t begin, uint64_t end)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    struct ana_piece_cursor cursor = {.drawing = drawing, .location = location, .time = begin, .end = end};
    if (!pearl_event_count(timeline))
        return cursor;
    cursor.event = pearl_event_at(timeline, begin);
    /* The record of a wait that is under way may lie before it, as a send's does. */
    uint32_t earlier = ana_waits_before(location, cursor.event + 1);
    while (earlier > 1 &&
           location->waits.items[earlier - 2].enter_event == location->waits.items[earlier - 1].enter_event)
        earlier--;
    cursor.next_wait = earlier ? earlier - 1 : 0;
    return cursor;
}

bool ana_piece_outside(struct ana_piece_cursor *cursor, uint64_t until, struct ana_piece *piece)
{
    const struct pearl_period *periods = cursor->drawing->trace->periods.items;
    size_t count = cursor->drawing->trace->periods.count, next = FIRST_WHERE(i, 0, count, periods[i].to > cursor->time);
    bool is_gap = count && (next == count || cursor->time < periods[next].from);
    if (next < count)
        until = min_u64(until, is_gap ? periods[next].from : periods[next].to);
    *piece = (struct ana_piece){cursor->time, min_u64(until, cursor->end), PEARL_NONE, is_gap ? ANA_UNTRACED : ANA_IDLE,
                                NULL};
    cursor->time = piece->end;
    return true;
}

uint64_t ana_events_between(const struct pearl_location *location, uint64_t begin, uint64_t end)
{
    const struct pearl_timeline *timeline = &location->timeline;
    return pearl_event_count(timeline) && begin < end
               ? pearl_event_at(timeline, end - 1) - pearl_event_at(timeline, begin) + 1
               : 0;
}

void ana_add_span(ana_span_array *spans, struct ana_span span)
{
    struct ana_span *last = spans->count ? array_last(spans) : NULL;
    if (last && last->location == span.location && last->path == span.path && last->activity == span.activity &&
        memcmp(last->shares, span.shares, sizeof span.shares) == 0)
        last->length += span.length;
    else if (span.length)
        array_push(spans, span);
}

struct cause_lookup {
    struct ana_drawn_wait wait;
    uint32_t cause_event;
};

struct wait_collection {
    const struct pearl_trace *trace;
    struct ana_sheet *sheet;
};

static void on_lookup(void *context, const void *payload)
{
    const struct wait_collection *collection = context;
    const struct cause_lookup *lookup = payload;
    const struct pearl_location *cause = pearl_location(collection->trace, lookup->wait.cause_location);
    struct ana_drawn_wait wait = lookup->wait;
    if (lookup->cause_event < pearl_event_count(&cause->timeline)) {
        wait.cause_path = ana_global_path(cause, lookup->cause_event);
        wait.cause_time = pearl_time(&cause->timeline, lookup->cause_event);
        if (wait.cause_path == PEARL_NONE && lookup->cause_event) /* such as the end of a thread */
            wait.cause_path = ana_global_path(cause, lookup->cause_event - 1);
    }
    array_push(&collection->sheet->waits, wait);
}

static int by_place(const void *left, const void *right)
{
    const struct ana_drawn_wait *a = left, *b = right;
    const uint64_t keys[][2] = {
        {a->location, b->location}, {a->begin, b->begin}, {a->ticks, b->ticks}, {a->pattern, b->pattern}};
    return compare_keys(keys, LENGTH(keys));
}

void ana_draw_waits(const struct ana_drawing *drawing, ana_chosen_waits *chosen, struct ana_sheet *sheet)
{
    const struct pearl_trace *trace = drawing->trace;
    struct wait_collection collection = {trace, sheet};
    struct exchange exchange;
    exchange_open(&exchange, trace->world);
    uint32_t handler = exchange_add_handler(&exchange, on_lookup, &collection);
    ARRAY_EACH (each, chosen) {
        const struct ana_wait *wait = each->wait;
        uint64_t begin = ana_wait_begin(each->location, wait);
        struct ana_drawn_wait drawn = {begin,
                                       wait->ticks,
                                       begin + wait->ticks,
                                       each->location->number,
                                       ana_global_path(each->location->trace, wait->enter_event),
                                       wait->pattern,
                                       wait->cause_location,
                                       PEARL_NONE};
        if (wait->cause_location == PEARL_NONE)
            array_push(&sheet->waits, drawn);
        else
            PEARL_SEND_TO_LOCATION(&exchange, trace, wait->cause_location, handler, struct cause_lookup) =
                (struct cause_lookup){drawn, wait->cause_enter_event};
    }
    exchange_finish(&exchange);
    exchange_close(&exchange);
    array_free(chosen);
    ANA_CONCATENATE(trace->world, &sheet->waits);
    array_sort(&sheet->waits, by_place);
    size_t kept = 0; /* a long one may have been chosen for cells on both sides of another rank's */
    ARRAY_EACH (wait, &sheet->waits)
        if (!kept || by_place(wait, &sheet->waits.items[kept - 1]))
            sheet->waits.items[kept++] = *wait;
    sheet->waits.count = kept;
}
