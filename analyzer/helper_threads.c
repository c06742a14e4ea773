#include "analyzer/helper_threads.h"

#include "cube_writer/tree.h"

#define HELPER_SHARE 0.1

static bool is_created(const struct pearl_trace *trace, const struct ana_location_values *thread)
{
    return trace->defs->locations.items[thread->number].type == PEARL_CPU_THREAD &&
           thread->number != thread->trace->process->first_location && !pearl_is_worker(trace, thread->trace);
}

bool ana_is_library_thread(const struct pearl_trace *trace, const struct ana_location_values *thread)
{
    const struct pearl_process *process = thread->trace->process;
    const double *time = ana_find_column(thread, METRIC_time);
    bool has_library = false;
    for (uint32_t path = 0; time && path < pearl_path_count(thread->trace); path++)
        for (uint32_t above = time[path] > 0 ? path : PEARL_NO_PATH; above != PEARL_NO_PATH;
             above = process->tree.paths.items[above].parent) {
            struct region_properties region = pearl_region_of(trace, process, above)->properties;
            if (region.kind == REGION_THREAD_ROOT)
                break;
            bool is_function = region.paradigm == OTF2_PARADIGM_SAMPLING || region.paradigm == OTF2_PARADIGM_COMPILER;
            if (is_function && region.origin != ORIGIN_LIBRARY && region.origin != ORIGIN_SYSTEM_LIBRARY &&
                process->tree.paths.items[above].parent != PEARL_NO_PATH)
                return false;
            has_library |= region.origin == ORIGIN_LIBRARY;
        }
    return has_library && is_created(trace, thread);
}

bool ana_is_helper_thread(const struct pearl_trace *trace, const struct ana_location_values *thread, double run_time)
{
    const struct pearl_process *process = thread->trace->process;
    const double *time = ana_find_column(thread, METRIC_time);
    double all = 0, running = 0;
    if (!is_created(trace, thread))
        return false;
    for (uint32_t path = 0; time && path < pearl_path_count(thread->trace); path++) {
        all += time[path];
        if (time[path] > 0 && cube_activity_of(pearl_region_of(trace, process, path)->properties) == CUBE_COMPUTING)
            running += time[path];
    }
    if (PEARL_TIME_PART + TIME_BLOCKED < thread->trace->amounts.count) /* such traces count in nanoseconds */
        ARRAY_EACH (blocked, &thread->trace->amounts.items[PEARL_TIME_PART + TIME_BLOCKED])
            running -= (double)*blocked;
    return (process->operations.count && all < HELPER_SHARE * run_time) ||
           (running < HELPER_SHARE * run_time && ana_is_library_thread(trace, thread));
}
