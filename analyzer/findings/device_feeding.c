/* Proposes remedies for devices that idle: the host computes meanwhile, or it has waited too early. */
#include "analyzer/findings/plan.h"
#include "pearl/devices.h"

#include <math.h>

#define LEAST_SHARE 0.01 /* of the best place for a later synchronisation */

enum idle_figure { IDLE, RUNNING, IDLE_FIGURES };

/* By call path: how long a device of the process idles in it, and how long the thread runs that has most of it. */
static void add_idleness(const struct ana_survey *survey, const struct pearl_process *process,
                         uint64_t (*ticks)[IDLE_FIGURES])
{
    const struct pearl_defs *defs = survey->trace->defs;
    for (uint32_t path = 0; path < process->tree.paths.count; path++) {
        double idle = 0, devices = 0;
        uint64_t running = 0;
        for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
            const double *column = ana_find_column(ana_values_at(survey->evidence->values, i), METRIC_gpu_idle);
            idle += column ? column[path] : 0;
            devices += pearl_is_stream(defs, i) && defs->locations.items[i].device == i;
            running = max_u64(running, ana_ticks_in(survey, i, path));
        }
        ticks[process->global_path[path]][IDLE] += (uint64_t)(idle / devices);
        ticks[process->global_path[path]][RUNNING] += running;
    }
}

/* Each function loses the share of its time in which the device has nothing to do. */
static void propose_feeding(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    uint64_t(*ticks)[IDLE_FIGURES] = xcalloc(survey->path_count, sizeof *ticks);
    ARRAY_EACH (process, &survey->trace->processes)
        if (process->operations.count && ana_is_surveyed(survey, process))
            add_idleness(survey, process, ticks);
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, (uint64_t *)ticks, IDLE_FIGURES * survey->path_count);
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    change->factor = 0;
    double *amounts = xcalloc(survey->path_count, sizeof *amounts), sum = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        if (!ticks[path][IDLE] || !ana_is_work(survey, path) ||
            ana_region_at(survey, path)->properties.kind == REGION_PAUSE)
            continue;
        const struct ana_path_sums *sums =
            &survey->sums[path]; /* forks and joins lie on a parallel region's own path */
        sum += amounts[path] =
            (double)ticks[path][IDLE] * (double)excess_u64(sums->own, sums->management) / (double)max_u64(1, sums->own);
        change->weights[path] =
            (uint8_t)lround(PEARL_FULL_WEIGHT * fmin(1, amounts[path] / (double)max_u64(1, ticks[path][RUNNING])));
    }
    if (sum >= (double)survey->least_ticks) {
        struct ana_proposal *proposal = ana_propose(plan, REMEDY_FEED_DEVICE, FINDING_STARVED, change);
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
        proposal->is_bound = true; /* the work takes some time anywhere */
    }
    free(amounts);
    free(ticks);
}

/* What the thread does after a gate, until it next waits or calls MPI. */
static uint64_t work_after(const struct pearl_trace *trace, const struct pearl_location *thread,
                           const struct pearl_gate *gate, const pearl_edge_array *edges)
{
    const struct pearl_edge *next = gate->items + gate->count;
    uint32_t end = gate->at;
    while (next < edges->items + edges->count && end < next->since &&
           !region_communicates(pearl_kind_at(trace, thread, end)))
        end++;
    return pearl_scaled(trace, thread, gate->at, pearl_time(&thread->timeline, end) - gate->ready);
}

enum waiting_figure { TO_GAIN, FOR_KERNELS, FOR_COPIES, WAITING_FIGURES };

static void add_waiting(const struct ana_survey *survey, uint32_t number, uint64_t (*ticks)[WAITING_FIGURES])
{
    const struct pearl_trace *trace = survey->trace;
    const struct pearl_location *thread = pearl_location(trace, number);
    const pearl_edge_array *edges = &pearl_graph_at(survey->evidence->graph, number)->edges;
    PEARL_EACH_GATE (gate, &thread->timeline, edges) {
        if (gate.items->kind != PEARL_NEED_DEVICE || gate.ready == gate.begin)
            continue;
        uint64_t *own = ticks[ana_global_path(thread, gate.since)];
        uint64_t waiting = pearl_scaled(trace, thread, gate.since, gate.ready - gate.begin);
        bool copies = false;
        ARRAY_EACH (edge, &gate)
            copies |= pearl_is_transfer(trace, (struct pearl_event_id){edge->source.location, edge->source.event - 1});
        own[copies ? FOR_COPIES : FOR_KERNELS] += waiting;
        own[TO_GAIN] += min_u64(waiting, work_after(trace, thread, &gate, edges));
    }
}

/* Who waits for a copy needs its data or its buffer, so only waits for kernels move. */
static void propose_later(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    uint64_t(*ticks)[WAITING_FIGURES] = xcalloc(survey->path_count, sizeof *ticks), sum = 0;
    ARRAY_EACH (location, &trace->locations)
        if (location->process->device_waits.count && ana_is_surveyed(survey, location->process))
            add_waiting(survey, pearl_location_number(trace, location), ticks);
    communicator_reduce_u64(trace->world, REDUCE_SUM, (uint64_t *)ticks, WAITING_FIGURES * survey->path_count);
    uint32_t best = 0, places = 0;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        ticks[path][TO_GAIN] *= ticks[path][FOR_KERNELS] > ticks[path][FOR_COPIES];
        best = ticks[path][TO_GAIN] > ticks[best][TO_GAIN] ? path : best;
    }
    struct pearl_change *change = ana_new_change(plan, PEARL_POSTPONE, false);
    for (uint32_t path = 0; path < survey->path_count; path++)
        if ((double)ticks[path][TO_GAIN] > LEAST_SHARE * (double)ticks[best][TO_GAIN]) {
            change->weights[path] = PEARL_FULL_WEIGHT;
            sum += ticks[path][TO_GAIN];
            places++;
        }
    if (sum >= survey->least_ticks) {
        struct ana_proposal *proposal = ana_propose(plan, REMEDY_SYNCHRONISE_LATER, FINDING_EARLY_SYNC, change);
        proposal->path = best;
        proposal->places = places;
        proposal->waits_at = change->weights;
    }
    free(ticks);
}

void ana_propose_for_idle_devices(struct ana_plan *plan)
{
    propose_feeding(plan);
    propose_later(plan);
}
