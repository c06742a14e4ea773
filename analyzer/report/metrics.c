/* The report's metric tree, and the values that go into it. */
#include "analyzer/report/parts.h"
#include "cube_writer/tree.h"

enum need { MPI = 1, OPENMP = 2, PATH = 4, CAUSES = 8 };

#define SUM CUBE_SUM_OF_CHILDREN
static const struct {
    unsigned needs;
    struct cube_metric_definition definition;
} own_metrics[] = {
#define METRIC(needs, name, parent, title, unit, formula, description) \
    {needs, {name, parent, title, description, unit, CUBE_DOUBLE, formula}},
#include "analyzer/report/metrics.def"
#undef METRIC
};

static const struct {
    const char *metric;
    bool ticks;
} columns[] = {
    {"time", true},
#define COLUMN(id, metric, ticks) {metric, ticks},
#include "analyzer/columns.def"
#undef COLUMN
};

static const struct cube_metric_definition amounts[PEARL_FIRST_COUNTER] = {
    [PEARL_VISIT_COUNT] = {.name = "visits"},
    [PEARL_BYTES_PUT] = {.name = "bytes_put"},
    [PEARL_BYTES_GOT] = {.name = "bytes_get"},
    [PEARL_FILE_BYTES_READ] = {"io_bytes_read", NULL, "File bytes read", "Bytes read from files.", "bytes",
                               CUBE_INTEGER, NULL},
    [PEARL_FILE_BYTES_WRITTEN] = {"io_bytes_written", NULL, "File bytes written", "Bytes written to files.", "bytes",
                                  CUBE_INTEGER, NULL},
    [PEARL_FILE_OPERATIONS] = {"io_operations", NULL, "File reads and writes", "Reads and writes of files.", "occ",
                               CUBE_INTEGER, NULL},
};

static bool define_pattern(struct cube *cube, const struct ana_pattern *pattern, struct error *err)
{
    static const char *const units[] = {[TARRY_TICKS] = "sec", [TARRY_OCCURRENCES] = "occ", [TARRY_BYTES] = "bytes"};
    const struct tarry_pattern *is = &pattern->is;
    struct cube_metric_definition definition = {
        is->name,    is->parent,      is->title,
        is->meaning, units[is->unit], is->unit == TARRY_TICKS ? CUBE_DOUBLE : CUBE_INTEGER,
        NULL};
    if (pattern->is_users && cube_find_metric(cube, is->name) != CUBE_NONE)
        return error_set(err, "a pattern is called %s, like another metric", is->name);
    if (pattern->is_users && is->parent && cube_find_metric(cube, "mpi") != CUBE_NONE) {
        uint32_t parent = cube_find_metric(cube, is->parent);
        if (parent == CUBE_NONE || strcmp(cube->metrics[parent].unit, definition.unit) != 0)
            return error_set(err, "the parent of the pattern %s, %s, is no metric of the same unit", is->name,
                             is->parent);
    }
    cube_add_metric(cube, &definition);
    return true;
}

bool report_define_metrics(struct report *report, struct error *err)
{
    struct cube *cube = report->cube;
    const struct ana_patterns *patterns = report->analysis->patterns;
    cube_add_standard_metrics(cube, CUBE_FROM_TRACE);
    for (uint32_t i = 0; i < ANA_BUILTIN_COUNT; i++)
        define_pattern(cube, &patterns->all[i], err);
    unsigned has = (cube_find_metric(cube, "mpi") != CUBE_NONE ? MPI : 0) |
                   (cube_find_metric(cube, "omp_time") != CUBE_NONE ? OPENMP : 0);
    if (has || cube_find_metric(cube, "pthread_time") != CUBE_NONE)
        has |= (report->options->critical_path ? PATH : 0) | (report->options->root_causes ? CAUSES : 0);
    for (size_t i = 0; i < LENGTH(own_metrics); i++) {
        struct cube_metric_definition definition = own_metrics[i].definition;
        if (definition.unit && strcmp(definition.unit, "sec") != 0)
            definition.type = CUBE_INTEGER;
        if (!(own_metrics[i].needs & ~has))
            cube_add_metric(cube, &definition);
    }
    for (uint32_t i = ANA_BUILTIN_COUNT; i < patterns->count; i++)
        if (!define_pattern(cube, &patterns->all[i], err))
            return false;
    return true;
}

/* Where the values of a column or amount go. */
struct target {
    uint32_t metric;
    double scale;
};

struct cell {
    double value;
    uint32_t path, source; /* a column, or ANA_COLUMN_COUNT plus an amount */
};

struct cells_letter {
    uint32_t location, count;
    struct cell cells[];
};

struct filling {
    struct report *report;
    struct target *targets;
};

static uint32_t delay_metric(struct cube *cube, uint32_t column)
{
    static const char *const kinds[ANA_DELAY_KINDS] = {"",    "latesender", "latereceiver", "barrier", "n21",
                                                       "12n", "n2n",        "ompbarrier",   "ompidle", "other"};
    uint32_t kind = (column - ANA_SHORT_TERM) % ANA_DELAY_KINDS;
    char name[64];
    snprintf(name, sizeof name, "delay_%s%s", kinds[kind],
             column >= ANA_LONG_TERM && kind != ANA_DELAY_OTHER ? "_longterm" : "");
    return cube_find_metric(cube, name);
}

/* Counters are defined only once they turn out to have values. */
static uint32_t amount_metric(const struct report *report, uint32_t amount)
{
    if (amount < PEARL_FILE_BYTES_READ)
        return cube_find_metric(report->cube, amounts[amount].name);
    if (amount < PEARL_FIRST_COUNTER)
        return cube_add_metric(report->cube, &amounts[amount]);
    const struct pearl_counter *counter = &report->defs->counters.items[amount - PEARL_FIRST_COUNTER];
    enum cube_type type = counter->is_integer ? CUBE_INTEGER : CUBE_DOUBLE;
    char *name =
        xformat("%s%s", cube_find_metric(report->cube, counter->name) == CUBE_NONE && *counter->name ? "" : "counter_",
                counter->name);
    uint32_t metric = cube_add_metric(
        report->cube, &(struct cube_metric_definition){name, NULL, counter->name, counter->description,
                                                       *counter->unit ? counter->unit : "#",
                                                       counter->mode == PEARL_LEVEL ? CUBE_MAXIMUM : type, NULL});
    free(name);
    return metric;
}

static struct target target_of(const struct report *report, uint32_t source)
{
    double tick = pearl_seconds(report->defs, 1);
    if (source >= ANA_COLUMN_COUNT)
        return (struct target){amount_metric(report, source - ANA_COLUMN_COUNT), 1};
    if (source >= ANA_SHORT_TERM)
        return (struct target){delay_metric(report->cube, source), tick};
    if (source >= ANA_TIME)
        return (struct target){cube_find_metric(report->cube, columns[source - ANA_TIME].metric),
                               columns[source - ANA_TIME].ticks ? tick : 1};
    const struct tarry_pattern *pattern = &report->analysis->patterns->all[source].is;
    return (struct target){cube_find_metric(report->cube, pattern->name), pattern->unit == TARRY_TICKS ? tick : 1};
}

/* A wait must not exceed its parent metric. So a collective's wait in MPI_Wait takes that much of the call's time
 * along, and polling in a call that no class of MPI time claims counts as point-to-point. */
static void move_time(const struct report *report, const struct cell *cell, uint32_t location, double seconds)
{
    const struct pearl_region *region =
        &report->defs->regions.items[report->trace->tree.paths.items[cell->path].region];
    bool unclaimed = strcasecmp(region->name, "MPI_Request_get_status") == 0;
    bool completes = region->kind == PEARL_MPI_WAIT_ONE || region->kind == PEARL_MPI_WAIT_MANY;
    if (cell->source == ANA_POLLING ? !unclaimed : !completes)
        return;
    const char *to = report->analysis->patterns->all[cell->source].is.parent;
    if (completes)
        cube_add_value(report->cube, cube_find_metric(report->cube, "mpi_point2point"), cell->path, location, -seconds);
    cube_add_value(report->cube, cube_find_metric(report->cube, to), cell->path, location, seconds);
}

static void on_cells(void *context, const void *bytes)
{
    const struct filling *filling = context;
    const struct cells_letter *letter = bytes;
    for (const struct cell *cell = letter->cells; cell < letter->cells + letter->count; cell++) {
        const struct target *target = &filling->targets[cell->source];
        cube_add_value(filling->report->cube, target->metric, cell->path, letter->location,
                       cell->value * target->scale);
        if (cell->source == ANA_POLLING || (cell->source >= ANA_BARRIER_WAIT && cell->source <= ANA_COMMUNICATOR_WAIT))
            move_time(filling->report, cell, letter->location, cell->value * target->scale);
    }
}

typedef ARRAY(struct cell) cell_array;

static void collect(cell_array *cells, const struct ana_location *location, uint32_t source, const double *values,
                    size_t count)
{
    for (size_t path = 0; values && path < count; path++)
        if (values[path] != 0)
            array_push(cells, (struct cell){values[path], location->trace->process->global_path[path], source});
}

/* Marks the sources that some location has, so that their metrics are defined in an order that never varies. */
static void find_targets(const struct filling *filling, size_t count)
{
    const struct report *report = filling->report;
    uint64_t *used = xcalloc(count, sizeof *used);
    ANA_EACH_LOCATION(location, report->analysis)
    {
        for (uint32_t column = 0; column < ANA_COLUMN_COUNT; column++)
            used[column] |= location->column_slot[column];
        for (size_t amount = 0; amount < location->trace->amounts.count; amount++)
            used[ANA_COLUMN_COUNT + amount] |= location->trace->amounts.items[amount].count;
    }
    used[ANA_COLUMN_COUNT + PEARL_FILE_BYTES_READ] = used[ANA_COLUMN_COUNT + PEARL_FILE_BYTES_WRITTEN] =
        used[ANA_COLUMN_COUNT + PEARL_FILE_OPERATIONS];
    communicator_reduce_u64(report->trace->world, REDUCE_MAX, used, count);
    for (uint32_t source = 0; report->is_root && source < count; source++)
        if (used[source])
            filling->targets[source] = target_of(report, source);
    free(used);
}

void report_add_values(struct report *report)
{
    struct exchange *mail = &report->analysis->mail;
    size_t sources = ANA_COLUMN_COUNT + PEARL_FIRST_COUNTER + report->defs->counters.count;
    struct filling filling = {report, xcalloc(sources, sizeof *filling.targets)};
    find_targets(&filling, sources);
    uint32_t box = exchange_add_handler(mail, on_cells, &filling);
    cell_array cells = {0};
    ANA_EACH_LOCATION(location, report->analysis)
    {
        cells.count = 0;
        for (uint32_t column = 0; column < ANA_COLUMN_COUNT; column++)
            collect(&cells, location, column, ana_find_column(location, column), ana_path_count(location));
        for (uint32_t amount = 0; amount < location->trace->amounts.count; amount++) {
            const pearl_column *values = &location->trace->amounts.items[amount];
            collect(&cells, location, ANA_COLUMN_COUNT + amount, values->items, values->count);
        }
        if (!cells.count)
            continue;
        struct cells_letter *letter =
            exchange_reserve(mail, 0, box, sizeof *letter + cells.count * sizeof *cells.items);
        *letter = (struct cells_letter){location->number, (uint32_t)cells.count};
        memcpy(letter->cells, cells.items, cells.count * sizeof *cells.items);
        exchange_progress(mail);
    }
    exchange_finish(mail);
    array_free(&cells);
    free(filling.targets);
}
