#include "analyzer/waits/patterns.h"

#include <dlfcn.h>

static void find_completion(struct tarry_sink *sink, const struct tarry_collective *collective)
{
    if (collective->end > collective->released)
        sink->charge(sink, collective->call, collective->end - collective->released);
}

#define COMPLETION_OF(shape)                                                    \
    {                                                                           \
        .is.on_collective = find_completion, .ignored_shapes = ~(1U << (shape)) \
    }

/* Wait states come from needs; see needs.h. */
static const struct ana_pattern callbacks[METRIC_COUNT] = {
    [METRIC_mpi_init_completion] = COMPLETION_OF(TARRY_INIT),
    [METRIC_mpi_barrier_completion] = COMPLETION_OF(TARRY_BARRIER),
    [METRIC_mpi_nxn_completion] = COMPLETION_OF(TARRY_N_TO_N),
};

void ana_patterns_start(struct ana_patterns *patterns)
{
    *patterns = (struct ana_patterns){.count = METRIC_COUNT};
    EACH_METRIC (id) {
        const struct metric_row *row = &metric_table[id];
        if (!row->advice && !row->delay)
            continue;
        struct ana_pattern *pattern = &patterns->all[id];
        *pattern = callbacks[id];
        pattern->is.name = row->name;
        pattern->is.parent = metric_table[row->parent].name;
        pattern->is.title = row->title;
        pattern->is.meaning = row->description;
        pattern->is.advice = row->advice ? row->advice : "";
        pattern->delay = row->delay;
        pattern->is_part = row->is_part;
    }
}

bool ana_patterns_skip(struct ana_patterns *patterns, const char *list, struct error *err)
{
    char *copy = xstrdup(list), *rest;
    bool ok = true;
    for (const char *name = strtok_r(copy, ", ", &rest); ok && name; name = strtok_r(NULL, ", ", &rest)) {
        struct ana_pattern *pattern = &patterns->all[metric_named(name)];
        ok = pattern->delay || error_set(err, "--skip takes wait states, such as mpi_wait_progress; %s is none", name);
        pattern->is_skipped = ok;
    }
    free(copy);
    return ok;
}

static bool check(const struct ana_patterns *patterns, const struct tarry_pattern *pattern, const char *file,
                  struct error *err)
{
    if (!pattern)
        return error_set(err, "%s defines no tarry_pattern", file);
    if (pattern->version != TARRY_PATTERN_VERSION)
        return error_set(err, "%s has a pattern of version %d; this scout knows version %d", file, pattern->version,
                         TARRY_PATTERN_VERSION);
    const char *name = pattern->name;
    if (!name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")])
        return error_set(err, "the pattern in %s needs a name of letters, digits and underscores", file);
    if (pattern->unit > TARRY_BYTES || (!pattern->on_message && !pattern->on_collective))
        return error_set(err, "the pattern in %s needs a valid unit, and on_message or on_collective", file);
    for (uint32_t i = 0; i < patterns->count; i++)
        if (patterns->all[i].is.name && strcmp(patterns->all[i].is.name, name) == 0)
            return error_set(err, "the pattern in %s is called %s, like another one", file, name);
    return patterns->count < ANA_COLUMN_COUNT ||
           error_set(err, "%s is one pattern too many: the limit is %d", file, ANA_MOST_USER_PATTERNS);
}

bool ana_patterns_load(struct ana_patterns *patterns, const char *file, struct error *err)
{
    char *path = xformat("%s%s", strchr(file, '/') ? "" : "./", file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    if (!library)
        return error_set(err, "cannot load a pattern: %s", dlerror());
    const struct tarry_pattern *pattern = dlsym(library, "tarry_pattern");
    if (!check(patterns, pattern, file, err))
        return false;
    struct tarry_pattern is = *pattern;
    is.title = is.title ? is.title : is.name;
    is.meaning = is.meaning ? is.meaning : "";
    is.advice = is.advice ? is.advice : "";
    patterns->all[patterns->count++] = (struct ana_pattern){is, .is_users = true};
    return true;
}

struct tarry_call ana_public_call(const struct pearl_trace *trace, const struct pearl_endpoint *endpoint)
{
    static const uint8_t kinds[REGION_KIND_COUNT] = {
        [REGION_MPI_SEND] = TARRY_SEND, [REGION_MPI_WAIT_ONE] = TARRY_WAIT,       [REGION_MPI_WAIT_MANY] = TARRY_WAIT,
        [REGION_MPI_TEST] = TARRY_TEST, [REGION_MPI_REQUEST_STATUS] = TARRY_TEST, [REGION_MPI_PROBE] = TARRY_PROBE,
    };
    const struct pearl_region *region = &trace->defs->regions.items[endpoint->region];
    return (struct tarry_call){region->name, endpoint->enter, endpoint->leave, endpoint->polling_since,
                               kinds[region->properties.kind]};
}
