/* The part of a long run's report that comes from its totals: the call paths and threads that no stretch saw, time,
 * visits and amounts, and what analysis.json says about the scaling. */
#include "analyzer/report/parts.h"
#include "cube_writer/json.h"
#include "cube_writer/unfinished.h"
#include "pearl/devices.h"
#include "pearl/scale.h"

static const struct ana_totals *totals_of(const struct report_writer *report)
{
    const struct ana_scaling *scaling = report->results->scaling;
    return scaling && scaling->totals.is_sound ? &scaling->totals : NULL;
}

static uint32_t number_region(struct intern *known, index_array *numbers, struct cube *cube,
                              const struct cube_region *region, uint32_t number)
{
    char *key = xformat("%d %s/%s", region->begin_line > 0 ? region->begin_line : 0, region->file, region->name);
    uint32_t index = intern_text(known, key);
    free(key);
    if (index == numbers->count)
        array_push(numbers, number == CUBE_NONE ? cube_add_region(cube, region) : number);
    return numbers->items[index];
}

void report_define_unseen(struct report_writer *report)
{
    const struct ana_totals *totals = totals_of(report);
    if (!totals)
        return;
    const struct cube *summary = totals->summary;
    struct cube *cube = report->cube;
    struct intern known = {0};
    index_array regions = {0};
    array_reserve(&regions, cube->region_count);
    for (uint32_t i = 0; i < cube->region_count; i++)
        number_region(&known, &regions, cube, &cube->regions[i], i);
    ARRAY_EACH (unseen, &totals->unseen) {
        const struct cube_path *path = &summary->paths[unseen->in_summary];
        uint32_t region = number_region(&known, &regions, cube, &summary->regions[path->region], CUBE_NONE);
        cube_add_path(cube, unseen->parent, region, path->file, path->line);
    }
    for (uint32_t i = 0; i < summary->location_count; i++) {
        const struct cube_location *thread = &summary->locations[i];
        if (totals->locations[i] >= report->defs->locations.count)
            cube_add_location(cube, (uint32_t)summary->processes[thread->process].rank, thread->name, thread->thread,
                              thread->type);
    }
    array_free(&regions);
    intern_free(&known);
}

/* Whether a summary measures it, and it does not follow from others. */
static bool is_total(enum metric_id id)
{
    const struct metric_row *row = &metric_table[id];
    return id == METRIC_time || id == METRIC_visits ||
           (!row->is_sum && (row->group == METRICS_ON_DEMAND || !strcmp(metric_unit(id), "bytes")));
}

bool report_takes_from_totals(const struct report_writer *report, uint32_t source)
{
    return totals_of(report) && (source >= ANA_COLUMN_COUNT || (source < METRIC_COUNT && is_total(source)));
}

/* The report's number for one of the summary's metrics, or CUBE_NONE if its values are not to be copied. */
static uint32_t define_like(struct cube *cube, const struct cube_metric *metric)
{
    if (!metric->id || metric_table[metric->id].is_counter)
        return cube_add_metric(cube, &(struct cube_metric_definition){metric->name, NULL, metric->title,
                                                                      metric->description, metric->unit, metric->type});
    return is_total(metric->id) ? cube_demand_metric(cube, metric->id) : CUBE_NONE;
}

/* Its totals are divided among its streams and call paths, so they come from the cells. */
static bool is_traced_stream(const struct report_writer *report, uint32_t location)
{
    return location < report->defs->locations.count && pearl_is_stream(report->defs, location);
}

static void copy_metric(const struct report_writer *report, uint32_t source, uint32_t target)
{
    const struct ana_totals *totals = totals_of(report);
    struct cube *summary = totals->summary;
    enum metric_id id = summary->metrics[source].id;
    double *row = xcalloc(summary->location_count, sizeof *row);
    for (uint32_t path = 0; path < summary->path_count; path++) {
        if (id == METRIC_time)
            ana_add_measured_time(summary, path, row);
        else if (!cube_accumulate(summary, source, path, 1, row))
            continue;
        for (uint32_t i = 0; i < summary->location_count; row[i++] = 0) {
            uint32_t own = row[i] != 0 && !is_traced_stream(report, totals->locations[i])
                               ? ana_path_of_total(totals, path, i)
                               : PEARL_NONE;
            if (own != PEARL_NONE && metric_table[id].is_unfinished)
                cube_add_unfinished(report->cube, own, totals->locations[i], row[i]);
            else if (own != PEARL_NONE)
                cube_add_value(report->cube, target, own, totals->locations[i], row[i]);
        }
    }
    free(row);
}

struct sent_value {
    double value;
    uint32_t path, location;
    enum metric_id metric;
};

static void send_value(byte_array *sent, const struct ana_total *cell, enum metric_id metric, double value)
{
    if (value > 0)
        array_append(sent, (&(struct sent_value){value, cell->path, cell->location, metric}),
                     sizeof(struct sent_value));
}

/* No summary counts bytes on a stream, so they grow as the visits do. */
static void send_operations(const struct report_writer *report, const struct ana_total *cell, byte_array *sent)
{
    const struct pearl_location *stream = pearl_location(report->trace, cell->location);
    send_value(sent, cell, METRIC_time, pearl_seconds(report->defs, cell->ticks));
    send_value(sent, cell, METRIC_visits, cell->visits);
    if (stream->amounts.count > PEARL_BYTES_COPIED && cell->own_path < stream->amounts.items[PEARL_BYTES_COPIED].count)
        send_value(sent, cell, METRIC_gpu_bytes,
                   round(stream->amounts.items[PEARL_BYTES_COPIED].items[cell->own_path] *
                         stream->scales[cell->own_path].visits));
}

void report_add_totals(struct report_writer *report)
{
    const struct ana_totals *totals = totals_of(report);
    if (!totals)
        return;
    for (uint32_t i = 0; report->is_root && i < totals->summary->metric_count; i++) {
        uint32_t target = define_like(report->cube, &totals->summary->metrics[i]);
        if (target != CUBE_NONE)
            copy_metric(report, i, target);
    }
    byte_array own = {0};
    ARRAY_EACH (cell, &totals->cells) {
        send_value(&own, cell, METRIC_time_unexplained, pearl_seconds(report->defs, cell->unexplained));
        if (is_traced_stream(report, cell->location))
            send_operations(report, cell, &own);
    }
    byte_array all = communicator_concatenate(report->trace->world, &own);
    if (report->is_root)
        cube_demand_metric(report->cube, METRIC_time_unexplained);
    for (size_t i = 0; i < all.count / sizeof(struct sent_value); i++) {
        const struct sent_value *each = (const struct sent_value *)all.items + i;
        cube_add_value(report->cube, cube_demand_metric(report->cube, each->metric), each->path, each->location,
                       each->value);
    }
    array_free(&all);
}

uint64_t report_instances(const struct report_writer *report, uint32_t path, uint64_t traced)
{
    const struct ana_scaling *scaling = report->results->scaling;
    return scaling ? pearl_times(traced, scaling->visit_factors[path]) : traced;
}

json_t *report_scaling(const struct report_writer *report)
{
    const struct ana_scaling *scaling = report->results->scaling;
    if (!scaling)
        return NULL;
    return json_pack("{sI so sb so*}", "stretches", (json_int_t)report->trace->periods.count, "traced_seconds",
                     report_seconds(report, (double)scaling->traced), "scaled", scaling->totals.is_sound, "problem",
                     scaling->totals.is_sound ? NULL : cube_json_text(scaling->totals.trouble.message));
}
