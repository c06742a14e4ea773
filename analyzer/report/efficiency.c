/* The POP efficiencies over a window of the run: parallel efficiency as load balance times communication efficiency,
 * and the latter as serialisation times transfer. A thread's ideal time is its time without the part of MPI that is
 * not waiting. */
#include "analyzer/report/parts.h"
#include "cube_writer/tree.h"

#include <math.h>

enum efficiency_figure { OUTSIDE_MPI, USEFUL, EXECUTION, IDEAL, THREADS, MASTERS, FIGURES };

static uint64_t overlap(uint64_t first, uint64_t last, uint64_t begin, uint64_t end)
{
    return excess_u64(min_u64(last, end), max_u64(first, begin));
}

static enum cube_activity activity_of(const struct report_writer *report, uint8_t *known, uint32_t region)
{
    if (!known[region])
        known[region] = (uint8_t)(1 + cube_activity_of(report->defs->regions.items[region].properties));
    return known[region] - 1;
}

static double management_in(const struct ana_location_waits *location, uint64_t begin, uint64_t end)
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    uint64_t ticks = 0;
    ARRAY_EACH (index, &location->trace->memberships) {
        const struct pearl_member *member = &location->trace->process->members.items[*index];
        if (member->enter != PEARL_NONE && member->leave != PEARL_NONE)
            ticks += overlap(pearl_time(timeline, member->fork), pearl_time(timeline, member->enter), begin, end) +
                     overlap(pearl_time(timeline, member->leave), pearl_time(timeline, member->join), begin, end);
    }
    return (double)ticks;
}

static bool is_pause_outside_teams(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t path)
{
    if (pearl_region_of(trace, process, path)->properties.kind != REGION_PAUSE)
        return false;
    while (path != PEARL_NO_PATH && pearl_region_of(trace, process, path)->properties.kind != REGION_OMP_PARALLEL)
        path = process->tree.paths.items[path].parent;
    return path == PEARL_NO_PATH;
}

/* A pause counts as computation. Between teams only the master records it, and sets `*pause` for its workers. */
static void measure(const struct report_writer *report, const struct ana_location_waits *location, uint8_t *known,
                    uint64_t begin, uint64_t end, double *pause, double figures[FIGURES])
{
    const struct pearl_timeline *timeline = &location->trace->timeline;
    const struct pearl_process *process = location->trace->process;
    /* The window is most of the run, so it is quicker to take off what lies outside. */
    uint64_t *outside = xcalloc(pearl_path_count(location->trace), sizeof *outside);
    pearl_add_profile(timeline, 0, begin, outside);
    pearl_add_profile(timeline, end, UINT64_MAX, outside);
    double spent[CUBE_ACTIVITY_COUNT] = {0};
    const double *time = ana_find_column(ana_values_at(report->results->values, location->number), METRIC_time);
    double all = 0;
    bool is_master = location->number == process->first_location;
    for (size_t path = 0; path < pearl_path_count(location->trace); path++) {
        double ticks = time[path] - (double)outside[path];
        spent[activity_of(report, known, process->tree.paths.items[path].region)] += ticks;
        all += ticks;
        if (is_master && is_pause_outside_teams(report->trace, process, (uint32_t)path))
            *pause += ticks;
    }
    if (pearl_is_worker(report->trace, location->trace)) {
        double unseen = fmin(*pause, (double)(end - begin) - all);
        spent[CUBE_COMPUTING] += unseen;
        all += unseen;
    }
    free(outside);
    double waiting = 0;
    ARRAY_EACH (wait, &location->waits)
        if (!(wait->flags & ANA_WAIT_AMONG_THREADS))
            waiting += (double)overlap(pearl_time(timeline, wait->enter_event),
                                       pearl_time(timeline, wait->enter_event) + wait->ticks, begin, end);
    figures[USEFUL] = fmax(0, spent[CUBE_COMPUTING] - management_in(location, begin, end));
    figures[EXECUTION] = all - spent[CUBE_IN_OVERHEAD];
    figures[IDEAL] = figures[EXECUTION] - fmax(0, spent[CUBE_IN_MPI] - waiting);
    figures[OUTSIDE_MPI] = figures[EXECUTION] - spent[CUBE_IN_MPI] - spent[CUBE_IN_MPI_IO];
    figures[THREADS] = timeline->events.count > 0;
    figures[MASTERS] = is_master && timeline->events.count;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static json_t *factors(double balance, double communication)
{
    return json_pack("{sfsfsf}", "parallel", balance * communication, "load_balance", balance, "communication",
                     communication);
}

json_t *report_efficiency(const struct report_writer *report, uint64_t begin, uint64_t end)
{
    double sum[FIGURES] = {0};
    double most[FIGURES] = {0};
    uint8_t *known = xcalloc(report->defs->regions.count, sizeof *known);
    ARRAY_EACH (process, &report->trace->processes) {
        if (process->is_incomplete)
            continue;
        /* A process is outside MPI while its master is, and for no less than any of its threads computes. */
        double outside_mpi = 0;
        double threads = 0;
        double pause = 0;
        for (uint32_t number = process->first_location; number < process->first_location + process->location_count;
             number++) {
            double figures[FIGURES] = {0};
            if (begin < end && report->defs->locations.items[number].type == PEARL_CPU_THREAD)
                measure(report, ana_waits_at(report->results->waits, number), known, begin, end, &pause, figures);
            outside_mpi = fmax(outside_mpi, figures[MASTERS] > 0 ? figures[OUTSIDE_MPI] : figures[USEFUL]);
            threads += figures[THREADS];
            for (int i = 0; i < FIGURES; i++) {
                if (i == OUTSIDE_MPI)
                    continue; /* counted per process, below */
                sum[i] += figures[i];
                most[i] = fmax(most[i], figures[i]);
            }
        }
        sum[OUTSIDE_MPI] += threads * outside_mpi;
        most[OUTSIDE_MPI] = fmax(most[OUTSIDE_MPI], outside_mpi);
    }
    free(known);
    communicator_reduce_double(report->trace->world, REDUCE_SUM, sum, FIGURES);
    communicator_reduce_double(report->trace->world, REDUCE_MAX, most, FIGURES);
    if (!report->is_root || most[EXECUTION] <= 0)
        return NULL;
    double mean = ratio(sum[USEFUL], sum[THREADS]);
    double balance = ratio(mean, most[USEFUL]);
    double communication = most[USEFUL] / most[EXECUTION];
    json_t *efficiency = factors(balance, communication);
    json_object_set_new(efficiency, "serialisation", json_real(ratio(most[USEFUL], most[IDEAL])));
    json_object_set_new(efficiency, "transfer", json_real(most[IDEAL] / most[EXECUTION]));
    json_object_set_new(efficiency, "useful_mean_seconds", report_seconds(report, mean));
    json_object_set_new(efficiency, "useful_max_seconds", report_seconds(report, most[USEFUL]));
    if (report->defs->mpi_process_count && sum[THREADS] > sum[MASTERS] &&
        cube_metric(report->cube, METRIC_mpi) != CUBE_NONE) {
        double mpi_balance = ratio(ratio(sum[OUTSIDE_MPI], sum[THREADS]), most[OUTSIDE_MPI]);
        double mpi_communication = most[OUTSIDE_MPI] / most[EXECUTION];
        json_object_set_new(efficiency, "mpi", factors(mpi_balance, mpi_communication));
        /* Threads can be better balanced than their processes; the whole loss then counts as communication. */
        double thread_balance = fmin(1, ratio(balance, mpi_balance));
        double thread_parallel = ratio(balance * communication, mpi_balance * mpi_communication);
        json_object_set_new(efficiency, "openmp", factors(thread_balance, ratio(thread_parallel, thread_balance)));
    }
    return efficiency;
}
