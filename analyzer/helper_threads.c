#include "analyzer/helper_threads.h"

#include "cube_writer/tree.h"
#include "pearl/scale.h"

#define HELPER_SHARE 0.1

/* A thread's time on a call path and below it. */
struct inclusive_time {
    double all, running;
};

static bool is_created(const struct pearl_trace *trace, const struct ana_location_values *thread)
{
    return trace->defs->locations.items[thread->number].type == PEARL_CPU_THREAD &&
           thread->number != thread->trace->process->first_location && !pearl_is_worker(trace, thread->trace);
}

/* Any thread may call a system library. The root is named after the program, but is none of its functions. */
static bool is_telling(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t path)
{
    struct region_properties region = pearl_region_of(trace, process, path)->properties;
    return (region.paradigm == OTF2_PARADIGM_SAMPLING || region.paradigm == OTF2_PARADIGM_COMPILER) &&
           region.origin != ORIGIN_SYSTEM_LIBRARY && process->tree.paths.items[path].parent != PEARL_NO_PATH;
}

static bool is_programs(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t path)
{
    return is_telling(trace, process, path) &&
           pearl_region_of(trace, process, path)->properties.origin != ORIGIN_LIBRARY;
}

/* Fills `times` by call path, and returns all of the thread's time. Traces with blocked time count in nanoseconds. */
static double measure(const struct pearl_trace *trace, const struct ana_location_values *thread,
                      struct inclusive_time *times)
{
    const struct pearl_process *process = thread->trace->process;
    const double *time = ana_find_column(thread, METRIC_time);
    size_t part = PEARL_TIME_PART + TIME_BLOCKED;
    pearl_column blocked = part < thread->trace->amounts.count ? thread->trace->amounts.items[part] : (pearl_column){0};
    double all = 0;
    memset(times, 0, process->tree.paths.count * sizeof *times);
    for (uint32_t path = time ? (uint32_t)pearl_path_count(thread->trace) : 0; path--;) {
        uint32_t parent = process->tree.paths.items[path].parent;
        all += time[path];
        times[path].all += time[path];
        if (time[path] > 0 && cube_activity_of(pearl_region_of(trace, process, path)->properties) == CUBE_COMPUTING)
            times[path].running += time[path] - (path < blocked.count ? blocked.items[path] : 0);
        if (parent != PEARL_NO_PATH) {
            times[parent].all += times[path].all;
            times[parent].running += times[path].running;
        }
    }
    return all;
}

struct ana_thread_use *ana_find_thread_uses(const struct pearl_trace *trace, const struct ana_values *values,
                                            const struct pearl_process *process)
{
    const struct ana_location_values *threads = ana_values_at(values, process->first_location);
    const struct pearl_path *paths = process->tree.paths.items;
    struct ana_thread_use *uses = xcalloc(process->location_count, sizeof *uses);
    bool has_created = false, shows_program = false;
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        has_created |= is_created(trace, &threads[thread]);
    if (!has_created)
        return uses;
    double least = HELPER_SHARE * (double)pearl_scaled_length(trace);
    struct inclusive_time *times = xcalloc(process->tree.paths.count, sizeof *times);
    bool *is_busy = xcalloc(trace->defs->regions.count, sizeof *is_busy);
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        measure(trace, &threads[thread], times);
        for (uint32_t path = 0; path < process->tree.paths.count; path++) {
            is_busy[paths[path].region] |= times[path].running >= least && is_telling(trace, process, path);
            shows_program = shows_program || is_programs(trace, process, path);
        }
    }
    for (uint32_t thread = 0; thread < process->location_count; thread++) {
        if (!is_created(trace, &threads[thread]))
            continue;
        bool is_brief = measure(trace, &threads[thread], times) < least, runs_program = false, has_work = false;
        for (uint32_t path = 0; path < process->tree.paths.count; path++) {
            runs_program |= times[path].all > 0 && is_programs(trace, process, path);
            has_work |= times[path].running >= least || (times[path].all > 0 && is_busy[paths[path].region]);
        }
        uses[thread].is_librarys = shows_program && !runs_program;
        uses[thread].is_helper = (uses[thread].is_librarys && !has_work) || (is_brief && process->operations.count);
    }
    free(is_busy);
    free(times);
    return uses;
}
