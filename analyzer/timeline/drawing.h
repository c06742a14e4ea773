/* drawing.h - what the parts of the timeline share. Private to analyzer/timeline/. Functions that take a drawing are
 * collective unless they are inline, and sheets are whole on rank 0 alone. */
#ifndef ANALYZER_TIMELINE_DRAWING_H
#define ANALYZER_TIMELINE_DRAWING_H
#include "analyzer/timeline/timeline.h"
#include "common/sort.h"

/* How a call path is drawn. */
struct ana_look {
    uint32_t path; /* what sampling finds in a system library is its caller's */
    enum ana_activity activity;
};

struct ana_drawing {
    const struct ana_timeline_input *input;
    const struct ana_survey *survey;
    const struct pearl_trace *trace;
    const struct ana_waits *waits;
    struct ana_look *looks;                /* by call path */
    uint32_t first_location, end_location; /* around the ranks that are drawn */
};

static inline bool ana_is_drawn(const struct ana_drawing *drawing, const struct pearl_location *location)
{
    return !drawing->input->ranks->count || rank_set_contains(drawing->input->ranks, location->process->rank);
}

/* The time from one event to the next, divided where a wait begins or ends. */
struct ana_piece {
    uint64_t begin, end;
    uint32_t path; /* of the whole trace, or PEARL_NONE */
    enum ana_activity activity;
    const struct ana_wait *wait; /* or NULL */
};

static inline void ana_give_look(const struct ana_drawing *drawing, struct ana_piece *piece)
{
    piece->activity = drawing->looks[piece->path].activity;
    piece->path = drawing->looks[piece->path].path;
}

struct ana_piece_cursor {
    const struct ana_drawing *drawing;
    const struct ana_location_waits *location;
    uint64_t time, end;
    uint32_t event, next_wait;
    uint64_t wait_begin, wait_end; /* of the wait before that */
};

struct ana_piece_cursor ana_pieces_between(const struct ana_drawing *drawing, const struct ana_location_waits *location,
                                           uint64_t begin, uint64_t end); /* not collective */

/* The piece of a thread that is in no call path. It ends where a gap begins or ends, as the thread may have worked in
 * that. Not collective. */
bool ana_piece_outside(struct ana_piece_cursor *cursor, uint64_t until, struct ana_piece *piece);

/* The pieces fill the cursor's time. */
static inline bool ana_next_piece(struct ana_piece_cursor *cursor, struct ana_piece *piece)
{
    const struct ana_location_waits *location = cursor->location;
    const struct pearl_timeline *timeline = &location->trace->timeline;
    uint64_t time = cursor->time, until = time;
    if (time >= cursor->end)
        return false;
    if (pearl_event_count(timeline) && time < pearl_time(timeline, 0))
        return ana_piece_outside(cursor, pearl_time(timeline, 0), piece);
    while (cursor->event + 1 < pearl_event_count(timeline) && (until = pearl_time(timeline, cursor->event + 1)) <= time)
        cursor->event++;
    if (until <= time)
        return ana_piece_outside(cursor, cursor->end, piece);
    uint32_t path = ana_global_path(location->trace, cursor->event);
    bool is_set_apart = pearl_is_set_apart(location->trace, pearl_path_at(timeline, cursor->event));
    if (path == PEARL_NONE && !is_set_apart)
        return ana_piece_outside(cursor, until, piece);
    while (cursor->wait_end <= time) {
        const struct ana_wait *wait =
            cursor->next_wait < location->waits.count ? &location->waits.items[cursor->next_wait++] : NULL;
        cursor->wait_begin = wait ? ana_wait_begin(location, wait) : UINT64_MAX;
        cursor->wait_end = !wait ? UINT64_MAX : wait->ticks ? cursor->wait_begin + wait->ticks : 0;
    }
    bool waits = cursor->wait_begin <= time;
    cursor->time = min_u64(min_u64(until, cursor->end), waits ? cursor->wait_end : cursor->wait_begin);
    *piece = (struct ana_piece){time, cursor->time, path, ANA_WAITING, NULL};
    if (is_set_apart)
        *piece = (struct ana_piece){piece->begin, piece->end, PEARL_NONE, ANA_UNTRACED, NULL};
    else if (waits)
        piece->wait = &location->waits.items[cursor->next_wait - 1];
    else
        ana_give_look(cursor->drawing, piece);
    return true;
}

/* Not collective. */
uint64_t ana_events_between(const struct pearl_location *location, uint64_t begin, uint64_t end);
void ana_add_span(ana_span_array *spans, struct ana_span span); /* merges it with the last, if they are alike */

/* One of this rank's waits. */
struct ana_chosen_wait {
    const struct ana_location_waits *location;
    const struct ana_wait *wait;
};
typedef ARRAY(struct ana_chosen_wait) ana_chosen_waits;

/* Looks up their causes, and puts them on the sheet. Frees the list. */
void ana_draw_waits(const struct ana_drawing *drawing, ana_chosen_waits *chosen, struct ana_sheet *sheet);

/* Leaves all ranks' items in the array of rank 0. */
#define ANA_CONCATENATE(world, array)                                                                           \
    do {                                                                                                        \
        size_t size_ = sizeof *(array)->items;                                                                  \
        byte_array own_ = {(unsigned char *)(array)->items, (array)->count * size_, (array)->capacity * size_}; \
        byte_array all_ = communicator_concatenate(world, &own_);                                               \
        (array)->items = (void *)all_.items;                                                                    \
        (array)->count = (array)->capacity = all_.count / size_;                                                \
    } while (0)

/* focus.c. The finding may be NULL, for the longest wait of the run. */
struct ana_focus ana_find_focus(const struct ana_drawing *drawing, const struct ana_finding *finding,
                                const struct ana_losses *losses);

/* exact.c. Adds one sheet if all events fit, and then returns true; else one around each focus. */
bool ana_draw_exactly(const struct ana_drawing *drawing, const struct ana_focus *foci, size_t count,
                      struct ana_timeline *timeline);

/* pyramid.c */
void ana_draw_pyramid(const struct ana_drawing *drawing, struct ana_timeline *timeline);

/* scenes.c. Draws the scenes, which have their focus. */
void ana_draw_scenes(const struct ana_drawing *drawing, struct ana_scene *scenes, size_t count);
#endif
