/* The coarse sheets. They share a fixed number of cells, so one with a row for each location has few columns, and one
 * with many columns takes neighbouring locations together. */
#include "analyzer/timeline/raster.h"

enum {
    ALL_CELLS = 3 << 17,
    MOST_COLUMNS = 1 << 15,
    SCREEN_ROWS = 128, /* that can be told apart */
    LEVEL_FACTOR = 16,
    MOST_LEVELS = 8,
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

/* One level while it is being filled. */
struct pyramid_level {
    struct ana_sheet sheet;
    size_t rows, waits_per_row;
    struct ana_raster raster;
    struct longest_wait *longest;
};

/* The piece has just been added, so it ends in the raster's present column. */
static void note_wait(struct pyramid_level *level, uint32_t row, const struct ana_location_waits *location,
                      const struct ana_piece *piece)
{
    uint64_t width = CELLS_PER_WAIT * level->sheet.unit;
    size_t group = level->raster.column / CELLS_PER_WAIT;
    for (uint64_t end = piece->end; end > piece->begin; group--) {
        uint64_t begin = max_u64(piece->begin, level->sheet.begin + group * width);
        struct longest_wait *longest = &level->longest[row * level->waits_per_row + group];
        if (end - begin > longest->ticks)
            *longest = (struct longest_wait){end - begin, {location, piece->wait}};
        end = begin;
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

/* Moves the cursor over the whole events that follow, as long as they hold no wait and end within each level's column.
 * Most do, and need few of the checks of a piece. */
static void add_plain_events(struct ana_piece_cursor *cursor, struct pyramid_level *levels, size_t count)
{
    const struct pearl_location *location = cursor->location->trace;
    const struct pearl_timeline timeline = location->timeline; /* these copies cannot alias the sums */
    const struct ana_look *looks = cursor->drawing->looks;
    const uint32_t *global_path = location->process->global_path;
    uint64_t horizon = min_u64(cursor->end, cursor->wait_begin), time = cursor->time;
    uint32_t event = cursor->event;
    for (size_t i = 0; i < count; i++)
        horizon = min_u64(horizon, levels[i].raster.column_end);
    for (size_t i = 0; i < count && cursor->time < horizon; i++) {
        struct ana_raster raster = levels[i].raster;
        uint64_t *ticks = raster.row[raster.column].ticks, until;
        for (time = cursor->time, event = cursor->event;
             event + 1 < pearl_event_count(&timeline) && (until = pearl_time(&timeline, event + 1)) <= horizon;
             event++) {
            uint32_t path = pearl_path_at(&timeline, event);
            if (until <= time)
                continue;
            if (path == PEARL_NO_PATH || pearl_is_set_apart(location, path))
                break;
            struct ana_look look = looks[global_path[path]];
            ticks[look.activity] += until - time;
            if (raster.names_paths && look.activity != ANA_UNTRACED)
                ana_profile_add(&raster.paths, look.path, (int64_t)(until - time));
            time = until;
        }
        levels[i].raster.paths.count = raster.paths.count;
    }
    cursor->time = time;
    cursor->event = event;
}

static void add_location(const struct ana_drawing *drawing, const struct ana_location_waits *location,
                         struct pyramid_level *levels, size_t count)
{
    uint32_t index = location->number - drawing->first_location, rows[MOST_LEVELS];
    struct ana_piece_cursor cursor = ana_pieces_between(drawing, location, levels->sheet.begin, levels->sheet.end);
    for (size_t i = 0; i < count; i++) {
        rows[i] = index / levels[i].sheet.bin;
        ana_raster_begin(&levels[i].raster, rows[i], index % levels[i].sheet.bin == 0);
    }
    for (struct ana_piece piece; ana_next_piece(&cursor, &piece);) {
        for (size_t i = 0; i < count; i++)
            ana_raster_add(&levels[i].raster, &piece);
        for (size_t i = 0; piece.wait && i < count; i++)
            note_wait(&levels[i], rows[i], location, &piece);
        add_plain_events(&cursor, levels, count);
    }
    for (size_t i = 0; i < count; i++)
        ana_raster_end(&levels[i].raster);
}

static void finish_level(const struct ana_drawing *drawing, struct pyramid_level *level)
{
    struct ana_sheet *sheet = &level->sheet;
    struct ana_raster *raster = &level->raster;
    communicator_reduce_u64(drawing->trace->world, REDUCE_SUM, (uint64_t *)raster->cells,
                            level->rows * raster->columns * sizeof *raster->cells / sizeof(uint64_t));
    for (uint32_t row = 0; !drawing->trace->world->rank && row < level->rows; row++) {
        uint32_t first = drawing->first_location + row * sheet->bin;
        ana_raster_spans(raster, row, first, (uint32_t)min_u64(sheet->bin, drawing->end_location - first),
                         &sheet->spans);
    }
    ana_raster_close(raster);
    draw_longest_waits(drawing, level->longest, level->rows * level->waits_per_row, sheet);
    free(level->longest);
    draw_critical_path(drawing, raster->columns, sheet);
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
    struct pyramid_level all[MOST_LEVELS];
    size_t count = 0;
    for (uint32_t bin = coarsest; count < levels; count++, bin = (uint32_t)max_u64(1, bin / LEVEL_FACTOR)) {
        size_t rows = (locations + bin - 1) / bin;
        uint64_t columns =
            min_u64(cells / levels / rows, min_u64(MOST_COLUMNS, max_u64(events / 2, 8 * cells) / locations));
        if (!columns)
            break;
        struct pyramid_level *level = &all[count];
        *level = (struct pyramid_level){{begin, end, (end - begin + columns - 1) / columns, .bin = bin}, .rows = rows};
        level->raster = ana_raster_open(&level->sheet, rows, drawing->survey->path_count);
        level->waits_per_row = (level->raster.columns + CELLS_PER_WAIT - 1) / CELLS_PER_WAIT;
        level->longest = xcalloc(rows * level->waits_per_row, sizeof *level->longest);
    }
    ARRAY_EACH (location, &drawing->waits->locations)
        if (count && location->number >= drawing->first_location && location->number < drawing->end_location)
            add_location(drawing, location, all, count);
    for (size_t i = 0; i < count; i++) {
        finish_level(drawing, &all[i]);
        array_push(&timeline->sheets, all[i].sheet);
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
