/* Proposes remedies for the time in which a master's OpenMP workers idle: it computes or communicates alone. */
#include "analyzer/findings/costs.h"
#include "pearl/part.h"

#include <fnmatch.h>
#include <math.h>

static bool is_import(const struct pearl_region *region)
{
    return region->properties.paradigm == OTF2_PARADIGM_COMPILER && !*region->file && !strcmp(region->name, "import");
}

/* By call path: whether it is Python's own work, which no parallel region can hold. That is a script's functions, what
 * libraries do in an import, and the interpreter's start and end. The caller frees the result. */
static bool *find_interpreted(const struct ana_survey *survey)
{
    bool has_script = false, *is_imported = xcalloc(survey->path_count, sizeof *is_imported),
         *is_interpreted = xcalloc(survey->path_count, sizeof *is_interpreted);
    ARRAY_EACH (region, &survey->trace->defs->regions)
        has_script = has_script || is_import(region) || fnmatch("*.py", region->file, 0) == 0;
    for (uint32_t path = 0; has_script && path < survey->path_count; path++) {
        const struct pearl_region *region = ana_region_at(survey, path);
        uint32_t parent = survey->trace->tree.paths.items[path].parent;
        is_imported[path] = is_import(region) || (parent != PEARL_NO_PATH && is_imported[parent]);
        is_interpreted[path] = (is_imported[path] && region->properties.origin != ORIGIN_PROGRAM) ||
                               parent == PEARL_NO_PATH ||
                               (region->properties.paradigm == OTF2_PARADIGM_COMPILER && !region->properties.origin);
    }
    free(is_imported);
    return is_interpreted;
}

/* Collective. By call path: whether it is an outermost parallel region in which some worker has taken part. The caller
 * frees the result. */
static uint64_t *find_shared_regions(const struct ana_survey *survey)
{
    uint64_t *is_shared = xcalloc(survey->path_count, sizeof *is_shared);
    ARRAY_EACH (location, &survey->trace->locations) {
        const struct pearl_process *process = location->process;
        bool is_first = pearl_location_number(survey->trace, location) == process->first_location;
        for (uint32_t path = 0; !is_first && path < pearl_path_count(location); path++)
            if (survey->scopes[process->global_path[path]] != PEARL_NONE && pearl_visits_of(location, path))
                is_shared[survey->scopes[process->global_path[path]]] = true;
    }
    communicator_reduce_u64(survey->trace->world, REDUCE_MAX, is_shared, survey->path_count);
    return is_shared;
}

/* The allocator and the kernel take locks, so threads would not share their time. */
static bool is_serial_work(const struct ana_survey *survey, const uint64_t *is_shared, uint32_t path)
{
    const struct pearl_region *region = ana_region_at(survey, path);
    if (region_is_allocator(region->name, region->properties.origin) ||
        ana_share_of(survey, path, TIME_IN_KERNEL) > 0.5)
        return false;
    return survey->metrics[path] == METRIC_comp &&
           (survey->scopes[path] == PEARL_NONE || !is_shared[survey->scopes[path]]) && !ana_is_loading(survey, path) &&
           ana_region_at(survey, path)->properties.kind != REGION_PAUSE;
}

/* By call path: the time of the masters that have workers. The caller frees the result. */
static uint64_t *measure_masters(const struct ana_survey *survey)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t *ticks = xcalloc(survey->path_count, sizeof *ticks);
    ARRAY_EACH (process, &trace->processes)
        for (uint32_t path = 0;
             survey->team_sizes[process - trace->processes.items] > 1 && path < process->tree.paths.count; path++)
            ticks[process->global_path[path]] += ana_ticks_in(survey, process->first_location, path);
    communicator_reduce_u64(trace->world, REDUCE_SUM, ticks, survey->path_count);
    return ticks;
}

static void propose_threading(struct ana_plan *plan, const uint64_t *ticks)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), sum = 0;
    bool *is_interpreted = find_interpreted(survey);
    uint64_t *is_shared = find_shared_regions(survey);
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (ticks[path] && !is_interpreted[path] && is_serial_work(survey, is_shared, path)) {
            change->weights[path] = PEARL_FULL_WEIGHT;
            sum += (double)ticks[path];
            amounts[path] = (double)ticks[path] / (double)survey->ranks + (double)survey->sums[path].critical;
        }
    free(is_interpreted);
    free(is_shared);
    float *factors = ana_allocate(plan, trace->processes.count, sizeof *factors);
    for (size_t i = 0; i < trace->processes.count; i++) {
        factors[i] = 1.0F / (float)survey->team_sizes[i];
        change->locations[trace->processes.items[i].first_location - trace->first_location] =
            (struct pearl_local_change){.factors = &factors[i], .step_count = 1};
    }
    if (sum >= (double)survey->least_ticks)
        ana_propose(plan, REMEDY_USE_THREADS, FINDING_SERIAL, change)->causes =
            ana_largest_causes(amounts, survey->path_count);
    free(amounts);
}

/* The time of messages between two events, apart from waiting. */
static uint64_t messaging_between(const struct ana_survey *survey, uint32_t number, uint32_t first, uint32_t end)
{
    const struct pearl_location *location = pearl_location(survey->trace, number);
    uint64_t ticks = 0;
    for (uint32_t event = first; event < end; event++) {
        uint32_t path = ana_global_path(location, event), since = event;
        if (path == PEARL_NONE || survey->metrics[path] != METRIC_mpi_point2point)
            continue;
        while (event + 1 < end && ana_global_path(location, event + 1) == path)
            event++;
        ticks += excess_u64(pearl_time(&location->timeline, event + 1) - pearl_time(&location->timeline, since),
                            ana_waiting_between(survey->evidence->graph, number, since, event + 1));
    }
    return ticks;
}

/* The master moves its messages into the next parallel region, where the others take over its share of the work. */
static void propose_overlap(struct ana_plan *plan, const uint64_t *ticks)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), sum = 0;
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (ticks[path] && survey->metrics[path] == METRIC_mpi_point2point && survey->scopes[path] == PEARL_NONE)
            sum += amounts[path] = (double)survey->sums[path].own;
    if (sum >= (double)survey->least_ticks) {
        struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, true);
        ARRAY_EACH (process, &trace->processes) {
            const struct pearl_location *master = pearl_location(trace, process->first_location);
            double share = 1 - 1.0 / survey->team_sizes[process - trace->processes.items];
            uint32_t serial = 0;
            ARRAY_EACH (index, &master->memberships) {
                const struct pearl_member *member = &process->members.items[*index];
                if (!member->outermost)
                    continue;
                double beside =
                    (double)(pearl_time(&master->timeline, member->join) - pearl_time(&master->timeline, member->fork));
                double messaging = (double)messaging_between(survey, process->first_location, serial, member->fork);
                ana_adjust(plan, change, process->first_location, member->fork, -fmin(beside, share * messaging));
                serial = member->join;
            }
        }
        struct ana_proposal *proposal = ana_propose(plan, REMEDY_OVERLAP_WITH_THREADS, FINDING_MESSAGES, change);
        proposal->family = ana_cost_family(FINDING_MESSAGES);
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
    }
    free(amounts);
}

void ana_propose_for_serial_code(struct ana_plan *plan)
{
    uint64_t *ticks = measure_masters(plan->survey);
    propose_threading(plan, ticks);
    propose_overlap(plan, ticks);
    free(ticks);
}
