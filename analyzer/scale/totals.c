#include "analyzer/scale/totals.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/sort.h"
#include "cube_writer/read.h"
#include "cube_writer/text.h"
#include "cube_writer/unfinished.h"
#include "pearl/devices.h"

#include <libgen.h>
#include <math.h>

struct totals_reading {
    const struct pearl_trace *trace;
    struct ana_totals *totals;
    struct intern keys;
    index_array paths; /* by key */
    byte_array *cells; /* by rank of scout */
    double *lasted;    /* by the summary's location */
};

static const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

/* The place of a call path's number, which is PEARL_NONE if the path is new. */
static uint32_t *path_named(struct totals_reading *reading, uint32_t parent, const char *name, const char *file,
                            const char *site_file, uint32_t site_line)
{
    char *key = xformat("%u %u %s/%s/%s", parent, site_line, base_name(site_file), base_name(file), name);
    cube_clean_text(key, strlen(key));
    uint32_t number = intern_text(&reading->keys, key);
    free(key);
    if (number == reading->paths.count)
        array_push(&reading->paths, PEARL_NONE);
    return &reading->paths.items[number];
}

/* A summary does not know where an operation was launched. The first such call path stands for all, until
 * ana_divide_device_totals(). */
static uint32_t parent_in_key(struct region_properties region, uint32_t parent)
{
    return region_model(region.kind) == MODEL_DEVICE ? PEARL_NONE : parent;
}

static void name_traced_paths(struct totals_reading *reading)
{
    const struct pearl_trace *trace = reading->trace;
    for (uint32_t i = 0; i < trace->tree.paths.count; i++) {
        const struct pearl_path *path = &trace->tree.paths.items[i];
        const struct pearl_region *region = &trace->defs->regions.items[path->region];
        struct pearl_site site =
            path->site == PEARL_NONE ? (struct pearl_site){"", 0} : trace->defs->sites.items[path->site];
        uint32_t *number = path_named(reading, parent_in_key(region->properties, path->parent), region->name,
                                      region->file, site.file, site.line);
        *number = *number == PEARL_NONE ? i : *number;
    }
}

static uint32_t traced_caller(const struct totals_reading *reading, uint32_t path)
{
    size_t traced = reading->trace->tree.paths.count;
    return path < traced ? path : reading->totals->unseen.items[path - traced].traced_caller;
}

static uint32_t find_or_add_child(struct totals_reading *reading, uint32_t parent, uint32_t in_summary)
{
    struct ana_totals *totals = reading->totals;
    const struct cube_path *path = &totals->summary->paths[in_summary];
    const struct cube_region *region = &totals->summary->regions[path->region];
    uint32_t *number = path_named(reading, parent_in_key(region->properties, parent), region->name, region->file,
                                  path->file, path->line > 0 ? (uint32_t)path->line : 0);
    if (*number == PEARL_NONE) {
        *number = (uint32_t)(reading->trace->tree.paths.count + totals->unseen.count);
        array_push(&totals->unseen, (struct ana_unseen_path){in_summary, parent, traced_caller(reading, parent)});
    }
    return *number;
}

uint32_t ana_path_of_total(const struct ana_totals *totals, uint32_t path, uint32_t location)
{
    uint32_t root = (uint32_t)totals->roots[totals->summary->locations[location].process];
    if (totals->summary->paths[path].links.parent == CUBE_NONE)
        return root;
    const uint64_t *number = map_find(&totals->paths, pearl_pair(root, path));
    return number ? (uint32_t)*number : PEARL_NONE;
}

/* Each program of a job has a root of its own in the trace, but the summary has one for all. */
static uint32_t find_or_add_path(struct totals_reading *reading, uint32_t path, uint32_t location)
{
    struct ana_totals *totals = reading->totals;
    uint32_t root = (uint32_t)totals->roots[totals->summary->locations[location].process], number;
    index_array unknown = {0};
    for (; (number = ana_path_of_total(totals, path, location)) == PEARL_NONE;
         path = totals->summary->paths[path].links.parent)
        array_push(&unknown, path);
    while (unknown.count) {
        path = unknown.items[--unknown.count];
        number = find_or_add_child(reading, number, path);
        *map_at(&totals->paths, pearl_pair(root, path)) = number;
    }
    array_free(&unknown);
    return number;
}

static void find_locations(const struct pearl_defs *defs, struct ana_totals *totals)
{
    struct map numbers = {0};
    for (uint32_t i = 0; i < defs->locations.count; i++)
        if (defs->locations.items[i].type == PEARL_CPU_THREAD)
            *map_at(&numbers, pearl_pair(pearl_process_of(defs, i), (uint32_t)(defs->locations.items[i].id >> 32))) = i;
    const struct cube *summary = totals->summary;
    totals->locations = xcalloc(summary->location_count, sizeof *totals->locations);
    for (uint32_t i = 0, next = (uint32_t)defs->locations.count; i < summary->location_count; i++) {
        const struct cube_location *location = &summary->locations[i];
        uint32_t rank = (uint32_t)summary->processes[location->process].rank;
        const struct pearl_process_def *process = &defs->processes.items[rank];
        uint32_t device = location->type == CUBE_GPU
                              ? pearl_find_device(defs, process->first_location,
                                                  process->first_location + process->location_count, location->name)
                              : PEARL_NONE;
        const uint64_t *number =
            location->type == CUBE_GPU ? NULL : map_find(&numbers, pearl_pair(rank, (uint32_t)location->thread));
        totals->locations[i] = device != PEARL_NONE ? device : number ? (uint32_t)*number : next++;
    }
    map_free(&numbers);
}

void ana_add_measured_time(struct cube *summary, uint32_t path, double *row)
{
    bool has_parts = cube_metric(summary, METRIC_execution) != CUBE_NONE;
    cube_accumulate(summary, cube_metric(summary, has_parts ? METRIC_execution : METRIC_time), path, 1, row);
    cube_accumulate(summary, cube_metric(summary, METRIC_overhead), path, 1, row);
}

void ana_add_unfinished_time(struct cube *summary, uint32_t path, double *row)
{
    enum metric_id metric = metric_of_unfinished(summary->regions[summary->paths[path].region].properties);
    if (metric)
        cube_accumulate(summary, cube_metric(summary, metric), path, 1, row);
}

static bool is_amount(double value)
{
    return value >= 0 && value < 1e18;
}

/* False if a value is impossible. */
static bool read_path(struct totals_reading *reading, uint32_t path, const struct ana_total *kind, double *rows)
{
    struct cube *summary = reading->totals->summary;
    size_t count = summary->location_count;
    double *time = memset(rows, 0, 3 * count * sizeof *rows), *visits = time + count, *unfinished = visits + count;
    double second = (double)reading->trace->defs->ticks_per_second;
    ana_add_measured_time(summary, path, time);
    cube_accumulate(summary, cube_metric(summary, METRIC_visits), path, 1, visits);
    ana_add_unfinished_time(summary, path, unfinished);
    for (uint32_t i = 0; i < count; i++) {
        struct ana_total cell = *kind;
        cell.ticks = round(second * time[i]);
        cell.visits = visits[i];
        cell.unfinished = round(second * unfinished[i]);
        if (!is_amount(cell.ticks) || !is_amount(cell.visits) || !is_amount(cell.unfinished))
            return false;
        if (cell.ticks == 0 && cell.visits == 0)
            continue;
        reading->lasted[i] += cell.ticks;
        cell.ticks = fmax(0, cell.ticks - cell.unfinished);
        cell.location = reading->totals->locations[i];
        cell.path = find_or_add_path(reading, path, i);
        cell.traced_caller = traced_caller(reading, cell.path);
        if (cell.location < reading->trace->defs->locations.count)
            array_append(&reading->cells[pearl_location_owner(reading->trace, cell.location)], &cell, sizeof cell);
    }
    return true;
}

static bool read_paths(struct totals_reading *reading)
{
    const struct cube *summary = reading->totals->summary;
    struct ana_total *kinds = xcalloc(summary->region_count, sizeof *kinds);
    for (uint32_t i = 0; i < summary->region_count; i++) {
        kinds[i].activity = cube_activity_of(summary->regions[i].properties);
        kinds[i].is_judged = kinds[i].activity != CUBE_IN_OVERHEAD &&
                             !metric_times(METRIC_mpi_init_exit, summary->regions[i].properties);
    }
    double *rows = xcalloc(3 * (size_t)summary->location_count, sizeof *rows);
    bool ok = true;
    for (uint32_t path = 0; ok && path < summary->path_count; path++)
        ok = read_path(reading, path, &kinds[summary->paths[path].region], rows);
    for (uint32_t i = 0; i < summary->location_count; i++)
        reading->totals->length = max_u64(reading->totals->length, (uint64_t)fmin(reading->lasted[i], 1e18));
    free(rows);
    free(kinds);
    return ok;
}

/* The file lists its processes host by host. From here on `roots` is in that order. */
static bool reorder_roots(const struct pearl_defs *defs, struct ana_totals *totals)
{
    const struct cube *summary = totals->summary;
    uint64_t *roots = xcalloc(summary->process_count, sizeof *roots);
    bool ok = true;
    for (uint32_t i = 0; ok && i < summary->process_count; i++)
        if ((ok = (size_t)summary->processes[i].rank < defs->processes.count))
            roots[i] = totals->roots[summary->processes[i].rank];
    free(totals->roots);
    totals->roots = roots;
    return ok;
}

static bool read_summary(struct totals_reading *reading, const char *directory, uint64_t traced)
{
    struct ana_totals *totals = reading->totals;
    struct error *err = &totals->trouble, ignored; /* the file's name would mean nothing in a report that is moved */
    if (!path_exists(directory, EXPERIMENT_SUMMARY))
        return error_set(err, EXPERIMENT_SUMMARY " is missing");
    char *file = path_join(directory, EXPERIMENT_SUMMARY);
    totals->summary = cube_read(file, &ignored);
    free(file);
    if (!totals->summary)
        return error_set(err, EXPERIMENT_SUMMARY " is damaged");
    if (!reorder_roots(reading->trace->defs, totals))
        return error_set(err, EXPERIMENT_SUMMARY " is of another run");
    find_locations(reading->trace->defs, totals);
    name_traced_paths(reading);
    reading->lasted = xcalloc(totals->summary->location_count, sizeof *reading->lasted);
    if (!read_paths(reading) || !cube_check(totals->summary, &ignored))
        return error_set(err, EXPERIMENT_SUMMARY " is damaged");
    return totals->length >= traced / 2 || error_set(err, EXPERIMENT_SUMMARY " is of another run");
}

static uint64_t location_key(const void *cell, const void *unused)
{
    (void)unused;
    return ((const struct ana_total *)cell)->location;
}

/* A twin shares its number in the whole trace with its caller, which comes first. */
static void find_own_paths(const struct pearl_trace *trace, struct ana_totals *totals)
{
    ARRAY_EACH (process, &trace->processes) {
        struct map own = {0};
        for (size_t path = process->tree.paths.count; path--;)
            *map_at(&own, process->global_path[path]) = path;
        for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
            ANA_EACH_TOTAL (cell, totals, i) {
                const uint64_t *path = map_find(&own, cell->path);
                cell->own_path = path ? (uint32_t)*path : PEARL_NONE;
            }
        map_free(&own);
    }
}

struct ana_totals ana_totals_read(const struct pearl_trace *trace, uint64_t traced)
{
    const struct communicator *world = trace->world;
    struct ana_totals totals = {.roots = xcalloc(trace->defs->processes.count, sizeof *totals.roots)};
    ARRAY_EACH (process, &trace->processes)
        totals.roots[process->rank] = process->tree.paths.count ? process->global_path[0] : 0;
    communicator_reduce_u64(world, REDUCE_MAX, totals.roots, trace->defs->processes.count);
    struct totals_reading reading = {trace, &totals,
                                     .cells = world->rank ? NULL : xcalloc((size_t)world->size, sizeof(byte_array))};
    char *anchor = xstrdup(trace->defs->anchor);
    bool is_read = world->rank == 0 && (trace->part.is_cut ? error_set(&totals.trouble, "a part has no totals")
                                                           : read_summary(&reading, dirname(anchor), traced));
    uint64_t length = is_read ? 1 + totals.length : 0;
    communicator_reduce_u64(world, REDUCE_MAX, &length, 1);
    totals.is_sound = length > 0;
    totals.length = excess_u64(length, 1);
    byte_array own = communicator_scatter(world, reading.cells);
    array_append(&totals.cells, own.items, totals.is_sound ? own.count / sizeof *totals.cells.items : 0);
    ana_divide_device_totals(trace, &totals);
    stable_sort_array(&totals.cells, location_key, NULL);
    find_own_paths(trace, &totals);
    array_free(&own);
    free(anchor);
    free(reading.lasted);
    array_free(&reading.paths);
    intern_free(&reading.keys);
    return totals;
}

void ana_totals_free(struct ana_totals *totals)
{
    array_free(&totals->cells);
    cube_free(totals->summary);
    free(totals->locations);
    free(totals->roots);
    map_free(&totals->paths);
    array_free(&totals->unseen);
}
