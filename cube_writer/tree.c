#include "cube_writer/tree.h"
#include "cube_writer/balance.h"
#include "cube_writer/store.h"

struct region_filter {
    uint32_t source;
    bool *passes; /* by region */
};

/* What is on the cube's call paths. */
struct region_usage {
    bool *regions;
    unsigned models; /* a bit for each */
    bool creates_pthreads;
};

static struct region_usage find_usage(const struct cube *cube)
{
    struct region_usage usage = {.regions = xcalloc(cube->region_count, sizeof(bool)), .models = 1U << MODEL_NONE};
    for (uint32_t path = 0; path < cube->path_count; path++) {
        enum region_kind kind = cube->regions[cube->paths[path].region].properties.kind;
        usage.regions[cube->paths[path].region] = true;
        /* The counts of all communication are in MPI's trees. */
        usage.models |= 1U << region_model(kind) | (unsigned)region_communicates(kind) << MODEL_MPI;
        usage.creates_pthreads |= kind == REGION_PTHREAD_CREATE;
    }
    return usage;
}

static bool filter_row(struct cube *cube, void *state, uint32_t path, double factor, double *row)
{
    const struct region_filter *filter = state;
    return filter->passes[cube->paths[path].region] && cube_accumulate_own(cube, filter->source, path, factor, row);
}

static void attach_filter(struct cube *cube, uint32_t metric, const struct metric_filter *rule, const bool *is_used)
{
    uint32_t source = cube_metric(cube, rule->source);
    if (source == CUBE_NONE)
        return;
    struct region_filter *filter = cube_allocate(cube, 1, sizeof *filter);
    *filter = (struct region_filter){source, cube_allocate(cube, cube->region_count, sizeof(bool))};
    for (uint32_t i = 0; i < cube->region_count; i++) {
        filter->passes[i] = is_used[i] && metric_filter_takes(rule, cube->regions[i].properties);
        if (filter->passes[i])
            cube_set_source(cube, metric, filter_row, filter);
    }
}

/* Returns CUBE_NONE unless the metric is new. One that the cube brought along keeps its values. */
static uint32_t define(struct cube *cube, enum metric_id id)
{
    const struct metric_row *row = &metric_table[id];
    uint32_t existing = cube_metric(cube, id), parent = cube_metric(cube, row->parent);
    if (existing != CUBE_NONE && parent != CUBE_NONE)
        cube_adopt_metric(cube, existing, parent);
    if (existing != CUBE_NONE)
        return CUBE_NONE;
    struct cube_metric_definition definition = {row->name,  row->parent ? metric_table[row->parent].name : NULL,
                                                row->title, row->description,
                                                row->unit,  row->type};
    uint32_t metric = cube_add_metric(cube, &definition);
    if (metric != CUBE_NONE)
        cube->metrics[metric].values->sums_children = row->is_sum;
    return metric;
}

static void add_groups(struct cube *cube, unsigned groups, enum cube_origin origin)
{
    struct region_usage usage = find_usage(cube);
    uint32_t added[METRIC_COUNT];
    EACH_METRIC (id) {
        const struct metric_row *row = &metric_table[id];
        /* POSIX threads do not share their master's call paths, so there is nothing to compare. */
        bool wanted = row->group & groups && usage.models & 1U << row->needs &&
                      (!row->is_traced || origin == CUBE_FROM_TRACE) && !(row->balance && usage.creates_pthreads);
        added[id] = wanted ? define(cube, id) : CUBE_NONE;
    }

    /* Only now, as a rule may name metrics further down. */
    struct cube_balance *balance = NULL;
    EACH_METRIC (id) {
        const struct metric_row *row = &metric_table[id];
        if (added[id] == CUBE_NONE)
            continue;
        for (const enum metric_id *term = row->difference; term && *term; term++)
            cube_add_term(cube, added[id], cube_metric(cube, *term), term == row->difference ? 1 : -1);
        attach_filter(cube, added[id], &row->filter, usage.regions);
        if (row->balance) {
            balance = balance ? balance : cube_balance_prepare(cube);
            cube_balance_attach(cube, balance, added[id], row->balance);
        }
        if (row->balance == BALANCE_IDLE)
            cube_add_term(cube, cube_metric(cube, METRIC_time), added[id], 1);
    }
    free(usage.regions);
}

void cube_add_standard_metrics(struct cube *cube, enum cube_origin origin)
{
    /* A raw profile counts the bytes of messages and collectives together, so its metrics step aside. */
    uint32_t sent = cube_metric(cube, METRIC_bytes_sent), received = cube_metric(cube, METRIC_bytes_received);
    if (sent != CUBE_NONE && received != CUBE_NONE) {
        cube_set_aside(cube, sent, METRIC_profile_sent);
        cube_set_aside(cube, received, METRIC_profile_received);
    }
    add_groups(cube, METRICS_STANDARD, origin);
}

void cube_add_metric_groups(struct cube *cube, unsigned groups)
{
    add_groups(cube, groups, CUBE_FROM_TRACE);
}

uint32_t cube_demand_metric(struct cube *cube, enum metric_id id)
{
    if (metric_table[id].group == METRICS_ON_DEMAND) {
        cube_demand_metric(cube, metric_table[id].parent);
        define(cube, id);
    }
    return cube_metric(cube, id);
}

enum cube_activity cube_activity_of(struct region_properties region)
{
    if (region_communicates(region.kind))
        return metric_times(METRIC_mpi_io, region) ? CUBE_IN_MPI_IO : CUBE_IN_MPI;
    if (metric_times(METRIC_overhead, region))
        return CUBE_IN_OVERHEAD;
    for (const enum metric_id *term = metric_table[METRIC_comp].difference + 1; *term; term++)
        if (metric_times(*term, region))
            return CUBE_IN_OTHER_RUNTIME;
    return CUBE_COMPUTING;
}
