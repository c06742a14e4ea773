/* Proposes to change what calls need: at the call sites with the most waiting, at locks, and for progress. */
#include "analyzer/findings/calls.h"

#define NOTABLE_SHARE 0.1 /* of the waiting at the worst lock */

enum { MOST_SITES = 4 };

#define KIND(name) (1U << PEARL_NEED_##name)

/* One line is one site, whoever calls its function. Without lines, the caller must do. */
static uint64_t site_of(const struct ana_survey *survey, uint32_t number)
{
    const struct pearl_path *paths = survey->trace->tree.paths.items, *path = &paths[number];
    if (path->site != PEARL_NONE || path->parent == PEARL_NO_PATH)
        return pearl_pair(path->region, path->site);
    return pearl_pair(path->region, paths[path->parent].region) | UINT64_C(1) << 63;
}

bool ana_is_barrier(const struct ana_survey *survey, uint32_t path)
{
    enum region_kind kind = ana_region_at(survey, path)->properties.kind;
    return survey->metrics[path] == METRIC_mpi_sync_collective || kind == REGION_OMP_BARRIER ||
           kind == REGION_OMP_IMPLICIT_BARRIER || kind == REGION_PTHREAD_BARRIER;
}

uint64_t *ana_find_fixed_barriers(const struct ana_survey *survey)
{
    uint64_t *fixed = xcalloc(survey->path_count, sizeof *fixed);
    ARRAY_EACH (process, &survey->trace->processes)
        ARRAY_EACH (member, &process->members)
            for (uint32_t i = member->first_barrier; i != PEARL_NONE; i = process->barriers.items[i].next) {
                const struct pearl_barrier *barrier = &process->barriers.items[i];
                uint32_t path = ana_global_path(pearl_location(survey->trace, member->location), barrier->enter);
                if (path != PEARL_NONE)
                    fixed[path] |= i == member->last_barrier || barrier->idle != barrier->enter;
            }
    communicator_reduce_u64(survey->trace->world, REDUCE_MAX, fixed, survey->path_count);
    return fixed;
}

static struct ana_proposal *propose_at_site(struct ana_plan *plan, enum remedy remedy, enum pearl_change_kind kind,
                                            uint32_t worst)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, kind, false);
    change->need_kinds = KIND(COLLECTIVE) | KIND(BARRIER);
    for (uint32_t path = 0; path < survey->path_count; path++)
        change->weights[path] = site_of(survey, path) == site_of(survey, worst) ? PEARL_FULL_WEIGHT : 0;
    struct ana_proposal *proposal = ana_propose(plan, remedy, FINDING_OUT_OF_STEP, change);
    proposal->path = worst;
    proposal->waits_at = change->weights;
    return proposal;
}

/* Whether the operations that a call path waits for are collective, also where MPI_Wait does the waiting. */
static bool waits_for_collective(const struct ana_survey *survey, uint32_t path)
{
    ARRAY_EACH (entry, &survey->evidence->ranking->longest)
        if (entry->path == path && survey->evidence->patterns->all[entry->pattern].delay)
            return metric_as_mpi(metric_table[entry->pattern].parent) != METRIC_mpi_point2point;
    return survey->metrics[path] != METRIC_mpi_point2point;
}

/* A wavefront has a receive for each dimension, and moving one of them leaves the chain of the others. So the sites
 * that receive next to this one, with no event between them, move along. */
static void add_adjacent_receives(const struct ana_survey *survey, uint8_t *weights)
{
    const struct pearl_trace *trace = survey->trace;
    uint64_t *adjacent = xcalloc(survey->path_count, sizeof *adjacent);
    for (uint32_t i = 0; i < trace->locations.count; i++) {
        const struct pearl_location *location = &trace->locations.items[i];
        uint32_t before = PEARL_NONE, left = 0;
        PEARL_EACH_GATE (gate, &location->timeline, &survey->evidence->graph->locations.items[i].edges) {
            uint32_t path = ana_global_path(location, gate.since);
            bool receives = path != PEARL_NONE && ana_region_at(survey, path)->properties.kind == REGION_MPI_RECV;
            if (receives && before != PEARL_NONE && gate.since == left + 1 && weights[path] != weights[before])
                adjacent[path] = adjacent[before] = true;
            before = receives ? path : PEARL_NONE;
            left = gate.at + 1;
        }
    }
    communicator_reduce_u64(trace->world, REDUCE_MAX, adjacent, survey->path_count);
    for (uint32_t path = 0; path < survey->path_count; path++)
        weights[path] = adjacent[path] ? PEARL_FULL_WEIGHT : weights[path];
    free(adjacent);
}

static void propose_for_site(struct ana_plan *plan, uint32_t worst)
{
    const struct ana_survey *survey = plan->survey;
    if (ana_is_barrier(survey, worst)) {
        propose_at_site(plan, REMEDY_REMOVE_BARRIER, PEARL_DROP_NEEDS, worst);
        return;
    }
    const struct pearl_region *region = ana_region_at(survey, worst);
    enum region_kind kind = region->properties.kind;
    bool receives = kind == REGION_MPI_RECV || kind == REGION_MPI_PROBE;
    struct ana_proposal *later = propose_at_site(plan, REMEDY_WAIT_LATER, PEARL_POSTPONE, worst);
    if (kind == REGION_MPI_RECV)
        add_adjacent_receives(survey, later->scenario.changes.items[0]->weights);
    later->is_bound = receives || !region_is_mpi(kind); /* what follows a receive mostly needs some of the message */
    later->is_last_resort = waits_for_collective(survey, worst);
    if (receives || (kind == REGION_MPI_WAIT_ONE && !region->completes_any && !later->is_last_resort))
        propose_at_site(plan, REMEDY_RECEIVE_ANY_ORDER, PEARL_REORDER, worst);
}

static void propose_for_sites(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    uint64_t *fixed = ana_find_fixed_barriers(survey);
    struct map waiting = {0};
    index_array paths = {0};
    for (uint32_t path = 0; path < survey->path_count; path++) {
        enum metric_id metric = survey->metrics[path];
        if (survey->sums[path].waiting && !fixed[path] && !plan->is_handed_out[path] &&
            (ana_is_barrier(survey, path) || metric == METRIC_mpi_point2point ||
             (metric == METRIC_mpi_collective && region_is_mpi(ana_region_at(survey, path)->properties.kind)))) {
            *map_at(&waiting, site_of(survey, path)) += survey->sums[path].waiting;
            array_push(&paths, path);
        }
    }
    for (int site = 0; site < MOST_SITES; site++) {
        uint32_t worst = PEARL_NONE;
        uint64_t most = survey->least_ticks;
        ARRAY_EACH (path, &paths) {
            uint64_t ticks = *map_at(&waiting, site_of(survey, *path));
            if (ticks > most ||
                (ticks == most && worst != PEARL_NONE && survey->sums[*path].waiting > survey->sums[worst].waiting)) {
                most = ticks;
                worst = *path;
            }
        }
        if (worst == PEARL_NONE)
            break;
        *map_at(&waiting, site_of(survey, worst)) = 0;
        propose_for_site(plan, worst);
    }
    array_free(&paths);
    map_free(&waiting);
    free(fixed);
}

typedef bool (*metric_test)(enum metric_id metric);

/* Drops some kinds of need wherever the waits that they make are notable. NULL if there are none. */
static struct ana_proposal *propose_dropping(struct ana_plan *plan, enum remedy remedy, enum finding_kind kind,
                                             metric_test is_meant, uint32_t need_kinds)
{
    const struct ana_survey *survey = plan->survey;
    struct pearl_change *change = ana_new_change(plan, PEARL_DROP_NEEDS, false);
    const struct ana_path_statistics *worst = NULL;
    uint64_t waiting = 0;
    change->need_kinds = need_kinds;
    ARRAY_EACH (entry, &survey->evidence->ranking->longest) {
        if (entry->pattern >= METRIC_COUNT || !is_meant(entry->pattern))
            continue;
        worst = worst ? worst : entry;
        if ((double)entry->total >= NOTABLE_SHARE * (double)worst->total) {
            change->weights[entry->path] = PEARL_FULL_WEIGHT;
            waiting += entry->total;
        }
    }
    if (!worst || waiting < survey->least_ticks)
        return NULL;
    struct ana_proposal *proposal = ana_propose(plan, remedy, kind, change);
    proposal->path = worst->path;
    proposal->waits_at = change->weights;
    return proposal;
}

static bool is_for_lock(enum metric_id metric)
{
    return metric_table[metric].is_for_lock;
}

static bool is_for_window_lock(enum metric_id metric)
{
    return metric_as_mpi(metric) == METRIC_mpi_rma_sync_lock_competition ||
           metric == METRIC_mpi_rma_comm_lock_competition;
}

static bool is_for_progress(enum metric_id metric)
{
    return metric_table[metric].is_for_progress;
}

void ana_propose_for_calls(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    if (survey->most_waiting < survey->least_ticks)
        return;
    propose_for_sites(plan);
    propose_dropping(plan, REMEDY_LOCK_LESS, FINDING_LOCK, is_for_lock, KIND(LOCK));
    struct ana_proposal *window =
        propose_dropping(plan, REMEDY_LOCK_LESS, FINDING_LOCK, is_for_window_lock, KIND(WINDOW_LOCK));
    if (window) /* an epoch that was not held up has its need at another call than those that were */
        array_push(&window->scenario.changes, ana_drop_everywhere(plan, PEARL_DROP_UNWAITED, KIND(WINDOW_LOCK)));
    struct ana_proposal *progress = propose_dropping(plan, REMEDY_MAKE_PROGRESS, FINDING_PROGRESS, is_for_progress,
                                                     KIND(PROGRESS) | KIND(TARGET_PROGRESS));
    if (progress) { /* the place to change is the partner's work, and it serves all who wait for that */
        progress->scenario.changes.items[0] =
            ana_drop_everywhere(plan, PEARL_DROP_NEEDS, KIND(PROGRESS) | KIND(TARGET_PROGRESS));
        progress->path = PEARL_NONE;
    }
}
