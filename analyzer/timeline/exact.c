/* The exact sheets: every call, wait and message of some locations for some time. */
#include "analyzer/timeline/drawing.h"

enum {
    ALL_EVENTS = 1 << 17,
    EVENTS_AROUND_FOCI = 1 << 16, /* which come on top of the pyramid */
    LEAST_RADIUS = 2
};

/* Some time of the locations near those of a focus. */
struct exact_window {
    const struct ana_focus *focus;
    uint64_t begin, end;
    uint64_t radius;
};

static bool is_near(uint32_t a, uint32_t b, uint64_t radius)
{
    return (a > b ? a - b : b - a) <= radius;
}

static bool holds(const struct ana_drawing *drawing, const struct exact_window *window, uint32_t location)
{
    return (is_near(location, window->focus->location, window->radius) ||
            is_near(location, window->focus->cause_location, window->radius)) &&
           ana_is_drawn(drawing, pearl_location(drawing->trace, location));
}

static bool fits(const struct ana_drawing *drawing, const struct exact_window *window, uint64_t most)
{
    uint64_t events = 0;
    ARRAY_EACH (location, &drawing->waits->locations)
        if (events <= most && holds(drawing, window, location->number))
            events += ana_events_between(location->trace, window->begin, window->end);
    communicator_reduce_u64(drawing->trace->world, REDUCE_SUM, &events, 1);
    return events <= most;
}

/* First the step, or as much of it as fits; then more locations; then more time. */
static struct exact_window choose_window(const struct ana_drawing *drawing, const struct ana_focus *focus,
                                         uint64_t most)
{
    uint64_t length = drawing->trace->length, margin = (focus->end - focus->begin) / 4;
    struct exact_window window = {focus, excess_u64(focus->begin, margin), min_u64(length, focus->end + margin),
                                  LEAST_RADIUS};
    while (window.end - window.begin > 2 && !fits(drawing, &window, most)) {
        window.begin += (focus->moment - window.begin + 1) / 2;
        window.end -= (window.end - focus->moment) / 2;
    }
    for (struct exact_window next = window; next.begin || next.end < length || next.radius < UINT32_MAX;
         window = next) {
        uint64_t more = (next.end - next.begin) / 4 + 1;
        if (next.radius < UINT32_MAX)
            next.radius = next.radius < drawing->trace->defs->locations.count ? 2 * next.radius : UINT32_MAX;
        else
            next = (struct exact_window){focus, excess_u64(next.begin, more), min_u64(length, next.end + more),
                                         UINT32_MAX};
        if (!fits(drawing, &next, most))
            break;
    }
    return window;
}

static void draw_spans(const struct ana_drawing *drawing, const struct ana_location_waits *location,
                       struct ana_sheet *sheet, ana_chosen_waits *chosen)
{
    struct ana_piece_cursor cursor = ana_pieces_between(drawing, location, sheet->begin, sheet->end);
    for (struct ana_piece piece; ana_next_piece(&cursor, &piece);) {
        ana_add_span(&sheet->spans, (struct ana_span){piece.end - piece.begin, location->number, piece.path,
                                                      .activity = (uint8_t)piece.activity});
        if (piece.wait && (!chosen->count || array_last(chosen)->wait != piece.wait))
            array_push(chosen, (struct ana_chosen_wait){location, piece.wait});
    }
}

/* A message is known by its need. One that was sent before a part of the run has lost its time. */
static void draw_messages(const struct ana_drawing *drawing, const struct ana_location_waits *location,
                          struct ana_sheet *sheet)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    const pearl_edge_array *edges = &pearl_graph_at(drawing->survey->evidence->graph, location->number)->edges;
    bool is_cut = drawing->trace->part.is_cut;
    size_t first = FIRST_WHERE(i, 0, edges->count, pearl_time(timeline, edges->items[i].since) >= sheet->begin);
    for (uint32_t since = first ? edges->items[first - 1].since : 0; first && edges->items[first - 1].since == since;)
        first--;
    for (size_t i = first; i < edges->count && pearl_time(timeline, edges->items[i].since) < sheet->end; i++) {
        const struct pearl_edge *edge = &edges->items[i];
        struct ana_line message = {edge->time, max_u64(edge->time, pearl_time(timeline, edge->at)),
                                   edge->source.location, location->number};
        if (edge->kind == PEARL_NEED_SEND && message.end >= sheet->begin &&
            !(is_cut && (!message.begin || message.end >= drawing->trace->length)))
            array_push(&sheet->messages, message);
    }
}

/* The needs of one call lie in the order in which they reached this rank. */
static int by_arrival(const void *left, const void *right)
{
    const struct ana_line *a = left, *b = right;
    const uint64_t keys[][2] = {{a->to, b->to}, {a->end, b->end}, {a->from, b->from}, {a->begin, b->begin}};
    return compare_keys(keys, LENGTH(keys));
}

static void draw_window(const struct ana_drawing *drawing, const struct exact_window *window,
                        struct ana_timeline *timeline)
{
    struct ana_sheet sheet = {window->begin, window->end, .unit = 1, .bin = 1, .is_exact = true};
    ana_chosen_waits chosen = {0};
    ARRAY_EACH (location, &drawing->waits->locations)
        if (holds(drawing, window, location->number)) {
            draw_spans(drawing, location, &sheet, &chosen);
            draw_messages(drawing, location, &sheet);
        }
    ARRAY_EACH (part, drawing->input->critical_path)
        if (part->begin < sheet.end && part->end > sheet.begin && holds(drawing, window, part->location))
            array_push(&sheet.critical,
                       (struct ana_line){max_u64(part->begin, sheet.begin), min_u64(part->end, sheet.end),
                                         part->location, part->location});
    ana_draw_waits(drawing, &chosen, &sheet);
    ANA_CONCATENATE(drawing->trace->world, &sheet.spans);
    ANA_CONCATENATE(drawing->trace->world, &sheet.messages);
    array_sort(&sheet.messages, by_arrival);
    ANA_CONCATENATE(drawing->trace->world, &sheet.critical);
    array_push(&timeline->sheets, sheet);
}

bool ana_draw_exactly(const struct ana_drawing *drawing, const struct ana_focus *foci, size_t count,
                      struct ana_timeline *timeline)
{
    struct exact_window all = {foci, 0, drawing->trace->length, UINT32_MAX};
    if (fits(drawing, &all, ALL_EVENTS)) {
        draw_window(drawing, &all, timeline);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        struct exact_window window = choose_window(drawing, &foci[i], EVENTS_AROUND_FOCI / count);
        draw_window(drawing, &window, timeline);
    }
    return false;
}
