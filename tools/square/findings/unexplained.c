#include "tools/square/findings/unexplained.h"

#include "tools/square/findings/findings.h"

#include <math.h>

#define MUCH 0.25

void unexplained_narrow(const struct report *report, uint32_t path, double *row)
{
    struct cube *cube = report->cube;
    double *part = xcalloc(2 * (size_t)cube->location_count, sizeof *part), *all = part + cube->location_count;
    cube_accumulate(cube, cube_metric(cube, METRIC_time_unexplained), path, 1, part);
    cube_accumulate(cube, cube_metric(cube, METRIC_execution), path, 1, all);
    for (uint32_t i = 0; i < cube->location_count; i++)
        row[i] *= fmin(1, ratio(part[i], all[i]));
    free(part);
}

struct unexplained_calls unexplained_calls_of(struct report *report, enum model model)
{
    struct unexplained_calls calls = {0, CUBE_NONE};
    const double *seconds = report_totals(report, METRIC_time_unexplained);
    for (uint32_t path = 0; path < report->cube->path_count; path++) {
        struct region_properties region = report_region(report, path)->properties;
        enum model own = region_communicates(region.kind) ? MODEL_MPI : region_model(region.kind);
        if (seconds[path] <= 0 || !report->selected[path] || own != model || !region_can_wait(region) ||
            region_is_start_or_end(region.kind))
            continue;
        calls.seconds += seconds[path];
        if (calls.longest == CUBE_NONE || seconds[path] > seconds[calls.longest])
            calls.longest = path;
    }
    return calls;
}

static double per_thread(struct report *report, enum model model)
{
    return ratio(unexplained_calls_of(report, model).seconds, model == MODEL_MPI ? report->ranks : report->threads);
}

bool unexplained_is_notable(struct report *report, enum model model)
{
    return per_thread(report, model) >= leading_gain(report);
}

const char *say_unexplained(struct report *report)
{
    enum model model = per_thread(report, MODEL_MPI) >= per_thread(report, MODEL_OPENMP) ? MODEL_MPI : MODEL_OPENMP;
    if (!unexplained_is_notable(report, model))
        return NULL;
    return say("the trace does not explain %s a %s, most of it in %s", say_seconds(per_thread(report, model)),
               model == MODEL_MPI ? "rank in MPI" : "thread in OpenMP",
               say_name(report_region(report, unexplained_calls_of(report, model).longest)->name, 40));
}

bool unexplained_is_much_of(struct report *report, uint32_t region)
{
    double part = 0, all = 0;
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        if (report->cube->paths[path].region == region) {
            part += report_totals(report, METRIC_time_unexplained)[path];
            all += report_totals(report, METRIC_execution)[path];
        }
    return part > MUCH * all;
}
