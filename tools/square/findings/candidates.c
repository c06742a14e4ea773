#include "tools/square/findings/candidates.h"
#include "cube_writer/tree.h"
#include "tools/square/findings/outside.h"

#include <math.h>

#define LEAST_SHARE_OF_RANKED_TIME 0.02
#define LEAST_SHARE_OF_RUN 0.01
#define LEADING_SHARE 0.05 /* of the ranked time */
#define STEADY_SHARE 0.4   /* of a gain, which uneven totals must explain for the imbalance to count as steady */
#define LOCK_SHARE (1.0 / 3)
#define ALONE_SHARE 0.98

struct candidate_search {
    struct report *report;
    candidate_array found;
    const double *critical; /* NULL in a profile */
    struct outside_work *outside;
    bool *in_parallel, *in_single, *holds_lock, *holds_up_pthreads; /* by call path */
    double *row;
};

/* How one call path's time is spread. */
struct spread {
    bool threaded;
    uint32_t widest; /* the most threads of a rank that run it */
    bool on_pthreads;
    double mean, slowest;           /* over the locations that could share the work */
    double rank_excess, rank_share; /* of the slowest rank: over the mean, and in the sum */
    double thread_excess;           /* of the slowest thread over its team, averaged over the ranks */
    double least;                   /* of any rank */
    double parallel_mean;           /* if all threads shared it */
};

double least_gain(const struct report *report)
{
    return fmax(fmax(LEAST_SHARE_OF_RANKED_TIME * report->ranked_seconds, LEAST_SHARE_OF_RUN * report->seconds), 1e-6);
}

double leading_gain(const struct report *report)
{
    return fmax(LEADING_SHARE * report->ranked_seconds, least_gain(report));
}

static struct spread spread_of(const struct candidate_search *search, uint32_t path, const double *row)
{
    const struct report *report = search->report;
    const struct cube *cube = report->cube;
    struct spread spread = {.threaded = search->in_parallel[path], .widest = 1, .least = INFINITY};
    struct process_threads {
        double sum, slowest;
        uint32_t active;
    } *teams = xcalloc(cube->process_count, sizeof *teams);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        struct process_threads *team = &teams[cube->locations[i].process];
        if (cube->locations[i].type != CUBE_THREAD || row[i] <= 0)
            continue;
        team->sum += row[i];
        team->slowest = fmax(team->slowest, row[i]);
        spread.widest = ++team->active > spread.widest ? team->active : spread.widest;
        spread.on_pthreads |= !report->in_team[i];
    }
    /* One POSIX thread works while the others wait for it: they could have shared the work. */
    spread.threaded |= spread.widest == 1 && search->holds_up_pthreads[path];
    double slowest_rank = 0, all_sharers = 0;
    for (uint32_t process = 0; process < cube->process_count; process++) {
        if (!report->process_threads[process])
            continue;
        /* Outside OpenMP, only the threads that run the code can be expected to share it. */
        uint32_t sharers = search->in_parallel[path] ? report->team_sizes[process]
                           : spread.threaded         ? report->process_threads[process]
                                                     : spread.widest;
        double each = teams[process].sum / sharers;
        all_sharers += sharers;
        spread.mean += teams[process].sum;
        spread.parallel_mean += teams[process].sum / report->team_sizes[process] / report->ranks;
        spread.thread_excess += (teams[process].slowest - each) / report->ranks;
        spread.slowest = fmax(spread.slowest, teams[process].slowest);
        spread.least = fmin(spread.least, each);
        slowest_rank = fmax(slowest_rank, each);
        spread.rank_share = fmax(spread.rank_share, teams[process].sum);
    }
    spread.rank_share = ratio(spread.rank_share, spread.mean);
    spread.mean /= all_sharers;
    spread.threaded |= spread.widest > 1;
    spread.rank_excess = slowest_rank - spread.mean;
    free(teams);
    return spread;
}

static void note(struct candidate_search *search, uint32_t path, enum finding_kind kind, enum metric_id metric,
                 double gain, const struct spread *spread)
{
    if (gain > 1e-9)
        array_push(&search->found,
                   (struct candidate){path, kind, metric, gain, spread->threaded, search->in_parallel[path]});
}

/* The part of a call path's time on the critical path that a metric accounts for. */
static double critical_seconds(struct candidate_search *search, uint32_t path, double seconds, double waiting)
{
    double active = report_totals(search->report, METRIC_execution)[path] - waiting;
    return (search->critical[path] + search->outside[path].slowest) * fmin(1, ratio(seconds, active));
}

static enum finding_kind kind_of_imbalance(const struct candidate_search *search, uint32_t path,
                                           const struct spread *spread, double gain)
{
    bool is_large = gain >= least_gain(search->report);
    bool is_out_of_step = spread->rank_excess + spread->thread_excess < STEADY_SHARE * gain;
    bool among_threads = spread->thread_excess > spread->rank_excess;
    if (search->holds_lock[path] && spread->threaded)
        return FINDING_LOCK;
    if (!among_threads && search->outside[path].excess > gain / 2)
        return FINDING_OUTSIDE;
    if (search->in_parallel[path] && (is_out_of_step || among_threads) &&
        (search->in_single[path] || (is_large && among_threads && spread->widest == 1)))
        return FINDING_ONE_THREAD;
    if (is_out_of_step)
        return FINDING_OUT_OF_STEP;
    if (among_threads)
        return FINDING_THREADS;
    return is_large && spread->rank_share > ALONE_SHARE ? FINDING_ONE_RANK : FINDING_RANKS;
}

static void examine_computation(struct candidate_search *search, uint32_t path, const struct spread *spread,
                                double critical)
{
    double gain = critical - spread->mean;
    if (cube_is_pause(report_region(search->report, path))) { /* what the threads did meanwhile is not known */
        note(search, path, FINDING_RANKS, METRIC_comp, gain, spread);
        return;
    }
    note(search, path, kind_of_imbalance(search, path, spread, gain), METRIC_comp, gain, spread);
    /* What the root holds outside MPI is the loading of the program, which nobody can thread. */
    if (search->report->cube->paths[path].links.parent == CUBE_NONE)
        critical -= search->outside[path].slowest;
    if (search->report->team_threads > search->report->ranks && !spread->threaded && !spread->on_pthreads)
        note(search, path, FINDING_SERIAL, METRIC_comp, critical * (1 - ratio(spread->parallel_mean, spread->mean)),
             spread);
}

static void examine(struct candidate_search *search, enum metric_id metric, enum finding_kind kind,
                    const double *waiting)
{
    struct report *report = search->report;
    struct cube *cube = report->cube;
    const double *totals = report_totals(report, metric);
    uint32_t id = cube_metric(cube, metric);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        if (!report->selected[path] || totals[path] <= 1e-9)
            continue;
        memset(search->row, 0, cube->location_count * sizeof *search->row);
        cube_accumulate(cube, id, path, 1, search->row);
        struct spread spread = spread_of(search, path, search->row);
        if (!finding_kinds[kind].is_cost) {
            examine_computation(search, path, &spread,
                                search->critical ? critical_seconds(search, path, totals[path], waiting[path])
                                                 : spread.slowest);
            continue;
        }
        double own = fmax(0, totals[path] - waiting[path]);
        /* Where ranks open or access a file together, the one that takes longest has only waited longest. */
        bool is_io = kind == FINDING_IO || metric == METRIC_mpi_io_individual;
        /* In a profile waiting hides in these calls. The rank that spends least there waited least. */
        double cost = search->critical         ? critical_seconds(search, path, own, waiting[path])
                      : is_io                  ? spread.slowest
                      : report->waits.count    ? spread.mean * ratio(own, totals[path])
                      : kind == FINDING_OPENMP ? 0
                                               : spread.least;
        if (is_io && spread.rank_excess >= STEADY_SHARE * cost && cost > spread.mean)
            note(search, path,
                 search->outside[path].excess > (cost - spread.mean) / 2 ? FINDING_OUTSIDE : FINDING_IO_RANKS, metric,
                 cost - spread.mean, &spread);
        else if (is_io || report_ended_normally(report)) /* a hang is no cost of communication */
            note(search, path, kind, metric, cost, &spread);
    }
}

/* A call path holds a lock if much of the waiting that it causes is for one: the threads that got the lock early
 * wait as long again at the next barrier. */
static void find_lock_holders(struct candidate_search *search, const wait_site_array *sites)
{
    struct report *report = search->report;
    uint32_t count = report->cube->path_count;
    double *for_lock = xcalloc(count, sizeof *for_lock), *linked = xcalloc(count, sizeof *linked);
    double unlinked = 0, unlinked_for_lock = 0;
    ARRAY_EACH (site, sites) {
        if (metric_table[site->metric].delay != DELAY_OTHER)
            continue;
        unlinked += site->unlinked;
        unlinked_for_lock += metric_table[site->metric].is_for_lock ? site->unlinked : 0;
        size_t i;
        const json_t *cause;
        json_array_foreach (json_object_get(site->entry, "causes"), i, cause) {
            uint32_t path = report_path_of(report, cause);
            if (path == CUBE_NONE)
                continue;
            linked[path] += number_at(cause, "seconds");
            for_lock[path] += metric_table[site->metric].is_for_lock ? number_at(cause, "seconds") : 0;
            search->holds_up_pthreads[path] |= metric_model(site->metric) == MODEL_PTHREAD;
        }
    }
    for (uint32_t path = 0; path < count; path++) {
        double rest = fmax(0, report_totals(report, METRIC_delay_other)[path] - linked[path]);
        search->holds_lock[path] =
            for_lock[path] + rest * ratio(unlinked_for_lock, unlinked) > LOCK_SHARE * waiting_caused_by(report, path);
    }
    free(for_lock);
    free(linked);
}

static bool is_of_task(OTF2_RegionRole role)
{
    return role == OTF2_REGION_ROLE_TASK || role == OTF2_REGION_ROLE_TASK_UNTIED ||
           role == OTF2_REGION_ROLE_TASK_CREATE || role == OTF2_REGION_ROLE_TASK_WAIT;
}

/* libgomp does not tell where a single construct ends, so its callees stand beside it. They are known by their
 * visits: one for each time that the whole team passes the construct. */
static void find_constructs(struct candidate_search *search)
{
    struct report *report = search->report;
    const struct cube *cube = report->cube;
    const double *visits = report_totals(report, METRIC_visits);
    double *passes = xcalloc(cube->path_count, sizeof *passes);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        OTF2_RegionRole role = report_region(report, path)->properties.role;
        uint32_t parent = cube->paths[path].links.parent;
        bool is_single = role == OTF2_REGION_ROLE_SINGLE;
        search->in_parallel[path] =
            role == OTF2_REGION_ROLE_PARALLEL || (parent != CUBE_NONE && search->in_parallel[parent]);
        /* Any thread may run a task, and a nested team shares its work. */
        if (parent == CUBE_NONE || is_of_task(role) || role == OTF2_REGION_ROLE_PARALLEL)
            continue;
        search->in_single[path] =
            is_single || role == OTF2_REGION_ROLE_MASTER || search->in_single[parent] ||
            (passes[parent] > 0 && visits[path] * report->team_threads == passes[parent] * report->ranks);
        passes[parent] = is_single ? visits[path] : passes[parent];
    }
    free(passes);
}

static int by_gain(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (a->path > b->path) - (a->path < b->path);
}

candidate_array candidates_find(struct report *report, const wait_site_array *sites)
{
    static const struct {
        enum metric_id metric;
        enum finding_kind kind;
    } kinds[] = {
        {METRIC_comp, FINDING_RANKS},
        {METRIC_mpi_point2point, FINDING_MESSAGES},
        {METRIC_mpi_collective, FINDING_COLLECTIVES},
        {METRIC_mpi_sync_collective, FINDING_COLLECTIVES},
        {METRIC_mpi_rma_communication, FINDING_ONE_SIDED},
        {METRIC_mpi_rma_synchronization, FINDING_ONE_SIDED},
        {METRIC_mpi_mgmt_comm, FINDING_MPI_SETUP},
        {METRIC_mpi_mgmt_win, FINDING_MPI_SETUP},
        {METRIC_mpi_mgmt_file, FINDING_MPI_IO},
        {METRIC_mpi_io_individual, FINDING_MPI_IO},
        {METRIC_mpi_io_collective, FINDING_MPI_IO},
        {METRIC_io_time, FINDING_IO},
        {METRIC_omp_time, FINDING_OPENMP},
    };
    uint32_t path_count = report->cube->path_count;
    struct candidate_search search = {
        .report = report,
        .critical = report_total(report, METRIC_critical_path) > 0 ? report_totals(report, METRIC_critical_path) : NULL,
        .outside = outside_find(report),
        .in_single = xcalloc(path_count, sizeof(bool)),
        .in_parallel = xcalloc(path_count, sizeof(bool)),
        .holds_up_pthreads = xcalloc(path_count, sizeof(bool)),
        .holds_lock = xcalloc(path_count, sizeof(bool)),
        .row = xcalloc(report->cube->location_count, sizeof(double)),
    };
    double *waiting = xcalloc(path_count, sizeof *waiting);
    ARRAY_EACH (site, sites)
        waiting[site->path] += site->seconds;
    find_constructs(&search);
    find_lock_holders(&search, sites);
    for (size_t i = 0; i < LENGTH(kinds) && report->ranks && !cube_attribute(report->cube, DIFFERENCE_ATTRIBUTE); i++)
        examine(&search, kinds[i].metric, kinds[i].kind, waiting);
    array_sort(&search.found, by_gain);
    free(waiting);
    free(search.outside);
    free(search.in_parallel);
    free(search.in_single);
    free(search.holds_lock);
    free(search.holds_up_pthreads);
    free(search.row);
    return search.found;
}
