#include "analyzer/report/parts.h"

#include "analyzer/coverage.h"
#include "common/experiment.h"
#include "common/files.h"
#include "cube_writer/otf2_words.h"
#include "cube_writer/write.h"

#include <unistd.h>

static struct cube_region report_region(const struct pearl_region *region)
{
    return (struct cube_region){region->name,
                                region->canonical_name,
                                region->file,
                                cube_paradigm_word(region->properties.paradigm),
                                cube_role_word(region->properties.role),
                                (int)region->begin_line,
                                (int)region->end_line,
                                region->properties};
}

static void define_paths(struct report_writer *report)
{
    const struct pearl_defs *defs = report->defs;
    uint32_t *regions = xcalloc(defs->regions.count, sizeof *regions); /* one more than the cube's id */
    ARRAY_EACH (path, &report->trace->tree.paths) {
        if (!regions[path->region]) {
            struct cube_region region = report_region(&defs->regions.items[path->region]);
            regions[path->region] = cube_add_region(report->cube, &region) + 1;
        }
        struct pearl_site site = path->site == PEARL_NONE ? (struct pearl_site){0} : defs->sites.items[path->site];
        cube_add_path(report->cube, path->parent == PEARL_NO_PATH ? CUBE_NONE : path->parent, regions[path->region] - 1,
                      site.file, (int)site.line);
    }
    free(regions);
}

static void define_topology(struct cube *cube, const struct pearl_topology *topology)
{
    struct cube_dimension *dimensions = xcalloc(topology->dimensions.count, sizeof *dimensions);
    for (size_t i = 0; i < topology->dimensions.count; i++) {
        const struct pearl_dimension *dimension = &topology->dimensions.items[i];
        dimensions[i] = (struct cube_dimension){dimension->name, dimension->size, dimension->periodic};
    }
    if (topology->locations.count && topology->dimensions.count)
        cube_add_topology(cube, &(struct cube_topology){topology->name, topology->dimensions.count, dimensions,
                                                        topology->locations.count, topology->locations.items,
                                                        topology->coordinates.items});
    free(dimensions);
}

static void report_define_dimensions(struct report_writer *report)
{
    static const enum cube_location_type types[] = {
        [PEARL_CPU_THREAD] = CUBE_THREAD, [PEARL_GPU] = CUBE_GPU, [PEARL_METRIC_SOURCE] = CUBE_METRIC_SOURCE};
    const struct pearl_defs *defs = report->defs;
    define_paths(report);
    ARRAY_EACH (node, &defs->nodes)
        cube_add_node(report->cube, node->parent, node->name, node->class_name);
    for (uint32_t i = 0; i < defs->processes.count; i++)
        cube_add_process(report->cube, defs->processes.items[i].node, defs->process_names.items[i], (int)i);
    for (uint32_t i = 0; i < defs->locations.count; i++) {
        const struct pearl_location_def *location = &defs->locations.items[i];
        cube_add_location(report->cube, location->process, defs->location_names.items[i], (int)pearl_thread_of(defs, i),
                          types[location->type]);
    }
    ARRAY_EACH (topology, &defs->topologies)
        define_topology(report->cube, topology);
    report_define_unseen(report);
    report->cnodes = xcalloc(report->cube->path_count, sizeof *report->cnodes);
    cube_file_path_ids(report->cube, report->cnodes);
}

static bool add_run(const struct report_writer *report, struct error *err)
{
    char *path = ana_find_run(report->defs->anchor);
    size_t size = 0;
    char *text = path ? file_read(path, &size, err) : NULL;
    bool ok = !path || text;
    if (text)
        cube_add_member(report->cube, EXPERIMENT_RUN, text, size);
    free(text);
    free(path);
    return ok;
}

static bool add_json(const struct report_writer *report, const char *name, const json_t *value, struct error *err)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (!text)
        return error_set(err, "out of memory");
    cube_add_member(report->cube, name, text, strlen(text));
    free(text);
    return true;
}

static bool write_files(const struct report_writer *report, const json_t *summary, const char *statistics,
                        struct error *err)
{
    json_t *timeline = report_timeline(report);
    bool ok = add_json(report, "analysis.json", summary, err) && add_json(report, "timeline.json", timeline, err);
    json_decref(timeline);
    char *cube_file = path_join(report->options->directory, EXPERIMENT_REPORT);
    char *statistics_file = path_join(report->options->directory, EXPERIMENT_STATISTICS);
    ok = ok && add_run(report, err) && cube_write(report->cube, cube_file, CUBE_PLAIN, err);
    if (ok && statistics)
        ok = file_write(statistics_file, statistics, strlen(statistics), err);
    else if (ok)
        unlink(statistics_file); /* an earlier one names the earlier report's call paths */
    free(statistics_file);
    free(cube_file);
    return ok;
}

bool ana_write_report(const struct ana_results *results, const struct ana_report_options *options, struct error *err)
{
    const struct communicator *world = results->trace->world;
    struct report_writer report = {results, options, results->trace, results->trace->defs, .is_root = world->rank == 0};
    bool ok = true;
    if (report.is_root) {
        report.cube = cube_create();
        ok = report.cube || error_set(err, "out of memory");
        if (ok)
            report_define_dimensions(&report);
        ok = ok && report_define_metrics(&report, err) && cube_check(report.cube, err);
    }
    ok = communicator_all_ok(world, ok, err);
    if (ok) {
        json_t *summary = report_analysis(&report);
        report_add_steps(&report, summary);
        char *statistics = options->statistics ? report_statistics(&report) : NULL;
        report_add_values(&report);
        report_add_totals(&report);
        ok = communicator_all_ok(world, !report.is_root || write_files(&report, summary, statistics, err), err);
        free(statistics);
        json_decref(summary);
    }
    free(report.cnodes);
    cube_free(report.cube);
    return ok;
}
