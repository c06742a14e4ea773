#include "cube_writer/balance.h"
#include "cube_writer/store.h"
#include "cube_writer/tree.h"

#include <math.h>

#define LEAST_IDLE_SECONDS 1e-10 /* below it, a difference is rounding */

enum {
    OUTERMOST = 1, /* an OpenMP region with none above it */
    IN_OPENMP = 2, /* at or below one */
    THREADED = 4,  /* at or below a parallel region: all threads count, not only the masters */
    DETACHED = 8,  /* in TASKS, THREADS or a pause, where a master's time does not leave the others idle */
};

struct cube_balance {
    uint32_t time, visits, computation;
    unsigned char *kinds; /* by call path */
    uint32_t *masters;    /* by location; CUBE_NONE for one that is no thread */
    uint32_t thread_count, master_count;
    double *values, *visit_counts; /* one row each, zero between calls */
};

struct attachment {
    struct cube_balance *balance;
    enum balance_rule rule;
};

static unsigned char path_kind(const struct cube_region *region, unsigned char above)
{
    unsigned char kind = above & ~OUTERMOST;
    struct region_properties is = region->properties;
    if (is.kind == REGION_THREAD_ROOT)
        return kind | DETACHED | THREADED;
    if (cube_is_pause(region))
        return kind | DETACHED;
    if (region_model(is.kind) != MODEL_OPENMP)
        return kind;
    bool parallel = is.role == OTF2_REGION_ROLE_PARALLEL;
    if (parallel || is.role == OTF2_REGION_ROLE_WRAPPER || is.is_api_call)
        kind |= above & IN_OPENMP ? 0 : IN_OPENMP | OUTERMOST;
    return kind | (parallel ? THREADED : 0);
}

struct cube_balance *cube_balance_prepare(struct cube *cube)
{
    struct cube_balance *balance = cube_allocate(cube, 1, sizeof *balance);
    *balance = (struct cube_balance){
        .time = cube_metric(cube, METRIC_time),
        .visits = cube_metric(cube, METRIC_visits),
        .computation = cube_metric(cube, METRIC_comp),
        .kinds = cube_allocate(cube, cube->path_count, 1),
        .masters = cube_allocate(cube, cube->location_count, sizeof(uint32_t)),
        .values = cube_allocate(cube, cube->location_count, sizeof(double)),
        .visit_counts = cube_allocate(cube, cube->location_count, sizeof(double)),
    };
    for (uint32_t path = 0; path < cube->path_count; path++) {
        uint32_t parent = cube->paths[path].links.parent;
        balance->kinds[path] =
            path_kind(&cube->regions[cube->paths[path].region], parent == CUBE_NONE ? 0 : balance->kinds[parent]);
    }

    uint32_t *by_process = xrealloc(NULL, cube->process_count, sizeof *by_process);
    memset(by_process, 0xff, cube->process_count * sizeof *by_process);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        uint32_t *master = &by_process[cube->locations[i].process];
        if (cube->locations[i].type == CUBE_THREAD &&
            (*master == CUBE_NONE || cube->locations[i].thread < cube->locations[*master].thread))
            *master = i;
    }
    for (uint32_t i = 0; i < cube->location_count; i++) {
        balance->masters[i] =
            cube->locations[i].type == CUBE_THREAD ? by_process[cube->locations[i].process] : CUBE_NONE;
        balance->thread_count += balance->masters[i] != CUBE_NONE;
        balance->master_count += balance->masters[i] == i;
    }
    free(by_process);
    return balance;
}

static bool idle_row(struct cube *cube, void *state, uint32_t path, double factor, double *row)
{
    const struct attachment *attachment = state;
    struct cube_balance *balance = attachment->balance;
    unsigned char kind = balance->kinds[path];
    bool serial = !(kind & IN_OPENMP);
    if (kind & DETACHED || (serial ? attachment->rule == BALANCE_LIMITED : !(kind & OUTERMOST)))
        return false;

    bool touched = false;
    for (uint32_t below = path; below != CUBE_NONE; below = serial ? CUBE_NONE : cube_next_path(cube, below, path))
        touched |= cube_accumulate_own(cube, balance->time, below, 1, balance->values);
    if (!touched)
        return false;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        double idle = balance->masters[i] == CUBE_NONE ? 0 : balance->values[balance->masters[i]] - balance->values[i];
        if (idle >= LEAST_IDLE_SECONDS)
            row[i] += factor * idle;
    }
    memset(balance->values, 0, cube->location_count * sizeof(double));
    return true;
}

/* A function that only samples have found has time, but no visits. */
static bool has_visited(const struct cube_balance *balance, size_t location)
{
    return balance->visit_counts[location] != 0 || balance->values[location] != 0;
}

static double imbalance_value(enum balance_rule rule, double excess, double mean, bool visited, uint32_t visitors)
{
    switch (rule) {
    case BALANCE_ABOVE:
        return excess > 0 ? excess : 0;
    case BALANCE_BELOW:
        return excess < 0 ? -excess : 0;
    case BALANCE_BYPASS:
        return visited ? 0 : mean;
    case BALANCE_ABOVE_SINGLE:
        return visitors == 1 && visited ? fabs(excess) : 0;
    case BALANCE_SINGULARITY:
        return visitors == 1 && !visited ? fabs(excess) : 0;
    default:
        return fabs(excess);
    }
}

static bool imbalance_row(struct cube *cube, void *state, uint32_t path, double factor, double *row)
{
    const struct attachment *attachment = state;
    struct cube_balance *balance = attachment->balance;
    enum balance_rule rule = attachment->rule;
    bool threaded = balance->kinds[path] & THREADED;
    bool by_visits = rule == BALANCE_BYPASS || rule == BALANCE_ABOVE_SINGLE || rule == BALANCE_SINGULARITY;
    if ((by_visits && !threaded && balance->thread_count > balance->master_count) ||
        !cube_accumulate(cube, balance->computation, path, 1, balance->values))
        return false;
    if (by_visits)
        cube_accumulate(cube, balance->visits, path, 1, balance->visit_counts);

#define TAKES_PART(i) (threaded ? balance->masters[i] != CUBE_NONE : balance->masters[i] == (i))
    double sum = 0;
    uint32_t visitors = 0, count = 0;
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (TAKES_PART(i)) {
            sum += balance->values[i];
            visitors += has_visited(balance, i);
            count++;
        }
    double mean = count ? sum / count : 0;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        if (TAKES_PART(i) && sum != 0)
            row[i] +=
                factor * imbalance_value(rule, balance->values[i] - mean, mean, has_visited(balance, i), visitors);
        balance->values[i] = balance->visit_counts[i] = 0;
    }
#undef TAKES_PART
    return sum != 0;
}

void cube_balance_attach(struct cube *cube, struct cube_balance *balance, uint32_t metric, enum balance_rule rule)
{
    struct attachment *attachment = cube_allocate(cube, 1, sizeof *attachment);
    *attachment = (struct attachment){balance, rule};
    cube_set_source(cube, metric, rule == BALANCE_IDLE || rule == BALANCE_LIMITED ? idle_row : imbalance_row,
                    attachment);
}
