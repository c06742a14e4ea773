#include "analyzer/helper_threads.h"

#include "cube_writer/tree.h"

#define HELPER_SHARE 0.1

static bool is_created(const struct pearl_trace *trace, const struct ana_location_values *thread)
{
    return trace->defs->locations.items[thread->number].type == PEARL_CPU_THREAD &&
           thread->number != thread->trace->process->first_location && !pearl_is_worker(trace, thread->trace);
}

/* The root of the call tree is named after the program, but is none of its functions. */
static bool is_programs_function(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t path)
{
    struct region_properties region = pearl_region_of(trace, process, path)->properties;
    return (region.paradigm == OTF2_PARADIGM_SAMPLING || region.paradigm == OTF2_PARADIGM_COMPILER) &&
           region.origin != ORIGIN_LIBRARY && region.origin != ORIGIN_SYSTEM_LIBRARY &&
           process->tree.paths.items[path].parent != PEARL_NO_PATH;
}

bool ana_is_library_thread(const struct pearl_trace *trace, const struct ana_location_values *thread)
{
    const struct pearl_process *process = thread->trace->process;
    const double *time = ana_find_column(thread, METRIC_time);
    bool shows_functions = false, runs_one = false;
    if (!time || !is_created(trace, thread))
        return false;
    bool *is_in_one = xcalloc(process->tree.paths.count, sizeof *is_in_one);
    for (uint32_t path = 0; path < process->tree.paths.count && !runs_one; path++) {
        uint32_t parent = process->tree.paths.items[path].parent;
        is_in_one[path] = (parent != PEARL_NO_PATH && is_in_one[parent]) || is_programs_function(trace, process, path);
        shows_functions |= is_in_one[path];
        runs_one = is_in_one[path] && time[path] > 0;
    }
    free(is_in_one);
    return shows_functions && !runs_one;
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
