#include "cube_writer/tree.h"
#include "cube_writer/balance.h"
#include "cube_writer/store.h"

#include <regex.h>

/* A raw profile counts the bytes of messages and collectives together; its
 * metrics step aside. */
#define PROFILE_SENT "profile:bytes_sent"
#define PROFILE_RECEIVED "profile:bytes_received"

struct standard_metric {
    struct cube_metric_definition definition;
    const char *source, *paradigm, *test, *needs;
    bool inverted, except_overhead, only_traced;
    enum cube_balance_rule rule;
};

static const struct standard_metric standard_metrics[] = {
#define METRIC(name_, parent_, title_, rule, description_)                                   \
    {rule.definition.name = name_, .definition.parent = parent_, .definition.title = title_, \
     .definition.description = description_},
#define GIVEN
#define ONLY_TRACED .only_traced = true,
#define TRACED ONLY_TRACED
#define ROOT(unit_, type_) .definition.unit = unit_, .definition.type = type_,
#define IN_SECONDS ROOT("sec", CUBE_DOUBLE)
#define FORMULA(text) .definition.formula = text,
#define SUM FORMULA(CUBE_SUM_OF_CHILDREN)
#define ROOT_SUM(unit) SUM ROOT(unit, CUBE_INTEGER)
#define FILTER(source_, paradigm_, test_) .source = source_, .paradigm = paradigm_, .test = "^(" test_ ")$",
#define TIME(paradigm, test) FILTER("time", paradigm, test)
#define VISITS(paradigm, test) FILTER("visits", paradigm, test)
#define BYTES(source, test) FILTER(source, "mpi", test)
#define INVERTED .inverted = true,
#define EXCEPT_OVERHEAD .except_overhead = true,
#define COMPUTED(rule_) .rule = rule_,
#define NEEDS(paradigm) .needs = paradigm,
#include "cube_writer/tree.def"
};

struct filter {
    uint32_t source;
    bool *passes; /* by region */
};

/* The paradigm that the tests see. */
static const char *paradigm_of(const struct cube_region *region)
{
    const char *name = region->name, *paradigm = region->paradigm;
    if (strcmp(paradigm, "measurement") == 0 &&
        (strcmp(name, "TRACE BUFFER FLUSH") == 0 || strcmp(name, "TRACING") == 0))
        return "overhead";
    if ((strcmp(paradigm, "cuda") == 0 || strcmp(paradigm, "opencl") == 0) && strcmp(name, "BUFFER FLUSH") == 0)
        return "overhead";
    if (strcmp(paradigm, "mpi") == 0 && strcmp(name, "PARALLEL") == 0)
        return "user"; /* Score-P's stand-in for a program without instrumented functions */
    return region->file && strcmp(region->file, "POSIX") == 0 ? "io" : paradigm;
}

/* By region; NULL for one that is on no call path. */
static const char **classify_regions(const struct cube *cube)
{
    const char **paradigms = xcalloc(cube->region_count, sizeof *paradigms);
    for (uint32_t path = 0; path < cube->path_count; path++)
        paradigms[cube->paths[path].region] = paradigm_of(&cube->regions[cube->paths[path].region]);
    return paradigms;
}

static bool occurs(const struct cube *cube, const char **paradigms, const char *paradigm)
{
    for (uint32_t i = 0; i < cube->region_count; i++)
        if (paradigms[i] && strcmp(paradigms[i], paradigm) == 0)
            return true;
    return false;
}

static bool filter_row(struct cube *cube, void *state, uint32_t path, double factor, double *row)
{
    const struct filter *filter = state;
    return filter->passes[cube->paths[path].region] && cube_accumulate_own(cube, filter->source, path, factor, row);
}

static bool matches(const regex_t *test, const struct cube_region *region)
{
    char *subject = xformat("%s:%s", region->role, region->name);
    for (char *letter = subject; *letter != ':'; letter++) /* newer files spell roles with underscores */
        if (*letter == '_')
            *letter = ' ';
    bool match = regexec(test, subject, 0, NULL, 0) == 0;
    free(subject);
    return match;
}

/* Whether a time metric whose name starts with `prefix` takes the region. */
static bool is_timed_by(const char *prefix, const struct cube_region *region, const char *paradigm)
{
    bool match = false;
    for (size_t i = 0; i < LENGTH(standard_metrics) && !match; i++) {
        const struct standard_metric *standard = &standard_metrics[i];
        regex_t test;
        if (standard->paradigm && strcmp(standard->paradigm, paradigm) == 0 &&
            strncmp(standard->definition.name, prefix, strlen(prefix)) == 0 &&
            regcomp(&test, standard->test, REG_EXTENDED | REG_NOSUB) == 0) {
            match = matches(&test, region);
            regfree(&test);
        }
    }
    return match;
}

enum cube_activity cube_activity_of(const struct cube_region *region)
{
    static const struct {
        const char *prefix;
        enum cube_activity activity;
    } kinds[] = {
        {"omp_", CUBE_IN_OPENMP},       {"pthread_", CUBE_IN_PTHREAD}, {"io_", CUBE_IN_IO},
        {"overhead", CUBE_IN_OVERHEAD}, {"openacc_", CUBE_IN_GPU_API}, {"opencl_", CUBE_IN_GPU_API},
        {"cuda_", CUBE_IN_GPU_API},
    };
    const char *paradigm = paradigm_of(region);
    if (strcmp(paradigm, "mpi") == 0)
        return strstr(region->name, "_File_") && is_timed_by("mpi_io_", region, paradigm) ? CUBE_IN_MPI_IO
                                                                                          : CUBE_IN_MPI;
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (is_timed_by(kinds[i].prefix, region, paradigm))
            return kinds[i].activity;
    return CUBE_COMPUTING;
}

static void attach_filter(struct cube *cube, uint32_t metric, const struct standard_metric *standard,
                          const char **paradigms)
{
    uint32_t source = cube_find_metric(cube, standard->source);
    regex_t test;
    if (source == CUBE_NONE)
        return;
    if (regcomp(&test, standard->test, REG_EXTENDED | REG_NOSUB) != 0) {
        cube_fail(cube, "cannot compile the test of the metric %s", standard->definition.name);
        return;
    }
    struct filter *filter = cube_allocate(cube, 1, sizeof *filter);
    *filter = (struct filter){source, cube_allocate(cube, cube->region_count, sizeof(bool))};
    for (uint32_t i = 0; i < cube->region_count; i++) {
        if (!paradigms[i])
            continue;
        if (standard->except_overhead)
            filter->passes[i] = strcmp(paradigms[i], "overhead") != 0;
        else if (strcmp(paradigms[i], standard->paradigm) == 0)
            filter->passes[i] = matches(&test, &cube->regions[i]) != standard->inverted;
        if (filter->passes[i])
            cube_set_source(cube, metric, filter_row, filter);
    }
    regfree(&test);
}

/* Returns CUBE_NONE unless the metric is new. One that the cube brought along
 * keeps its values. */
static uint32_t define(struct cube *cube, const struct standard_metric *standard)
{
    struct cube_metric_definition definition = standard->definition;
    uint32_t existing = cube_find_metric(cube, definition.name);
    uint32_t parent = definition.parent ? cube_find_metric(cube, definition.parent) : CUBE_NONE;
    if (existing != CUBE_NONE && parent != CUBE_NONE)
        cube_adopt_metric(cube, existing, parent);
    definition.formula = NULL; /* it may name metrics further down */
    return existing == CUBE_NONE ? cube_add_metric(cube, &definition) : CUBE_NONE;
}

void cube_add_standard_metrics(struct cube *cube, enum cube_origin origin)
{
    const char **paradigms = classify_regions(cube);
    bool has_pthreads = false;
    for (uint32_t i = 0; i < cube->region_count; i++)
        has_pthreads |= paradigms[i] && strcmp(cube->regions[i].name, "pthread_create") == 0;
    uint32_t sent = cube_find_metric(cube, "bytes_sent"), received = cube_find_metric(cube, "bytes_received");
    if (sent != CUBE_NONE && received != CUBE_NONE) {
        cube_set_aside(cube, sent, PROFILE_SENT);
        cube_set_aside(cube, received, PROFILE_RECEIVED);
    }

    uint32_t ids[LENGTH(standard_metrics)];
    for (size_t i = 0; i < LENGTH(standard_metrics); i++) {
        const struct standard_metric *standard = &standard_metrics[i];
        /* POSIX threads do not share their master's call paths, so there is nothing
         * to compare. */
        bool wanted = (!standard->needs || occurs(cube, paradigms, standard->needs)) &&
                      (!standard->only_traced || origin == CUBE_FROM_TRACE) && !(standard->rule && has_pthreads);
        ids[i] = wanted ? define(cube, standard) : CUBE_NONE;
    }

    struct cube_balance *balance = cube_balance_prepare(cube);
    for (size_t i = 0; i < LENGTH(standard_metrics); i++) {
        const struct standard_metric *standard = &standard_metrics[i];
        if (ids[i] == CUBE_NONE)
            continue;
        if (standard->definition.formula)
            cube_set_formula(cube, ids[i], standard->definition.formula);
        if (standard->source)
            attach_filter(cube, ids[i], standard, paradigms);
        if (standard->rule)
            cube_balance_attach(cube, balance, ids[i], standard->rule);
        if (standard->rule == CUBE_IDLE)
            cube_set_formula(cube, cube_find_metric(cube, "time"), standard->definition.name);
    }
    free(paradigms);
}

bool cube_is_pause(const struct cube_region *region)
{
    return strcmp(region->role, "artificial") == 0 && strcmp(region->name, "MEASUREMENT OFF") == 0;
}
