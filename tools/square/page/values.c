#include "tools/square/page/values.h"
#include "common/map.h"
#include "cube_writer/source.h"
#include "tools/square/listing/tables.h"

#include <endian.h>
#include <math.h>

#define MOST_PATHS 12000
#define BUDGET_BYTES (8U << 20)
#define LEAST_BUDGET_BYTES (2U << 20)
#define EXACT_BUDGET_BYTES (2U << 20)

static void want_named(const struct cube *cube, json_t *value, bool *wanted)
{
    const json_t *cnode = json_object_get(value, "cnode");
    json_int_t id = json_is_integer(cnode) ? json_integer_value(cnode) : -1;
    if (id >= 0 && id < cube->path_count)
        for (uint32_t path = (uint32_t)id; path != CUBE_NONE && !wanted[path]; path = cube->paths[path].links.parent)
            wanted[path] = true;
    size_t index;
    const char *key;
    json_t *inner;
    json_array_foreach (value, index, inner)
        want_named(cube, inner, wanted);
    json_object_foreach (value, key, inner)
        want_named(cube, inner, wanted);
}

struct page_paths page_paths_choose(struct cube *cube, json_t *digest)
{
    uint32_t count = cube->path_count, time = cube_metric(cube, METRIC_time);
    double *weights = xcalloc(count, sizeof *weights);
    if (count > MOST_PATHS) {
        cube_path_totals(cube, time == CUBE_NONE ? 0 : time, weights);
        for (uint32_t path = 0; path < count; path++)
            weights[path] = fabs(weights[path]);
        cube_make_inclusive(cube, weights);
    }
    /* A caller weighs at least as much as its callees, and wins a tie by its lower id. */
    uint32_t *order = order_by_size(weights, count);
    bool *wanted = xcalloc(count, sizeof *wanted);
    for (uint32_t i = 0; i < count && i < MOST_PATHS; i++)
        wanted[order[i]] = true;
    want_named(cube, digest, wanted);

    struct page_paths paths = {0, xcalloc(count, sizeof(uint32_t)), xcalloc(count, sizeof(uint32_t)),
                               memset(xcalloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t)),
                               xcalloc(count, sizeof(uint32_t))};
    for (uint32_t path = 0; path != CUBE_NONE; path = cube_next_path(cube, path, CUBE_NONE)) {
        uint32_t parent = cube->paths[path].links.parent;
        bool shown = wanted[path] || parent == CUBE_NONE;
        paths.owner[path] = shown ? paths.count : paths.owner[parent];
        if (shown)
            paths.kept[paths.count++] = path;
        paths.next[path] = paths.first[paths.owner[path]];
        paths.first[paths.owner[path]] = path;
    }
    free(wanted);
    free(order);
    free(weights);
    return paths;
}

void page_paths_free(struct page_paths *paths)
{
    free(paths->kept);
    free(paths->owner);
    free(paths->first);
    free(paths->next);
}

struct distinct_row {
    uint32_t metric, path; /* where it was first seen */
    double total, range, weight;
    uint32_t bin; /* locations per stored value; 0 if all are equal */
    double constant;
};

struct packer {
    struct cube *cube;
    const struct page_paths *paths;
    double *row, *part;
    ARRAY(struct distinct_row) rows;
    struct map by_hash;
    double seconds; /* the total of the largest time metric so far */
};

/* Fills packer->row, or returns false if it would be zero. */
static bool load_row(struct packer *packer, uint32_t metric, uint32_t shown)
{
    struct cube *cube = packer->cube;
    enum cube_type type = cube->metrics[metric].type;
    bool touched = false, any = false;
    for (uint32_t path = packer->paths->first[shown]; path != CUBE_NONE; path = packer->paths->next[path]) {
        if (!cube_accumulate(cube, metric, path, 1, packer->part))
            continue;
        for (uint32_t i = 0; i < cube->location_count; i++) {
            double value = fabs(packer->part[i]) > 1e-12 ? packer->part[i] : 0; /* less is rounding */
            packer->row[i] = touched ? cube_combine(type, packer->row[i], value) : value;
            packer->part[i] = 0;
            any |= value != 0;
        }
        touched = true;
    }
    return any;
}

/* Returns the row's number, and adds the magnitude of its values to *size. */
static uint32_t note_row(struct packer *packer, uint32_t metric, uint32_t shown, double *size)
{
    uint32_t count = packer->cube->location_count;
    enum cube_type type = packer->cube->metrics[metric].type;
    struct distinct_row row = {metric, shown, .constant = packer->row[0]};
    double low = row.constant, high = row.constant;
    for (uint32_t i = 0; i < count; i++) {
        row.total = cube_combine(type, row.total, packer->row[i]);
        low = packer->row[i] < low ? packer->row[i] : low;
        high = packer->row[i] > high ? packer->row[i] : high;
        *size += fabs(packer->row[i]);
    }
    row.range = high - low;
    row.bin = row.range > 0;
    uint64_t total_bits;
    memcpy(&total_bits, &row.total, sizeof total_bits);
    uint64_t *known = map_at(&packer->by_hash, hash_add(hash_bytes(packer->row, count * sizeof(double)), total_bits));
    if (!*known) {
        array_push(&packer->rows, row);
        *known = packer->rows.count;
    }
    return *known - 1;
}

/* A row matters by what averaging could hide of any metric that has it; times are all compared with the run's. */
static json_t *collect_metric(struct packer *packer, uint32_t metric)
{
    json_t *cells = json_array();
    ARRAY(uint32_t) numbers = {0};
    double size = 0;
    for (uint32_t shown = 0; shown < packer->paths->count && !cube_metric_is_empty(packer->cube, metric); shown++)
        if (load_row(packer, metric, shown)) {
            array_push(&numbers, note_row(packer, metric, shown, &size));
            json_array_append_new(cells, json_integer(shown));
            json_array_append_new(cells, json_integer(*array_last(&numbers)));
        }
    if (strcmp(packer->cube->metrics[metric].unit, "sec") == 0)
        size = packer->seconds = fmax(packer->seconds, size);
    ARRAY_EACH (number, &numbers) {
        struct distinct_row *row = &packer->rows.items[*number];
        row->weight = fmax(row->weight, ratio(row->range, size));
    }
    array_free(&numbers);
    return cells;
}

/* Returns the width of a number. A quarter of the budget is kept for the averaged rows. */
static size_t share_budget(struct packer *packer, double budget)
{
    size_t locations = packer->cube->location_count, varying = 0;
    double *weights = xcalloc(packer->rows.count, sizeof *weights);
    for (size_t i = 0; i < packer->rows.count; i++) {
        varying += packer->rows.items[i].bin;
        weights[i] = packer->rows.items[i].bin ? packer->rows.items[i].weight : -1;
    }
    size_t numbers = (size_t)fmax(LEAST_BUDGET_BYTES, fmin(budget, BUDGET_BYTES)) / sizeof(float);
    if (varying * locations > numbers) {
        size_t whole = numbers * 3 / 4 / locations, each = numbers / 4 / (varying - whole);
        uint32_t *order = order_by_size(weights, packer->rows.count);
        for (size_t i = whole; i < varying; i++)
            packer->rows.items[order[i]].bin = each ? (locations + each - 1) / each : locations;
        free(order);
    }
    free(weights);
    return varying * locations * sizeof(double) <= EXACT_BUDGET_BYTES ? sizeof(double) : sizeof(float);
}

static void append_number(struct page_values *values, double value)
{
    union {
        double wide;
        float narrow;
        uint64_t wide_bits;
        uint32_t narrow_bits;
    } number = {.wide = value};
    if (values->width == sizeof(float)) {
        number.narrow = (float)fmax(-1e38, fmin(value, 1e38));
        number.narrow_bits = htole32(number.narrow_bits);
    } else {
        number.wide_bits = htole64(number.wide_bits);
    }
    array_append(&values->bytes, &number, values->width);
}

static void append_row(struct packer *packer, const struct distinct_row *row, struct page_values *values)
{
    uint32_t count = packer->cube->location_count;
    json_array_append_new(values->rows, json_real(row->total));
    json_array_append_new(values->rows,
                          row->bin ? json_integer((json_int_t)values->bytes.count) : json_real(row->constant));
    json_array_append_new(values->rows, json_integer(row->bin));
    if (!row->bin)
        return;
    load_row(packer, row->metric, row->path);
    for (uint32_t first = 0; first < count; first += row->bin) {
        uint32_t length = count - first < row->bin ? count - first : row->bin;
        append_number(values, sum_of(packer->row + first, length) / length);
    }
}

struct page_values page_values_pack(struct cube *cube, const struct page_paths *paths, size_t room)
{
    enum { ROW_CHARACTERS = 36 };
    struct packer packer = {cube, paths, xcalloc(cube->location_count, sizeof(double)),
                            .part = xcalloc(cube->location_count, sizeof(double))};
    struct page_values values = {.cells = json_array(), .rows = json_array()};
    for (uint32_t metric = 0; metric < cube->metric_count; metric++)
        json_array_append_new(values.cells,
                              cube->metrics[metric].hidden ? json_array() : collect_metric(&packer, metric));
    size_t listed = json_dumpb(values.cells, NULL, 0, JSON_COMPACT) + ROW_CHARACTERS * packer.rows.count;
    values.width = share_budget(&packer, ((double)room - (double)listed) * 3 / 4); /* in Base64 */
    ARRAY_EACH (row, &packer.rows)
        append_row(&packer, row, &values);
    array_free(&packer.rows);
    map_free(&packer.by_hash);
    free(packer.row);
    free(packer.part);
    return values;
}
