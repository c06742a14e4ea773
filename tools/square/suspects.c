#include "tools/square/suspects.h"

#include <math.h>

#define LEAST_SHARE_OF_RANKED_TIME 0.02
#define LEAST_SHARE_OF_RUN 0.01
#define STEADY_SHARE 0.4 /* of a gain, which uneven totals must explain for the imbalance to count as steady */
#define ALONE_SHARE 0.98

struct search {
    struct report *report;
    suspect_array found;
    const double *critical; /* NULL in a profile */
    bool has_idle_threads;
    bool *in_parallel, *holds_lock, *holds_up_pthreads; /* by call path */
    double *row;
};

/* How one call path's time is spread. */
struct spread {
    bool threaded;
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

static struct spread spread_of(const struct search *search, uint32_t path, const double *row)
{
    const struct report *report = search->report;
    const struct cube *cube = report->cube;
    struct spread spread = {.threaded = search->in_parallel[path], .least = INFINITY};
    struct team {
        double sum, slowest;
        uint32_t active;
    } *teams = xcalloc(cube->process_count, sizeof *teams);
    uint32_t widest = 1;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        struct team *team = &teams[cube->locations[i].process];
        if (cube->locations[i].type != CUBE_THREAD || row[i] <= 0)
            continue;
        team->sum += row[i];
        team->slowest = fmax(team->slowest, row[i]);
        widest = ++team->active > widest ? team->active : widest;
    }
    /* One POSIX thread works while the others wait for it: they could have shared the work. */
    spread.threaded |= widest == 1 && search->holds_up_pthreads[path];
    double slowest_rank = 0;
    for (uint32_t process = 0; process < cube->process_count; process++) {
        if (!report->process_threads[process])
            continue;
        /* Outside OpenMP, only the threads that run the code can be expected to share it. */
        double each = teams[process].sum / (spread.threaded ? report->process_threads[process] : widest);
        spread.mean += each / report->ranks;
        spread.parallel_mean += teams[process].sum / report->process_threads[process] / report->ranks;
        spread.thread_excess += (teams[process].slowest - each) / report->ranks;
        spread.slowest = fmax(spread.slowest, teams[process].slowest);
        spread.least = fmin(spread.least, each);
        slowest_rank = fmax(slowest_rank, each);
    }
    spread.threaded |= widest > 1;
    spread.rank_excess = slowest_rank - spread.mean;
    spread.rank_share = ratio(slowest_rank, spread.mean * report->ranks);
    free(teams);
    return spread;
}

static void note(struct search *search, uint32_t path, enum trouble trouble, const char *metric, double gain,
                 const struct spread *spread)
{
    if (gain > 1e-9)
        array_push(&search->found, (struct suspect){path, trouble, metric, gain, spread->threaded});
}

/* The part of a call path's time on the critical path that a metric accounts for. */
static double critical_seconds(struct search *search, uint32_t path, double seconds, double waiting)
{
    double active = report_totals(search->report, "execution")[path] - waiting;
    return search->critical[path] * fmin(1, ratio(seconds, active));
}

static void examine_computation(struct search *search, uint32_t path, const struct spread *spread, double critical)
{
    double gain = critical - spread->mean;
    enum trouble trouble = TROUBLE_RANKS;
    if (search->holds_lock[path] && spread->threaded)
        trouble = TROUBLE_LOCK;
    else if (spread->rank_excess + spread->thread_excess < STEADY_SHARE * gain)
        trouble = TROUBLE_TURNS;
    else if (spread->thread_excess > spread->rank_excess)
        trouble = TROUBLE_THREADS;
    else if (spread->rank_share > ALONE_SHARE && gain >= least_gain(search->report))
        trouble = TROUBLE_ONE_RANK;
    note(search, path, trouble, "comp", gain, spread);
    if (search->has_idle_threads && !spread->threaded)
        note(search, path, TROUBLE_SERIAL, "comp",
             fmin(critical, spread->mean) * (1 - ratio(spread->parallel_mean, spread->mean)), spread);
}

static void examine(struct search *search, const char *metric, enum trouble trouble, const double *waiting)
{
    struct report *report = search->report;
    struct cube *cube = report->cube;
    const double *totals = report_totals(report, metric);
    uint32_t id = cube_find_metric(cube, metric);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        if (!report->selected[path] || totals[path] <= 1e-9)
            continue;
        memset(search->row, 0, cube->location_count * sizeof *search->row);
        cube_accumulate(cube, id, path, 1, search->row);
        struct spread spread = spread_of(search, path, search->row);
        if (!TROUBLE_IS_COST(trouble)) {
            examine_computation(search, path, &spread,
                                search->critical ? critical_seconds(search, path, totals[path], waiting[path])
                                                 : spread.slowest);
            continue;
        }
        double own = fmax(0, totals[path] - waiting[path]);
        bool is_io = trouble == TROUBLE_IO || trouble == TROUBLE_MPI_IO;
        /* In a profile waiting hides in these calls. The rank that spends least there waited least. */
        double cost = search->critical            ? critical_seconds(search, path, own, waiting[path])
                      : is_io                     ? spread.slowest
                      : report->waits.count       ? spread.mean * ratio(own, totals[path])
                      : trouble == TROUBLE_OPENMP ? 0
                                                  : spread.least;
        if (is_io && spread.rank_excess >= STEADY_SHARE * cost && cost > spread.mean)
            note(search, path, TROUBLE_IO_RANKS, metric, cost - spread.mean, &spread);
        else if (is_io || report_ended_normally(report)) /* a hang is no cost of communication */
            note(search, path, trouble, metric, cost, &spread);
    }
}

/* A call path holds a lock if most of the waiting that it causes is for one. */
static void find_lock_holders(struct search *search)
{
    const struct report *report = search->report;
    double *balance = xcalloc(report->cube->path_count, sizeof *balance);
    size_t i, k;
    const json_t *wait, *cause;
    json_array_foreach (json_object_get(report->analysis, "waits"), i, wait) {
        const char *metric = text_at(wait, "metric");
        double sign = strstr(metric, "lock_contention") && !strstr(metric, "conditional") ? 1 : -0.5;
        json_array_foreach (json_object_get(wait, "causes"), k, cause) {
            uint32_t path = report_path_of(report, cause);
            if (path == CUBE_NONE)
                continue;
            balance[path] += sign * number_at(cause, "seconds");
            search->holds_up_pthreads[path] |= strncmp(metric, "pthread", strlen("pthread")) == 0;
        }
    }
    for (uint32_t path = 0; path < report->cube->path_count; path++) {
        const struct cube_region *region = report_region(report, path);
        uint32_t parent = report->cube->paths[path].links.parent;
        search->in_parallel[path] =
            strcmp(region->role, "parallel") == 0 || (parent != CUBE_NONE && search->in_parallel[parent]);
        search->holds_lock[path] = balance[path] > 0;
    }
    free(balance);
}

static int by_gain(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return a->gain != b->gain ? (a->gain < b->gain) - (a->gain > b->gain) : (a->path > b->path) - (a->path < b->path);
}

suspect_array suspects_find(struct report *report)
{
    static const struct {
        const char *metric;
        enum trouble trouble;
    } kinds[] = {
        {"comp", TROUBLE_RANKS},
        {"mpi_point2point", TROUBLE_MESSAGES},
        {"mpi_collective", TROUBLE_COLLECTIVES},
        {"mpi_sync_collective", TROUBLE_COLLECTIVES},
        {"mpi_rma_communication", TROUBLE_ONE_SIDED},
        {"mpi_rma_synchronization", TROUBLE_ONE_SIDED},
        {"mpi_mgmt_comm", TROUBLE_MPI_SETUP},
        {"mpi_mgmt_win", TROUBLE_MPI_SETUP},
        {"mpi_mgmt_file", TROUBLE_MPI_IO},
        {"mpi_io", TROUBLE_MPI_IO},
        {"io_time", TROUBLE_IO},
        {"omp_time", TROUBLE_OPENMP},
    };
    uint32_t path_count = report->cube->path_count;
    struct search search = {
        .report = report,
        .critical = report_total(report, "critical_path") > 0 ? report_totals(report, "critical_path") : NULL,
        .has_idle_threads = report_total(report, "omp_idle_threads") > 0,
        .in_parallel = xcalloc(path_count, sizeof(bool)),
        .holds_up_pthreads = xcalloc(path_count, sizeof(bool)),
        .holds_lock = xcalloc(path_count, sizeof(bool)),
        .row = xcalloc(report->cube->location_count, sizeof(double)),
    };
    double *waiting = xcalloc(path_count, sizeof *waiting);
    ARRAY_EACH (wait, &report->waits) {
        const double *totals = report_totals(report, wait->metric);
        for (uint32_t path = 0; path < path_count; path++)
            waiting[path] += totals[path];
    }
    find_lock_holders(&search);
    for (size_t i = 0; i < LENGTH(kinds) && report->ranks && !cube_attribute(report->cube, DIFFERENCE_ATTRIBUTE); i++)
        examine(&search, kinds[i].metric, kinds[i].trouble, waiting);
    array_sort(&search.found, by_gain);
    free(waiting);
    free(search.in_parallel);
    free(search.holds_lock);
    free(search.holds_up_pthreads);
    free(search.row);
    return search.found;
}
