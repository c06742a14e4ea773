/* Multiplies what the analysis has counted in the stretches: waits, delay costs and the critical path. */
#include "analyzer/scale/scale.h"
#include "pearl/scale.h"

static bool is_unfinished(uint32_t column)
{
    return column < METRIC_COUNT && metric_table[column].is_unfinished;
}

static bool is_time(const struct ana_patterns *patterns, uint32_t column)
{
    return column < METRIC_COUNT ? !strcmp(metric_unit(column), "sec") : patterns->all[column].is.unit == TARRY_TICKS;
}

/* The report takes these from the totals, and the remedies compare them with the visits as traced. */
static bool is_volume(uint32_t column)
{
    return column < METRIC_COUNT && !strcmp(metric_unit(column), "bytes");
}

/* The costs that lie on the causes of waits, and not on the waiting call path or on serial code. */
static bool is_cost_of_waits(uint32_t column)
{
    for (enum delay_kind kind = DELAY_NONE + 1; kind < DELAY_KIND_COUNT; kind++)
        if (column == delay_metrics[kind].short_term || column == delay_metrics[kind].long_term)
            return kind != DELAY_OMP_IDLE;
    return false;
}

static double hanging_in(const struct ana_location_values *location, size_t path)
{
    double ticks = 0;
    for (uint32_t column = 0; location->trace->unfinished.count && column < METRIC_COUNT; column++)
        ticks +=
            is_unfinished(column) && ana_find_column(location, column) ? ana_find_column(location, column)[path] : 0;
    return ticks;
}

/* A correction of the clocks may have made calls longer, and no wait may exceed its total. */
static void refresh_factors(const struct ana_scaling *scaling, const struct ana_location_values *location)
{
    double *explained = xcalloc(pearl_path_count(location->trace), sizeof *explained);
    ANA_EACH_TOTAL (cell, &scaling->totals, location->number)
        if (cell->own_path != PEARL_NONE)
            explained[cell->own_path] += cell->ticks - cell->unexplained;
    for (size_t path = 0; path < pearl_path_count(location->trace); path++) {
        double traced = ana_find_column(location, METRIC_time)[path] - hanging_in(location, path);
        location->trace->scales[path].time = traced > 0 ? explained[path] / traced : 0;
    }
    free(explained);
}

/* Their sums do not depend on the number of ranks. Rounding down keeps the waits within their call. */
static double whole_ticks(double ticks)
{
    return floor(ticks + 1e-3);
}

/* A device idles in the call paths of threads. */
static struct pearl_factors factors_of_threads(const struct pearl_trace *trace, const struct pearl_process *process,
                                               size_t path)
{
    uint32_t thread = 0;
    while (thread + 1 < process->location_count &&
           pearl_location(trace, process->first_location + thread)->scales[path].time <= 0)
        thread++;
    return pearl_location(trace, process->first_location + thread)->scales[path];
}

/* By call path of the location's process: a column's values in the whole run. The caller frees the result. */
static double *scaled_column(const struct ana_scaling *scaling, const struct ana_patterns *patterns,
                             const struct ana_location_values *location, uint32_t column)
{
    size_t count = pearl_path_count(location->trace);
    const double *values = ana_find_column(location, column);
    double *scaled = xcalloc(count, sizeof *scaled);
    bool by_time = is_time(patterns, column);
    for (size_t path = 0; path < count; path++) {
        struct pearl_factors factors = column == METRIC_gpu_idle
                                           ? factors_of_threads(scaling->trace, location->trace->process, path)
                                           : location->trace->scales[path];
        double hanging = is_unfinished(column) ? values[path] : column == METRIC_time ? hanging_in(location, path) : 0;
        scaled[path] = by_time ? whole_ticks((values[path] - hanging) * factors.time) + hanging
                               : round(values[path] * factors.visits);
    }
    if (is_unfinished(column))
        ANA_EACH_TOTAL (cell, &scaling->totals, location->number)
            if (cell->own_path != PEARL_NONE && values[cell->own_path] > 0)
                scaled[cell->own_path] = fmax(scaled[cell->own_path], cell->unfinished);
    return scaled;
}

void ana_scale_statistics(const struct ana_scaling *scaling, const struct ana_patterns *patterns,
                          const struct ana_values *values, struct ana_statistics *statistics)
{
    if (!scaling || !scaling->totals.is_sound)
        return;
    bool has_entries[ANA_COLUMN_COUNT] = {0};
    ARRAY_EACH (entry, &statistics->entries) {
        has_entries[entry->pattern] = true;
        entry->total = 0;
    }
    ARRAY_EACH (location, &values->locations) {
        refresh_factors(scaling, location);
        for (uint32_t column = 0; column < ANA_COLUMN_COUNT; column++) {
            if (!has_entries[column] || !ana_find_column(location, column))
                continue;
            double *scaled = scaled_column(scaling, patterns, location, column);
            for (size_t path = 0; path < pearl_path_count(location->trace); path++)
                if (scaled[path] > 0)
                    ana_statistics_of(statistics, column, location->trace->process->global_path[path])->total +=
                        (uint64_t)llround(scaled[path]);
            free(scaled);
        }
    }
}

/* Collective. What each of the ranking's longest was multiplied by. The caller frees the result. */
static double *factors_of_waits(const struct pearl_trace *trace, const struct ana_values *values,
                                const struct ana_ranking *ranking)
{
    size_t count = ranking->longest.count;
    double *factors = xcalloc(count + 1, sizeof *factors); /* at first the ticks as traced, which are whole */
    struct map numbers = {0};
    ARRAY_EACH (entry, &ranking->longest)
        *map_at(&numbers, pearl_pair(entry->pattern, entry->path)) = (uint64_t)(entry - ranking->longest.items);
    ARRAY_EACH (location, &values->locations)
        for (uint32_t column = 0; column < ANA_COLUMN_COUNT; column++) {
            const double *own = ana_find_column(location, column);
            for (size_t path = 0; own && path < pearl_path_count(location->trace); path++) {
                uint64_t key = pearl_pair(column, location->trace->process->global_path[path]);
                const uint64_t *number = own[path] > 0 ? map_find(&numbers, key) : NULL;
                if (number)
                    factors[*number] += own[path];
            }
        }
    communicator_reduce_double(trace->world, REDUCE_SUM, factors, count);
    for (size_t i = 0; i < count; i++)
        factors[i] = factors[i] > 0 ? (double)ranking->longest.items[i].total / factors[i] : 0;
    map_free(&numbers);
    return factors;
}

/* What one call path of one process has caused. */
struct caused_waiting {
    double traced, scaled;
};

struct caused_table {
    struct map numbers; /* from (process, call path of the whole trace), plus 1 */
    ARRAY(struct caused_waiting) sums;
};

/* A cost grows as the wait does, however often its cause was traced. */
static struct caused_table scale_links(struct ana_delay_costs *costs, const double *factors)
{
    struct caused_table table = {0};
    ARRAY_EACH (link, &costs->links) {
        uint64_t *number = map_at(&table.numbers, pearl_pair(link->process, link->path));
        *number = *number ? *number : table.sums.count + 1;
        array_extend(&table.sums, *number);
        table.sums.items[*number - 1].traced += link->ticks;
        link->ticks *= factors[link->waiting_path];
        link->direct *= factors[link->waiting_path];
        table.sums.items[*number - 1].scaled += link->ticks;
    }
    return table;
}

static void scale_column(const struct ana_scaling *scaling, const struct ana_patterns *patterns,
                         const struct caused_table *caused, struct ana_location_values *location, uint32_t column)
{
    const struct pearl_process *process = location->trace->process;
    double *scaled = scaled_column(scaling, patterns, location, column), *values = ana_column(location, column);
    bool is_cost = is_cost_of_waits(column);
    for (size_t path = 0; path < process->tree.paths.count; path++) {
        const uint64_t *number = is_cost && values[path] > 0
                                     ? map_find(&caused->numbers, pearl_pair(process->rank, process->global_path[path]))
                                     : NULL;
        const struct caused_waiting *sums = number ? &caused->sums.items[*number - 1] : NULL;
        values[path] = sums && sums->traced > 0 ? values[path] * sums->scaled / sums->traced : scaled[path];
    }
    free(scaled);
}

static void scale_time_parts(const struct pearl_location *location)
{
    for (size_t part = PEARL_TIME_PART; part < min_u64(PEARL_FIRST_COUNTER, location->amounts.count); part++)
        for (size_t path = 0; path < location->amounts.items[part].count; path++)
            location->amounts.items[part].items[path] *= location->scales[path].time;
}

void ana_scale_values(const struct ana_scaling *scaling, const struct ana_patterns *patterns, struct ana_values *values,
                      const struct ana_ranking *ranking, struct ana_delay_costs *costs)
{
    if (!scaling)
        return;
    double *factors = factors_of_waits(scaling->trace, values, ranking);
    struct caused_table caused = scale_links(costs, factors);
    uint64_t unattributed = 0;
    ARRAY_EACH (location, &values->locations) {
        /* The time comes first, as it reads the unfinished waits as they were traced. */
        for (uint32_t column = METRIC_time; column < ANA_COLUMN_COUNT; column++)
            if (ana_find_column(location, column) && !is_volume(column))
                scale_column(scaling, patterns, &caused, location, column);
        scale_time_parts(location->trace);
        const double *lost = ana_find_column(location, METRIC_delay_unattributed);
        for (size_t path = 0; lost && path < pearl_path_count(location->trace); path++)
            unattributed += (uint64_t)llround(lost[path]);
    }
    communicator_reduce_u64(scaling->trace->world, REDUCE_SUM, &unattributed, 1);
    costs->unattributed = (double)unattributed;
    map_free(&caused.numbers);
    array_free(&caused.sums);
    free(factors);
}
