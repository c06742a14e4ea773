/* Fills the report with values. Each rank sends the non-zero cells of its columns and amounts to rank 0, a location
 * at a time. */
#include "analyzer/report/parts.h"
#include "cube_writer/tree.h"
#include "cube_writer/unfinished.h"

static const enum metric_id amounts[PEARL_FIRST_COUNTER] = {
    [PEARL_VISIT_COUNT] = METRIC_visits,
    [PEARL_BYTES_PUT] = METRIC_bytes_put,
    [PEARL_BYTES_GOT] = METRIC_bytes_get,
    [PEARL_BYTES_COPIED] = METRIC_gpu_bytes,
    [PEARL_FILE_BYTES_READ] = METRIC_io_bytes_read,
    [PEARL_FILE_BYTES_WRITTEN] = METRIC_io_bytes_written,
    [PEARL_FILE_OPERATIONS] = METRIC_io_operations,
    [PEARL_TIME_PART + TIME_BLOCKED] = METRIC_comp_blocked,
    [PEARL_TIME_PART + TIME_IN_KERNEL] = METRIC_comp_kernel,
    [PEARL_TIME_PART + TIME_IN_OPENMP] = METRIC_comp_openmp,
    [PEARL_TIME_PART + TIME_OF_RECORDING] = METRIC_comp_recording,
};

/* Where the values of a column or amount go. */
struct metric_target {
    uint32_t metric;
    double scale;
};

struct value_cell {
    double value;
    uint32_t path, source; /* a column, or ANA_COLUMN_COUNT plus an amount */
};

struct cells_payload {
    uint32_t location, count;
    struct value_cell cells[];
};

struct value_filling {
    struct report_writer *report;
    struct metric_target *targets;
};

/* Counters are defined only once they turn out to have values. */
static uint32_t amount_metric(const struct report_writer *report, uint32_t amount)
{
    if (amount < PEARL_FIRST_COUNTER)
        return cube_demand_metric(report->cube, amounts[amount]);
    const struct pearl_counter *counter = &report->defs->counters.items[amount - PEARL_FIRST_COUNTER];
    enum cube_type type = counter->is_integer ? CUBE_INTEGER : CUBE_DOUBLE;
    char *name =
        xformat("%s%s", cube_find_metric(report->cube, counter->name) == CUBE_NONE && *counter->name ? "" : "counter_",
                counter->name);
    uint32_t metric = cube_add_metric(
        report->cube, &(struct cube_metric_definition){name, NULL, counter->name, counter->description,
                                                       *counter->unit ? counter->unit : "#",
                                                       counter->mode == PEARL_LEVEL ? CUBE_MAXIMUM : type});
    free(name);
    return metric;
}

static struct metric_target target_of(const struct report_writer *report, uint32_t source)
{
    double tick = pearl_seconds(report->defs, 1);
    bool is_time_part = source - ANA_COLUMN_COUNT - PEARL_TIME_PART < TIME_PARTS;
    if (source >= ANA_COLUMN_COUNT)
        return (struct metric_target){amount_metric(report, source - ANA_COLUMN_COUNT), is_time_part ? 1e-9 : 1};
    if (source < METRIC_COUNT)
        return (struct metric_target){cube_demand_metric(report->cube, source),
                                      strcmp(metric_unit(source), "sec") == 0 ? tick : 1};
    const struct tarry_pattern *pattern = &report->results->patterns->all[source].is;
    return (struct metric_target){cube_find_metric(report->cube, pattern->name),
                                  pattern->unit == TARRY_TICKS ? tick : 1};
}

/* A wait must not exceed its parent metric. So a collective's wait in MPI_Wait takes that much of the call's time
 * along, and polling in a call that belongs to no class of MPI time counts as point-to-point. */
static void move_time(const struct report_writer *report, const struct value_cell *cell, uint32_t location,
                      double seconds)
{
    const struct pearl_region *region =
        &report->defs->regions.items[report->trace->tree.paths.items[cell->path].region];
    bool unclassified = region->properties.kind == REGION_MPI_REQUEST_STATUS;
    bool completes = region->properties.kind == REGION_MPI_WAIT_ONE || region->properties.kind == REGION_MPI_WAIT_MANY;
    if (cell->source == METRIC_mpi_polling ? !unclassified : !completes)
        return;
    if (completes)
        cube_add_value(report->cube, cube_metric(report->cube, METRIC_mpi_point2point), cell->path, location, -seconds);
    cube_add_value(report->cube, cube_metric(report->cube, metric_table[cell->source].parent), cell->path, location,
                   seconds);
}

static void on_cells(void *context, const void *bytes)
{
    const struct value_filling *filling = context;
    const struct cells_payload *payload = bytes;
    for (const struct value_cell *cell = payload->cells; cell < payload->cells + payload->count; cell++) {
        const struct metric_target *target = &filling->targets[cell->source];
        if (target->metric == CUBE_NONE)
            continue;
        if (cell->source < METRIC_COUNT && metric_table[cell->source].is_unfinished) {
            cube_add_unfinished(filling->report->cube, cell->path, payload->location, cell->value * target->scale);
            continue;
        }
        cube_add_value(filling->report->cube, target->metric, cell->path, payload->location,
                       cell->value * target->scale);
        if (cell->source < METRIC_COUNT && filling->report->results->patterns->all[cell->source].delay)
            move_time(filling->report, cell, payload->location, cell->value * target->scale);
    }
}

typedef ARRAY(struct value_cell) value_cell_array;

static void collect(value_cell_array *cells, const struct ana_location_values *location, uint32_t source,
                    const double *values, size_t count)
{
    for (size_t path = 0; values && path < count; path++)
        if (values[path] != 0)
            array_push(cells, (struct value_cell){values[path], location->trace->process->global_path[path], source});
}

/* Marks the sources that some location has, so that their metrics are defined in an order that never varies. */
static void find_targets(const struct value_filling *filling, size_t count)
{
    const struct report_writer *report = filling->report;
    uint64_t *used = xcalloc(count, sizeof *used);
    ARRAY_EACH (location, &report->results->values->locations) {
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
            filling->targets[source] = report_takes_from_totals(report, source) ? (struct metric_target){CUBE_NONE, 0}
                                                                                : target_of(report, source);
    free(used);
}

void report_add_values(struct report_writer *report)
{
    struct exchange exchange;
    exchange_open(&exchange, report->trace->world);
    size_t sources = ANA_COLUMN_COUNT + PEARL_FIRST_COUNTER + report->defs->counters.count;
    struct value_filling filling = {report, xcalloc(sources, sizeof *filling.targets)};
    find_targets(&filling, sources);
    uint32_t handler = exchange_add_handler(&exchange, on_cells, &filling);
    value_cell_array cells = {0};
    ARRAY_EACH (location, &report->results->values->locations) {
        cells.count = 0;
        for (uint32_t column = 0; column < ANA_COLUMN_COUNT; column++)
            collect(&cells, location, column, ana_find_column(location, column), pearl_path_count(location->trace));
        for (uint32_t amount = 0; amount < location->trace->amounts.count; amount++) {
            const pearl_column *values = &location->trace->amounts.items[amount];
            collect(&cells, location, ANA_COLUMN_COUNT + amount, values->items, values->count);
        }
        if (!cells.count)
            continue;
        struct cells_payload *payload =
            exchange_reserve(&exchange, 0, handler, sizeof *payload + cells.count * sizeof *cells.items);
        *payload = (struct cells_payload){location->number, (uint32_t)cells.count};
        memcpy(payload->cells, cells.items, cells.count * sizeof *cells.items);
        exchange_progress(&exchange);
    }
    exchange_finish(&exchange);
    exchange_close(&exchange);
    array_free(&cells);
    free(filling.targets);
}
