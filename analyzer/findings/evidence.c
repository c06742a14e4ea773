#include "analyzer/findings/evidence.h"

#include <math.h>

#define ORDINARY_FACTOR 2.5 /* an instance beyond so many times the mean stands out */

/* Where the waiting is for a construct that has work inside it, as a critical section has, only that work holds it. */
static void keep_enclosed(const struct ana_survey *survey, const uint8_t *paths, double *amounts)
{
    bool *is_inside = xcalloc(survey->path_count, sizeof *is_inside), any = false;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        uint32_t parent = survey->trace->tree.paths.items[path].parent;
        if (parent == PEARL_NO_PATH)
            continue;
        enum region_kind kind = ana_region_at(survey, parent)->properties.kind;
        is_inside[path] =
            is_inside[parent] || (paths[parent] && (kind == REGION_OMP_CRITICAL || kind == REGION_OMP_ORDERED));
        any |= is_inside[path] && amounts[path] > 0;
    }
    for (uint32_t path = 0; any && path < survey->path_count; path++)
        amounts[path] *= is_inside[path];
    free(is_inside);
}

ana_cause_array ana_causes_of_waiting(const struct ana_survey *survey, const uint8_t *paths)
{
    const struct ana_evidence *evidence = survey->evidence;
    uint64_t *ticks = xcalloc(survey->path_count, sizeof *ticks);
    ARRAY_EACH (link, &evidence->delay_costs->links)
        if (paths[evidence->ranking->longest.items[link->waiting_path].path] && ana_is_work(survey, link->path))
            ticks[link->path] += (uint64_t)llround(link->ticks);
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, ticks, survey->path_count);
    double *amounts = xcalloc(survey->path_count, sizeof *amounts);
    for (size_t path = 0; path < survey->path_count; path++)
        amounts[path] = (double)ticks[path];
    keep_enclosed(survey, paths, amounts);
    ana_cause_array causes = ana_largest_causes(amounts, survey->path_count);
    free(amounts);
    free(ticks);
    return causes;
}

/* Of one call path on one location. The arrays have the cost of its gates, and their waiting. */
struct gate_sums {
    uint64_t count, all[2], ordinary[2], most_ordinary[2];
};

/* Both take copies, which cannot alias the sums. */
static void sum_all(struct pearl_timeline timeline, pearl_edge_array edges, struct gate_sums *sums)
{
    PEARL_EACH_GATE (gate, &timeline, &edges) {
        uint32_t path = pearl_path_at(&timeline, gate.since);
        if (path == PEARL_NO_PATH)
            continue;
        sums[path].count++;
        sums[path].all[0] += excess_u64(pearl_time(&timeline, gate.at), gate.ready);
        sums[path].all[1] += gate.ready - gate.begin;
    }
}

static void sum_ordinary(struct pearl_timeline timeline, pearl_edge_array edges, struct gate_sums *sums)
{
    PEARL_EACH_GATE (gate, &timeline, &edges) {
        uint32_t path = pearl_path_at(&timeline, gate.since);
        if (path == PEARL_NO_PATH)
            continue;
        uint64_t ticks[] = {excess_u64(pearl_time(&timeline, gate.at), gate.ready), gate.ready - gate.begin};
        for (size_t i = 0; i < LENGTH(ticks); i++)
            sums[path].ordinary[i] += ticks[i] <= sums[path].most_ordinary[i] ? ticks[i] : 0;
    }
}

static void add_recurrence(const struct ana_survey *survey, const struct pearl_location *location,
                           struct ana_recurrence *of_paths)
{
    pearl_edge_array edges =
        pearl_graph_at(survey->evidence->graph, pearl_location_number(survey->trace, location))->edges;
    size_t count = pearl_path_count(location);
    struct gate_sums *sums = xcalloc(count, sizeof *sums);
    sum_all(location->timeline, edges, sums);
    for (struct gate_sums *each = sums; each < sums + count; each++)
        for (size_t i = 0; each->count > 2 && i < LENGTH(each->all); i++)
            each->most_ordinary[i] = (uint64_t)(ORDINARY_FACTOR * (double)each->all[i] / (double)each->count);
    sum_ordinary(location->timeline, edges, sums);
    for (size_t path = 0; path < count; path++)
        for (size_t i = 0; i < LENGTH(sums->all); i++) {
            of_paths[location->process->global_path[path]].all[i] += sums[path].all[i];
            of_paths[location->process->global_path[path]].ordinary[i] += sums[path].ordinary[i];
        }
    free(sums);
}

struct ana_recurrence *ana_measure_recurrence(const struct ana_survey *survey)
{
    struct ana_recurrence *of_paths = xcalloc(survey->path_count, sizeof *of_paths);
    ARRAY_EACH (location, &survey->trace->locations)
        if (ana_is_surveyed(survey, location->process))
            add_recurrence(survey, location, of_paths);
    return of_paths;
}

bool ana_recurs(const struct ana_survey *survey, const struct ana_recurrence *of_paths, const uint8_t *paths,
                bool of_waiting)
{
    enum { ORDINARY, ALL };
    uint64_t sums[2] = {0};
    for (size_t path = 0; path < survey->path_count; path++)
        if (!paths || paths[path]) {
            sums[ORDINARY] += of_paths[path].ordinary[of_waiting];
            sums[ALL] += of_paths[path].all[of_waiting];
        }
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, sums, LENGTH(sums));
    return sums[ORDINARY] >= sums[ALL] / 2;
}

/* For whom a process waits most. */
struct awaited_process {
    uint64_t ticks, process;
};

static struct awaited_process find_awaited(const struct ana_survey *survey, const struct pearl_process *process,
                                           const uint8_t *paths)
{
    const struct ana_location_waits *master = ana_waits_at(survey->evidence->waits, process->first_location);
    struct awaited_process awaited = {0};
    struct map sums = {0};
    ANA_EACH_WAIT (wait, master) {
        if (!wait->ticks || wait->cause_location == PEARL_NONE ||
            !paths[ana_global_path(master->trace, wait->enter_event)])
            continue;
        uint32_t other = pearl_process_of(survey->trace->defs, wait->cause_location);
        uint64_t ticks = *map_at(&sums, other) += wait->ticks;
        if (ticks > awaited.ticks)
            awaited = (struct awaited_process){ticks, other};
    }
    map_free(&sums);
    return awaited;
}

index_array ana_find_turns(const struct ana_survey *survey, const uint8_t *paths)
{
    byte_array own = {0}, chain = {0};
    ARRAY_EACH (process, &survey->trace->processes) {
        struct awaited_process awaited = find_awaited(survey, process, paths);
        array_append(&own, &awaited, sizeof awaited);
    }
    byte_array bytes = communicator_concatenate(survey->trace->world, &own);
    const struct awaited_process *all = (const struct awaited_process *)bytes.items;
    uint32_t at = 0;
    for (uint32_t i = 0; i < bytes.count / sizeof *all; i++)
        at = all[i].ticks > all[at].ticks ? i : at;
    /* Each waits longer than the one before it, or they would not take turns but wait for each other. */
    while (bytes.count) {
        array_append(&chain, &at, sizeof at);
        if (!all[at].ticks || all[all[at].process].ticks >= all[at].ticks)
            break;
        at = (uint32_t)all[at].process;
    }
    communicator_broadcast(survey->trace->world, 0, &chain);
    index_array turns = {0};
    for (size_t i = chain.count / sizeof at; i--;)
        array_push(&turns, ((const uint32_t *)chain.items)[i]);
    array_free(&chain);
    array_free(&bytes);
    return turns;
}
