/* The coarse sheets. They share a fixed number of cells, so one with a row for each location has few columns, and one
 * with many columns takes neighbouring locations together. */
#include "analyzer/timeline/raster.h"

enum {
    ALL_CELLS = 3 << 17,
    MOST_COLUMNS = 1 << 15,
    SCREEN_ROWS = 128, /* that can be told apart */
    LEVEL_FACTOR = 16,
    CELLS_PER_WAIT = 4,
    LOCATION_BITS = 27
};

struct longest_wait {
    uint64_t ticks; /* within its cells */
    struct ana_chosen_wait chosen;
};

/* Orders by a share of some time, and then by location, so that the maximum over the ranks has one owner. */
static uint64_t key_of(uint64_t ticks, uint64_t most_ticks, uint32_t location)
{
    uint64_t share = (uint64_t)ceil((double)ticks / (double)most_ticks * UINT32_MAX);
    return share ? share << LOCATION_BITS | (~location & ((1U << LOCATION_BITS) - 1)) : 0;
}

static uint32_t location_of(uint64_t key)
{
    return ~key & ((1U << LOCATION_BITS) - 1);
}

static void note_wait(const struct ana_sheet *sheet, const struct ana_location_waits *location,
                      const struct ana_piece *piece, struct longest_wait *row)
{
    uint64_t width = CELLS_PER_WAIT * sheet->unit;
    for (size_t i = (piece->begin - sheet->begin) / width; sheet->begin + i * width < piece->end; i++) {
        uint64_t begin = sheet->begin + i * width;
        uint64_t ticks = min_u64(piece->end, begin + width) - max_u64(piece->begin, begin);
        if (ticks > row[i].ticks)
            row[i] = (struct longest_wait){ticks, {location, piece->wait}};
    }
}

static void draw_longest_waits(const struct ana_drawing *drawing, const struct longest_wait *longest, size_t count,
                               struct ana_sheet *sheet)
{
    uint64_t *keys = xcalloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        if (longest[i].ticks)
            keys[i] = key_of(longest[i].ticks, CELLS_PER_WAIT * sheet->unit, longest[i].chosen.location->number);
    communicator_reduce_u64(drawing->trace->world, REDUCE_MAX, keys, count);
    ana_chosen_waits chosen = {0};
    for (size_t i = 0; i < count; i++)
        if (longest[i].ticks && location_of(keys[i]) == longest[i].chosen.location->number &&
            (!chosen.count || array_last(&chosen)->wait != longest[i].chosen.wait))
            array_push(&chosen, longest[i].chosen);
    free(keys);
    ana_draw_waits(drawing, &chosen, sheet);
}

/* In each column, the location that has most of the path. */
static void draw_critical_path(const struct ana_drawing *drawing, size_t columns, struct ana_sheet *sheet)
{
    const struct ana_critical_path *path = drawing->input->critical_path;
    uint64_t *keys = xcalloc(columns, sizeof *keys), ticks = 0;
    size_t column = 0;
    ARRAY_EACH (part, path) {
        uint64_t end = min_u64(part->end, sheet->end);
        ticks = part > path->items && part[-1].location == part->location ? ticks : 0;
        for (uint64_t time = max_u64(part->begin, sheet->begin), until; time < end; time = until) {
            size_t next = (time - sheet->begin) / sheet->unit;
            until = min_u64(end, sheet->begin + (next + 1) * sheet->unit);
            ticks = (next == column ? ticks : 0) + until - time;
            column = next;
            keys[column] = max_u64(keys[column], key_of(ticks, sheet->unit, part->location));
        }
    }
    communicator_reduce_u64(drawing->trace->world, REDUCE_MAX, keys, columns);
    for (size_t first = 0, end; !drawing->trace->world->rank && first < columns; first = end) {
        uint32_t location = location_of(keys[first]);
        for (end = first + 1; end < columns && location_of(keys[end]) == location;)
            end++;
        if (keys[first])
            array_push(&sheet->critical,
                       (struct ana_line){sheet->begin + first * sheet->unit,
                                         min_u64(sheet->end, sheet->begin + end * sheet->unit), location, location});
    }
    free(keys);
}

static void draw_level(const struct ana_drawing *drawing, size_t rows, struct ana_sheet *sheet)
{
    struct ana_raster raster = ana_raster_open(sheet, rows, drawing->survey->path_count);
    size_t waits_per_row = (raster.columns + CELLS_PER_WAIT - 1) / CELLS_PER_WAIT;
    struct longest_wait *longest = xcalloc(rows * waits_per_row, sizeof *longest);
    ARRAY_EACH (location, &drawing->waits->locations) {
        if (location->number < drawing->first_location || location->number >= drawing->end_location)
            continue;
        uint32_t index = location->number - drawing->first_location, row = index / sheet->bin;
        struct ana_piece_cursor cursor = ana_pieces_between(drawing, location, sheet->begin, sheet->end);
        ana_raster_begin(&raster, row, index % sheet->bin == 0);
        for (struct ana_piece piece; ana_next_piece(&cursor, &piece);) {
            ana_raster_add(&raster, &piece);
            if (piece.wait)
                note_wait(sheet, location, &piece, longest + row * waits_per_row);
        }
        ana_raster_end(&raster);
    }
    communicator_reduce_u64(drawing->trace->world, REDUCE_SUM, (uint64_t *)raster.cells,
                            rows * raster.columns * sizeof *raster.cells / sizeof(uint64_t));
    for (uint32_t row = 0; !drawing->trace->world->rank && row < rows; row++) {
        uint32_t first = drawing->first_location + row * sheet->bin;
        ana_raster_spans(&raster, row, first, (uint32_t)min_u64(sheet->bin, drawing->end_location - first),
                         &sheet->spans);
    }
    ana_raster_close(&raster);
    draw_longest_waits(drawing, longest, rows * waits_per_row, sheet);
    free(longest);
    draw_critical_path(drawing, raster.columns, sheet);
}

/* Columns finer than the events would cost more than the trace. */
static void draw_levels(const struct ana_drawing *drawing, uint64_t begin, uint64_t end, size_t cells,
                        struct ana_timeline *timeline)
{
    uint32_t locations = drawing->end_location - drawing->first_location, levels = 1, coarsest = 1;
    uint64_t events = 0;
    ARRAY_EACH (location, &drawing->trace->locations)
        events += ana_is_drawn(drawing, location) ? ana_events_between(location, begin, end) : 0;
    communicator_reduce_u64(drawing->trace->world, REDUCE_SUM, &events, 1);
    while (locations > (uint64_t)SCREEN_ROWS * coarsest)
        coarsest *= 2;
    for (uint32_t bin = coarsest; bin > 1; bin /= LEVEL_FACTOR)
        levels++;
    for (uint32_t level = 0, bin = coarsest; level < levels; level++, bin = (uint32_t)max_u64(1, bin / LEVEL_FACTOR)) {
        size_t rows = (locations + bin - 1) / bin;
        uint64_t columns =
            min_u64(cells / levels / rows, min_u64(MOST_COLUMNS, max_u64(events, 8 * cells) / locations));
        if (!columns)
            break;
        array_push(&timeline->sheets,
                   (struct ana_sheet){begin, end, (end - begin + columns - 1) / columns, .bin = bin});
        draw_level(drawing, rows, array_last(&timeline->sheets));
    }
}

/* The page opens on the main loop, so a short one has levels of its own. */
void ana_draw_pyramid(const struct ana_drawing *drawing, struct ana_timeline *timeline)
{
    const struct ana_loop *loop = drawing->input->loop;
    uint64_t length = drawing->trace->length;
    bool is_short = loop->begin < loop->end && loop->end - loop->begin < length / 2;
    draw_levels(drawing, 0, length, is_short ? ALL_CELLS / 3 : ALL_CELLS, timeline);
    if (is_short)
        draw_levels(drawing, loop->begin, loop->end, 2 * ALL_CELLS / 3, timeline);
}
