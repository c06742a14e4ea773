/* The POP efficiencies over all of the run's work: parallel efficiency as load balance times communication efficiency,
 * and the latter as serialisation times transfer. The run time and the ideal one come from the replay. */
#include "analyzer/report/concurrency.h"
#include "analyzer/report/parts.h"
#include "cube_writer/tree.h"

#include <math.h>

enum efficiency_figure { OUTSIDE_MPI, USEFUL, THREADS, MASTERS, HELPERS, FIGURES };

static enum cube_activity activity_of(const struct report_writer *report, uint8_t *known, uint32_t region)
{
    if (!known[region])
        known[region] = (uint8_t)(1 + cube_activity_of(report->defs->regions.items[region].properties));
    return known[region] - 1;
}

static bool is_pause_outside_teams(const struct pearl_trace *trace, const struct pearl_process *process, uint32_t path)
{
    if (pearl_region_of(trace, process, path)->properties.kind != REGION_PAUSE)
        return false;
    while (path != PEARL_NO_PATH && pearl_region_of(trace, process, path)->properties.kind != REGION_OMP_PARALLEL)
        path = process->tree.paths.items[path].parent;
    return path == PEARL_NO_PATH;
}

/* A pause counts as computation, as does waiting for one's own kernels. Between teams only the master records it, and
 * sets `*pause` for its workers. */
static void measure(const struct report_writer *report, const struct ana_location_values *location, uint8_t *known,
                    double *pause, double figures[FIGURES])
{
    const struct pearl_process *process = location->trace->process;
    const double *time = ana_find_column(location, METRIC_time);
    const double *management = ana_find_column(location, METRIC_omp_management);
    const double *kernels = ana_find_column(location, METRIC_gpu_wait_kernel);
    double spent[CUBE_ACTIVITY_COUNT] = {0};
    double all = 0;
    bool is_master = location->number == process->first_location;
    for (size_t path = 0; path < pearl_path_count(location->trace); path++) {
        spent[activity_of(report, known, process->tree.paths.items[path].region)] += time[path];
        spent[CUBE_COMPUTING] += (kernels ? kernels[path] : 0) - (management ? management[path] : 0);
        all += time[path];
        if (is_master && is_pause_outside_teams(report->trace, process, (uint32_t)path))
            *pause += time[path];
    }
    if (report->results->scaling)
        ANA_EACH_TOTAL (cell, &report->results->scaling->totals, location->number) {
            double unseen = cell->own_path == PEARL_NONE ? cell->ticks + cell->unfinished : 0;
            spent[cell->activity] += unseen;
            all += unseen;
        }
    if (pearl_is_worker(report->trace, location->trace))
        spent[CUBE_COMPUTING] += fmax(0, fmin(*pause, report->results->conclusions->judged - all));
    figures[USEFUL] = fmax(0, spent[CUBE_COMPUTING]);
    figures[OUTSIDE_MPI] = all - spent[CUBE_IN_OVERHEAD] - spent[CUBE_IN_MPI] - spent[CUBE_IN_MPI_IO];
    figures[THREADS] = location->trace->timeline.events.count > 0 || all > 0;
    figures[MASTERS] = is_master && figures[THREADS] > 0;
}

/* Whether it may have more threads than it means to keep busy. */
static bool may_lend_cores(const struct report_writer *report, const struct pearl_process *process)
{
    const struct ana_location_values *first = ana_values_at(report->results->values, process->first_location);
    return process->wakeups.count || ana_find_column(first, METRIC_pthread_join_wait) ||
           ana_find_column(first, METRIC_pthread_lock_contention_conditional);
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

json_t *report_efficiency(const struct report_writer *report)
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
        double useful = 0;
        double pause = 0;
        struct ana_thread_use *uses = ana_find_thread_uses(report->trace, report->results->values, process);
        for (uint32_t number = process->first_location; number < process->first_location + process->location_count;
             number++) {
            double figures[FIGURES] = {0};
            if (uses[number - process->first_location].is_helper)
                figures[HELPERS] = 1;
            else if (report->defs->locations.items[number].type == PEARL_CPU_THREAD)
                measure(report, ana_values_at(report->results->values, number), known, &pause, figures);
            outside_mpi = fmax(outside_mpi, figures[MASTERS] > 0 ? figures[OUTSIDE_MPI] : figures[USEFUL]);
            threads += figures[THREADS];
            useful += figures[USEFUL];
            for (int i = 0; i < FIGURES; i++) {
                if (i == OUTSIDE_MPI || i == THREADS)
                    continue; /* counted per process, below */
                sum[i] += figures[i];
                most[i] = fmax(most[i], figures[i]);
            }
        }
        struct pearl_workers workers = pearl_count_workers(report->trace, process);
        bool has_sleepers = may_lend_cores(report, process);
        if (has_sleepers || workers.at_once < workers.all) {
            threads =
                has_sleepers ? report_concurrency(report, process, uses) : threads - (workers.all - workers.at_once);
            most[USEFUL] = fmax(most[USEFUL], useful / threads);
        }
        free(uses);
        sum[THREADS] += threads;
        sum[OUTSIDE_MPI] += threads * outside_mpi;
        most[OUTSIDE_MPI] = fmax(most[OUTSIDE_MPI], outside_mpi);
    }
    free(known);
    communicator_reduce_double(report->trace->world, REDUCE_SUM, sum, FIGURES);
    communicator_reduce_double(report->trace->world, REDUCE_MAX, most, FIGURES);
    json_t *devices = report_device_efficiency(report);
    /* A thread that nobody waits for can outlast the replay. */
    double ideal = fmax(report->results->conclusions->ideal, most[USEFUL]);
    double run_time = fmax(fmax(report->results->conclusions->judged, ideal), most[OUTSIDE_MPI]);
    if (!report->is_root || run_time <= 0) {
        json_decref(devices);
        return NULL;
    }
    double mean = ratio(sum[USEFUL], sum[THREADS]);
    double balance = ratio(mean, most[USEFUL]);
    double communication = most[USEFUL] / run_time;
    json_t *efficiency = factors(balance, communication);
    json_object_set_new(efficiency, "serialisation", json_real(ratio(most[USEFUL], ideal)));
    json_object_set_new(efficiency, "transfer", json_real(ideal / run_time));
    json_object_set_new(efficiency, "useful_mean_seconds", report_seconds(report, mean));
    json_object_set_new(efficiency, "useful_max_seconds", report_seconds(report, most[USEFUL]));
    if (sum[HELPERS] > 0)
        json_object_set_new(efficiency, "helper_threads", json_integer((json_int_t)sum[HELPERS]));
    json_object_update_new(efficiency, json_pack("{so*}", "devices", devices));
    if (report->defs->mpi_process_count && sum[THREADS] > sum[MASTERS] &&
        cube_metric(report->cube, METRIC_mpi) != CUBE_NONE) {
        double mpi_balance = ratio(ratio(sum[OUTSIDE_MPI], sum[THREADS]), most[OUTSIDE_MPI]);
        double mpi_communication = most[OUTSIDE_MPI] / run_time;
        json_object_set_new(efficiency, "mpi", factors(mpi_balance, mpi_communication));
        /* Threads can be better balanced than their processes; the whole loss then counts as communication. */
        double thread_balance = fmin(1, ratio(balance, mpi_balance));
        double thread_parallel = ratio(balance * communication, mpi_balance * mpi_communication);
        json_object_set_new(efficiency, "openmp", factors(thread_balance, ratio(thread_parallel, thread_balance)));
    }
    return efficiency;
}
