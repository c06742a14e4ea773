/* A metric's values: given cells, a source and a formula, added up one row at a time. */
#include "cube_writer/store.h"

void cube_add_value(struct cube *cube, uint32_t metric, uint32_t path, uint32_t location, double value)
{
    if (metric == CUBE_NONE || value == 0)
        return;
    if (metric >= cube->metric_count || path >= cube->path_count || location >= cube->location_count) {
        cube_fail(cube, "a value of the report belongs to no metric, call path or location");
        return;
    }
    struct cube_values *values = cube->metrics[metric].values;
    array_push(&values->cells, (struct cube_cell){path, location, value});
    if (values->row_starts) {
        free(values->row_starts);
        values->row_starts = NULL;
    }
}

void cube_set_source(struct cube *cube, uint32_t metric, cube_row_function *function, void *state)
{
    cube->metrics[metric].values->source = function;
    cube->metrics[metric].values->source_state = state;
}

void cube_add_term(struct cube *cube, uint32_t metric, uint32_t term, double sign)
{
    if (term != CUBE_NONE)
        array_push(&cube->metrics[metric].values->terms, (struct cube_term){term, sign});
}

/* A counting sort: stable, so that sums do not depend on a library's way of sorting. */
static void index_rows(struct cube_values *values, uint32_t path_count)
{
    size_t *starts = xcalloc((size_t)path_count + 2, sizeof *starts);
    ARRAY_EACH (cell, &values->cells)
        starts[cell->path + 2]++;
    for (uint32_t path = 0; path < path_count; path++)
        starts[path + 2] += starts[path + 1];
    struct cube_cell *sorted = xrealloc(NULL, values->cells.count, sizeof *sorted);
    ARRAY_EACH (cell, &values->cells)
        sorted[starts[cell->path + 1]++] = *cell;
    free(values->cells.items);
    values->cells.items = sorted;
    values->cells.capacity = values->cells.count;
    values->row_starts = starts;
    values->indexed_paths = path_count;
}

bool cube_accumulate_own(struct cube *cube, uint32_t metric, uint32_t path, double factor, double *row)
{
    struct cube_values *values = cube->metrics[metric].values;
    bool touched = values->source && values->source(cube, values->source_state, path, factor, row);
    if (!values->cells.count)
        return touched;
    if (!values->row_starts)
        index_rows(values, cube->path_count);
    if (path >= values->indexed_paths)
        return touched;
    enum cube_type type = cube->metrics[metric].type;
    size_t begin = values->row_starts[path], end = values->row_starts[path + 1];
    for (const struct cube_cell *cell = values->cells.items + begin; cell < values->cells.items + end; cell++)
        row[cell->location] = cube_combine(type, row[cell->location], factor * cell->value);
    return touched || begin < end;
}

static bool accumulate(struct cube *cube, uint32_t metric, uint32_t path, double factor, double *row)
{
    if (metric == CUBE_NONE)
        return false;
    const struct cube_values *values = cube->metrics[metric].values;
    bool touched = cube_accumulate_own(cube, metric, path, factor, row);
    ARRAY_EACH (term, &values->terms)
        touched |= accumulate(cube, term->metric, path, factor * term->sign, row);
    if (values->sums_children)
        for (uint32_t child = cube->metrics[metric].links.first_child; child != CUBE_NONE;
             child = cube->metrics[child].links.next_sibling)
            touched |= accumulate(cube, child, path, factor, row);
    return touched;
}

bool cube_accumulate(struct cube *cube, uint32_t metric, uint32_t path, double factor, double *row)
{
    bool touched = accumulate(cube, metric, path, factor, row);
    for (uint32_t i = 0; touched && cube->has_left_out && i < cube->location_count; i++)
        if (cube->locations[i].is_left_out)
            row[i] = 0;
    return touched;
}

void cube_leave_out(struct cube *cube, uint32_t location)
{
    cube->locations[location].type = CUBE_METRIC_SOURCE;
    cube->locations[location].is_left_out = cube->has_left_out = true;
}

bool cube_metric_is_empty(const struct cube *cube, uint32_t metric)
{
    if (metric == CUBE_NONE)
        return true;
    const struct cube_values *values = cube->metrics[metric].values;
    bool empty = !values->cells.count && !values->source;
    ARRAY_EACH (term, &values->terms)
        empty = empty && cube_metric_is_empty(cube, term->metric);
    if (values->sums_children)
        for (uint32_t child = cube->metrics[metric].links.first_child; child != CUBE_NONE;
             child = cube->metrics[child].links.next_sibling)
            empty = empty && cube_metric_is_empty(cube, child);
    return empty;
}

void cube_path_totals(struct cube *cube, uint32_t metric, double *totals)
{
    memset(totals, 0, cube->path_count * sizeof *totals);
    if (cube_metric_is_empty(cube, metric))
        return;
    enum cube_type type = cube->metrics[metric].type;
    double *row = xcalloc(cube->location_count, sizeof *row);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        if (!cube_accumulate(cube, metric, path, 1, row))
            continue;
        for (uint32_t location = 0; location < cube->location_count; location++) {
            totals[path] = cube_combine(type, totals[path], row[location]);
            row[location] = 0;
        }
    }
    free(row);
}

void cube_make_inclusive(const struct cube *cube, double *totals)
{
    for (uint32_t path = cube->path_count; path-- > 0;)
        if (cube->paths[path].links.parent != CUBE_NONE)
            totals[cube->paths[path].links.parent] += totals[path];
}
