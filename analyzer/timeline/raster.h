/* raster.h - adds pieces of time up in a grid of cells, and turns its rows into spans. Sums are whole ticks, so those
 * of several ranks add up to the same in any order. Private to analyzer/timeline/; not collective. */
#ifndef ANALYZER_TIMELINE_RASTER_H
#define ANALYZER_TIMELINE_RASTER_H
#include "analyzer/causes/profile.h"
#include "analyzer/timeline/drawing.h"

struct ana_cell {
    uint64_t ticks[ANA_MIXED]; /* by activity */
    uint64_t path;             /* 1 + the longest of the row's first location */
};

struct ana_raster {
    const struct ana_sheet *sheet;
    size_t columns;
    struct ana_cell *cells;
    /* The location that is being added: */
    struct ana_cell *row;
    size_t column;
    uint64_t column_end;
    bool names_paths;
    struct ana_profile paths;
};

/* The sheet has its times, unit and bin. */
struct ana_raster ana_raster_open(const struct ana_sheet *sheet, size_t rows, size_t path_count);
void ana_raster_close(struct ana_raster *raster);

/* A location's pieces come between these two, in order and within the sheet's time. */
void ana_raster_begin(struct ana_raster *raster, size_t row, bool is_first_of_row);
void ana_raster_end(struct ana_raster *raster);

/* Ends the present column, and goes to that of a time. */
void ana_raster_move(struct ana_raster *raster, uint64_t time);

static inline void ana_raster_add(struct ana_raster *raster, const struct ana_piece *piece)
{
    for (uint64_t time = piece->begin, until; time < piece->end; time = until) {
        if (time >= raster->column_end)
            ana_raster_move(raster, time);
        until = min_u64(piece->end, raster->column_end);
        raster->row[raster->column].ticks[piece->activity] += until - time;
        if (raster->names_paths && piece->path != PEARL_NONE && piece->activity != ANA_UNTRACED)
            ana_profile_add(&raster->paths, piece->path, (int64_t)(until - time));
    }
}

/* Appends a row, which stands for so many locations. */
void ana_raster_spans(const struct ana_raster *raster, size_t row, uint32_t location, uint32_t locations,
                      ana_span_array *spans);
#endif
