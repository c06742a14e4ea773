#include "analyzer/report/concurrency.h"

#include "cube_writer/tree.h"

#include <math.h>

#define HELPER_SHARE 0.05 /* of one core, below which all the threads that start in one function are helpers */

struct process_work {
    uint32_t *starts; /* by call path: the one in which its thread has started, or PEARL_NO_PATH */
    double *by_start; /* the computation below that */
    double sum, first_thread_asleep;
};

static struct process_work measure(const struct report_writer *report, const struct pearl_process *process,
                                   const struct ana_thread_use *uses)
{
    size_t count = process->tree.paths.count;
    struct process_work work = {.starts = xcalloc(count, sizeof(uint32_t)), .by_start = xcalloc(count, sizeof(double))};
    for (uint32_t path = 0; path < count; path++) {
        uint32_t parent = process->tree.paths.items[path].parent;
        work.starts[path] = parent == PEARL_NO_PATH ? PEARL_NO_PATH
                            : pearl_region_of(report->trace, process, parent)->properties.kind == REGION_THREAD_ROOT
                                ? path
                                : work.starts[parent];
    }
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        const struct ana_location_values *values =
            ana_values_at(report->results->values, process->first_location + thread);
        const double *time = ana_find_column(values, METRIC_time);
        for (uint32_t path = 0; time && !uses[thread].is_helper && path < pearl_path_count(values->trace); path++) {
            if (time[path] <= 0)
                continue;
            struct region_properties region = pearl_region_of(report->trace, process, path)->properties;
            double computed = cube_activity_of(region) == CUBE_COMPUTING ? time[path] : 0;
            work.sum += computed;
            if (work.starts[path] != PEARL_NO_PATH)
                work.by_start[work.starts[path]] += computed;
            if (!thread && (region.kind == REGION_PTHREAD_WAKEUP || region.kind == REGION_PTHREAD_JOIN ||
                            region.kind == REGION_PTHREAD_CONDITION))
                work.first_thread_asleep += time[path];
        }
    }
    return work;
}

/* The most threads that are at once below a start with at least that much work. */
static uint32_t count_at_once(const struct pearl_trace *trace, const struct pearl_process *process,
                              const struct ana_thread_use *uses, const struct process_work *work, double least)
{
    tick_array changes = {0};
    for (uint32_t thread = 1; thread < process->location_count; thread++) {
        const struct pearl_timeline *timeline = &pearl_location(trace, process->first_location + thread)->timeline;
        bool was_in = false;
        for (uint32_t event = 0; !uses[thread].is_helper && event < pearl_event_count(timeline); event++) {
            uint32_t path = pearl_path_at(timeline, event), start = path == PEARL_NO_PATH ? path : work->starts[path];
            bool is_in = start != PEARL_NO_PATH && work->by_start[start] >= least;
            if (is_in != was_in)
                array_push(&changes, 2 * pearl_time(timeline, event) + is_in);
            was_in = is_in;
        }
    }
    return pearl_most_at_once(&changes);
}

double report_concurrency(const struct report_writer *report, const struct pearl_process *process,
                          const struct ana_thread_use *uses)
{
    struct process_work work = measure(report, process, uses);
    double run_time = fmax(1, report->results->conclusions->judged), of_threads = 0;
    for (size_t path = 0; path < process->tree.paths.count; path++)
        of_threads += work.by_start[path];
    double threads = count_at_once(report->trace, process, uses, &work, HELPER_SHARE * run_time);
    bool lends_its_core = threads > 1 && work.first_thread_asleep > of_threads / threads / 2;
    threads += !lends_its_core + pearl_count_workers(report->trace, process).at_once;
    free(work.starts);
    free(work.by_start);
    return fmax(threads, work.sum / run_time);
}
