/* Defines the report's metric tree: the groups of cube_writer/metrics.def that the analysis has filled, and the
 * user's patterns. */
#include "analyzer/report/parts.h"
#include "cube_writer/tree.h"

static bool has_metric(const struct cube *cube, enum metric_id id)
{
    return cube_metric(cube, id) != CUBE_NONE;
}

static bool define_user_pattern(struct cube *cube, const struct tarry_pattern *is, struct error *err)
{
    static const char *const units[] = {[TARRY_TICKS] = "sec", [TARRY_OCCURRENCES] = "occ", [TARRY_BYTES] = "bytes"};
    struct cube_metric_definition definition = {is->name,        is->parent,
                                                is->title,       is->meaning,
                                                units[is->unit], is->unit == TARRY_TICKS ? CUBE_DOUBLE : CUBE_INTEGER};
    if (cube_find_metric(cube, is->name) != CUBE_NONE)
        return error_set(err, "a pattern is called %s, like another metric", is->name);
    if (is->parent && has_metric(cube, METRIC_mpi)) {
        uint32_t parent = cube_find_metric(cube, is->parent);
        if (parent == CUBE_NONE || strcmp(cube->metrics[parent].unit, definition.unit) != 0)
            return error_set(err, "the parent of the pattern %s, %s, is no metric of the same unit", is->name,
                             is->parent);
    }
    cube_add_metric(cube, &definition);
    return true;
}

bool report_define_metrics(struct report_writer *report, struct error *err)
{
    struct cube *cube = report->cube;
    const struct ana_patterns *patterns = report->results->patterns;
    cube_add_standard_metrics(cube, CUBE_FROM_TRACE);
    unsigned groups = METRICS_ANALYSIS;
    if (has_metric(cube, METRIC_mpi) || has_metric(cube, METRIC_omp_time) || has_metric(cube, METRIC_pthread_time) ||
        has_metric(cube, METRIC_gpu_time))
        groups |= (report->options->critical_path ? METRICS_CRITICAL_PATH : 0) |
                  (report->options->root_causes ? METRICS_CAUSES : 0);
    cube_add_metric_groups(cube, groups);
    for (uint32_t i = METRIC_COUNT; i < patterns->count; i++)
        if (!define_user_pattern(cube, &patterns->all[i].is, err))
            return false;
    return true;
}
