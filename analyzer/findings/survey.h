/* survey.h - what each call path is and took, summed over the processes that have all their events. It only tells
 * which remedies are worth a replay, and where they apply. All ranks hold the same. */
#ifndef ANALYZER_FINDINGS_SURVEY_H
#define ANALYZER_FINDINGS_SURVEY_H
#include "analyzer/causes/delay.h"
#include "analyzer/waits/collectives.h"
#include "cube_writer/findings.h"
#include "pearl/devices.h"
#include "pearl/graph.h"
#include "pearl/scale.h"

/* What the earlier phases have made. It all stays the caller's. */
struct ana_evidence {
    const struct pearl_graph *graph;
    const struct ana_patterns *patterns;
    const struct ana_values *values;
    const struct ana_waits *waits;
    const struct ana_ranking *ranking;
    const struct ana_delay_costs *delay_costs; /* may be empty */
    const pearl_device_array *devices;
    const uint64_t *unexplained; /* by call path: the time that a long run's stretches do not stand for; or NULL */
};

/* Whole ticks, so that the sums do not depend on the number of ranks. */
struct ana_path_sums {
    uint64_t own, waiting;      /* the time, in its two parts */
    uint64_t management;        /* of `own`: forks and joins */
    uint64_t parts[TIME_PARTS]; /* of `own` */
    uint64_t visits, bytes;
    struct pearl_polls polls; /* these two of the trace as it is, and so only for shares */
    struct pearl_completions completions;
    uint64_t critical, delay;
    uint64_t outside; /* before MPI_Init or after MPI_Finalize */
};

struct ana_survey {
    const struct ana_evidence *evidence;
    const struct pearl_trace *trace;
    size_t path_count;
    uint16_t *metrics; /* by call path: METRIC_comp, one of cost_metrics, or another that holds its time; as if all
                        * communication were MPI's */
    uint32_t *scopes;  /* by call path: the outermost parallel region at or above it, or PEARL_NONE */
    struct ana_path_sums *sums;
    uint32_t *team_sizes; /* by process of this rank: its master and the OpenMP workers that it uses at once */
    uint64_t ranks;
    uint64_t most_waiting;                /* of any location */
    struct pearl_completions completions; /* of all call paths */
    uint64_t least_ticks;                 /* what cannot gain so much is not worth a replay */
    uint64_t hang;  /* since when a rank has waited for others in vain, or UINT64_MAX; no later work can gain */
    bool lacks_all; /* no process has all its events, so all count */
    bool has_devices;
};

struct ana_survey ana_survey_make(const struct ana_evidence *evidence); /* collective */
void ana_survey_free(struct ana_survey *survey);

static inline bool ana_is_surveyed(const struct ana_survey *survey, const struct pearl_process *process)
{
    return !process->is_incomplete || survey->lacks_all;
}

static inline const struct pearl_region *ana_region_at(const struct ana_survey *survey, uint32_t path)
{
    return &survey->trace->defs->regions.items[survey->trace->tree.paths.items[path].region];
}

static inline bool ana_is_io(const struct ana_survey *survey, uint32_t path)
{
    return survey->metrics[path] == METRIC_io_time || survey->metrics[path] == METRIC_mpi_io_individual;
}

static inline bool ana_is_computation(const struct ana_survey *survey, uint32_t path)
{
    return survey->metrics[path] == METRIC_comp || survey->metrics[path] == METRIC_gpu_kernel;
}

static inline bool ana_is_work(const struct ana_survey *survey, uint32_t path)
{
    return ana_is_computation(survey, path) || ana_is_io(survey, path);
}

/* A part of the time of the program's own code, as a share of all that it does not wait. */
static inline double ana_share_of(const struct ana_survey *survey, uint32_t path, enum time_part part)
{
    const struct ana_path_sums *sums = &survey->sums[path];
    return survey->metrics[path] == METRIC_comp
               ? (double)sums->parts[part] / (double)max_u64(1, max_u64(sums->own, sums->parts[part]))
               : 0;
}

static inline bool ana_is_outside_mpi(const struct ana_survey *survey, uint32_t path)
{
    return survey->sums[path].outside > survey->sums[path].own / 2;
}

/* What a root holds outside MPI is the loading of the program, which no remedy can share out. */
static inline bool ana_is_loading(const struct ana_survey *survey, uint32_t path)
{
    return survey->trace->tree.paths.items[path].parent == PEARL_NO_PATH && ana_is_outside_mpi(survey, path);
}

/* The call path of the whole trace in which an event happened, or PEARL_NONE. */
static inline uint32_t ana_global_path(const struct pearl_location *location, uint32_t event)
{
    uint32_t path = pearl_path_at(&location->timeline, event);
    return path == PEARL_NO_PATH ? PEARL_NONE : location->process->global_path[path];
}

/* The time of a call path of its process on a location. */
static inline uint64_t ana_ticks_in(const struct ana_survey *survey, uint32_t location, uint32_t path)
{
    return (uint64_t)ana_find_column(ana_values_at(survey->evidence->values, location), METRIC_time)[path];
}

/* The first event of a location whose time reaches into the hang, or else its last. */
static inline uint32_t ana_event_at_hang(const struct ana_survey *survey, const struct pearl_location *location)
{
    return location->timeline.events.count ? pearl_event_at(&location->timeline, survey->hang) : 0;
}

/* The waiting at the location's gates from one event up to another. */
uint64_t ana_waiting_between(const struct pearl_graph *graph, uint32_t location, uint32_t first, uint32_t end);

/* The rest of the time between them, as the replay has it. */
uint64_t ana_work_between(const struct pearl_graph *graph, uint32_t number, uint32_t first, uint32_t end);

/* Adds what each call path of the whole trace took on a location between two times, as the replay has it. */
void ana_add_global_profile(const struct pearl_trace *trace, const struct pearl_location *location, uint64_t begin,
                            uint64_t end, uint64_t *ticks);

/* Collective. Gives all ranks the item of the rank with the largest key, and returns that key. */
uint64_t ana_share_largest(const struct communicator *world, uint64_t key, void *item, size_t size);
#endif
