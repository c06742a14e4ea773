#include "analyzer/loop/visits.h"

enum { LEAST_PART = 10 }; /* the main loop of a short trial run may be as little as this part of it */

static void measure(struct ana_visits *visits)
{
    const struct pearl_process *process = visits->location->process;
    uint64_t all = 0;
    pearl_add_profile(&visits->location->timeline, visits->ticks);
    for (uint32_t path = (uint32_t)process->tree.paths.count; path--;) {
        struct region_properties region = pearl_region_of(visits->trace, process, path)->properties;
        uint32_t parent = process->tree.paths.items[path].parent;
        visits->is_recorded[path] =
            region.paradigm != OTF2_PARADIGM_SAMPLING && region.kind != REGION_PAUSE && region.kind != REGION_OVERHEAD;
        /* The gaps of a long run lie in its outermost function, whichever holds the loop. */
        if (region.kind == REGION_MPI_INIT || region.kind == REGION_MPI_FINALIZE || region.kind == REGION_PAUSE)
            visits->ticks[path] = 0;
        if (region_communicates(region.kind))
            visits->mpi_ticks[path] = visits->ticks[path];
        if (parent != PEARL_NO_PATH)
            visits->mpi_ticks[parent] += visits->mpi_ticks[path];
        *(parent == PEARL_NO_PATH ? &all : &visits->ticks[parent]) += visits->ticks[path];
    }
    visits->least_ticks = all / LEAST_PART + 1;
}

static void add_call(struct ana_visits *visits, const bool *is_listed, uint32_t event, uint32_t call)
{
    const struct pearl_path *paths = visits->location->process->tree.paths.items;
    for (uint32_t callee = call, caller; (caller = paths[callee].parent) != PEARL_NO_PATH; callee = caller) {
        ana_visit_array *list = &visits->from[caller];
        if (is_listed[caller] && (callee == call || !list->count || array_last(list)->callee != callee))
            *array_add(list) = (struct ana_visit){event, callee};
        if (visits->is_recorded[caller])
            break;
    }
}

struct ana_visits ana_measure_visits(const struct pearl_trace *trace, const struct pearl_location *location)
{
    size_t count = pearl_path_count(location);
    struct ana_visits visits = {trace,
                                location,
                                .ticks = xcalloc(count, sizeof *visits.ticks),
                                .mpi_ticks = xcalloc(count, sizeof *visits.mpi_ticks),
                                .is_recorded = xcalloc(count, sizeof *visits.is_recorded),
                                .is_folded = xcalloc(count, sizeof *visits.is_folded),
                                .from = xcalloc(count, sizeof *visits.from)};
    measure(&visits);
    ARRAY_EACH (event, &location->folded)
        if (pearl_path_at(&location->timeline, *event) != PEARL_NO_PATH)
            visits.is_folded[pearl_path_at(&location->timeline, *event)] = true;
    return visits;
}

void ana_list_visits(struct ana_visits *visits, const bool *is_listed)
{
    const struct pearl_timeline timeline = visits->location->timeline;
    const struct pearl_path *paths = visits->location->process->tree.paths.items;
    visits->pauses.count = 0;
    for (uint32_t event = 1; event < pearl_event_count(&timeline); event++) {
        uint32_t path = pearl_path_at(&timeline, event), previous = pearl_path_at(&timeline, event - 1);
        if (path == PEARL_NO_PATH || paths[path].parent != previous)
            continue;
        if (visits->is_recorded[path]) {
            add_call(visits, is_listed, event, path);
        } else if (paths[path].region == visits->trace->defs->off_region) {
            uint32_t leave = event;
            while (leave + 1 < pearl_event_count(&timeline) && pearl_path_at(&timeline, leave) != previous)
                leave++;
            array_push(&visits->pauses, (struct pearl_stretch){event, leave});
            event = leave;
        }
    }
}

void ana_visits_free(struct ana_visits *visits)
{
    for (size_t path = 0; path < pearl_path_count(visits->location); path++)
        array_free(&visits->from[path]);
    free(visits->from);
    free(visits->ticks);
    free(visits->mpi_ticks);
    free(visits->is_recorded);
    free(visits->is_folded);
    array_free(&visits->pauses);
}
