#include "analyzer/timeline/raster.h"

enum { PERCENT = 100 };

struct ana_raster ana_raster_open(const struct ana_sheet *sheet, size_t rows, size_t path_count)
{
    struct ana_raster raster = {.sheet = sheet, .columns = (sheet->end - sheet->begin + sheet->unit - 1) / sheet->unit};
    raster.cells = xcalloc(rows * raster.columns, sizeof *raster.cells);
    ana_profile_open(&raster.paths, path_count);
    return raster;
}

void ana_raster_close(struct ana_raster *raster)
{
    free(raster->cells);
    ana_profile_close(&raster->paths);
}

void ana_raster_begin(struct ana_raster *raster, size_t row, bool is_first_of_row)
{
    raster->row = raster->cells + row * raster->columns;
    raster->column_end = 0;
    raster->names_paths = is_first_of_row;
}

void ana_raster_end(struct ana_raster *raster)
{
    const struct ana_profile *paths = &raster->paths;
    int64_t longest = 0;
    for (size_t i = 0; i < paths->count; i++)
        if (paths->ticks[paths->paths[i]] > longest) {
            longest = paths->ticks[paths->paths[i]];
            raster->row[raster->column].path = paths->paths[i] + 1;
        }
    ana_profile_clear(&raster->paths);
}

void ana_raster_move(struct ana_raster *raster, uint64_t time)
{
    const struct ana_sheet *sheet = raster->sheet;
    if (raster->names_paths)
        ana_raster_end(raster);
    bool is_next = raster->column_end && time - raster->column_end < sheet->unit;
    raster->column = is_next ? raster->column + 1 : (time - sheet->begin) / sheet->unit;
    raster->column_end = sheet->begin + (raster->column + 1) * sheet->unit;
}

void ana_raster_spans(const struct ana_raster *raster, size_t row, uint32_t location, uint32_t locations,
                      ana_span_array *spans)
{
    const struct ana_sheet *sheet = raster->sheet;
    for (size_t column = 0; column < raster->columns; column++) {
        const struct ana_cell *cell = &raster->cells[row * raster->columns + column];
        uint64_t width = min_u64(sheet->unit, sheet->end - sheet->begin - column * sheet->unit), busy = 0;
        for (size_t i = 0; i < ANA_SHARES; i++)
            busy += cell->ticks[i];
        uint64_t traced = excess_u64(width * locations, cell->ticks[ANA_UNTRACED]);
        double scale = PERCENT / (double)max_u64(1, max_u64(busy, traced));
        struct ana_span span = {1, location, (uint32_t)cell->path - 1, .activity = ANA_MIXED};
        if (!busy)
            span.activity = cell->ticks[ANA_UNTRACED] > cell->ticks[ANA_IDLE] ? ANA_UNTRACED : ANA_IDLE;
        for (size_t i = 0; busy && i < ANA_SHARES; i++) {
            span.shares[i] = (uint8_t)lrint((double)cell->ticks[i] * scale);
            span.activity = span.shares[i] == PERCENT ? (uint8_t)i : span.activity;
        }
        ana_add_span(spans, span);
    }
}
