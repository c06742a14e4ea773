#include "analyzer/findings/what_if.h"

#include "analyzer/findings/calls.h"
#include "analyzer/findings/costs.h"
#include "analyzer/findings/steps.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#define LARGEST_FACTOR 1e6
#define MOST_UNEXPLAINED 0.25 /* of the time that a question is about */

enum asked_kind { BALANCE, BALANCE_EACH_STEP, FASTER, REMOVE_BARRIER, WAIT_LATER, NETWORK, ASKED_KIND_COUNT };

static const struct {
    const char *name, *takes;
} asked_kinds[ASKED_KIND_COUNT] = {
    [BALANCE] = {"balance", "a region"},
    [BALANCE_EACH_STEP] = {"balance_each_step", "a region"},
    [FASTER] = {"faster", "a region and a factor above 0, as in faster=solve:2"},
    [REMOVE_BARRIER] = {"remove_barrier", "FILE:LINE"},
    [WAIT_LATER] = {"wait_later", "FILE:LINE"},
    [NETWORK] = {"network", "ideal, or factors for latency and bandwidth, as in network=0.5:2"},
};

struct asked_change {
    enum asked_kind kind;
    char *subject; /* a region or a file */
    double numbers[2];
    bool is_ideal;
};
typedef ARRAY(struct asked_change) asked_change_array;

static char *trimmed(const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return xformat("%.*s", (int)length, text);
}

/* A C++ name has commas too, so only one that is followed by "name=" ends a change. */
static size_t length_of_change(const char *text)
{
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++) {
        const char *word = comma + 1 + strspn(comma + 1, " "),
                   *end = word + strspn(word, "abcdefghijklmnopqrstuvwxyz_-");
        if (!*word || (end > word && end[strspn(end, " ")] == '='))
            return (size_t)(comma - text);
    }
    return strlen(text);
}

static bool read_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " x")] && *number >= 0 && *number <= LARGEST_FACTOR;
}

/* Takes ":NUMBER" off the end of the subject. */
static bool take_number(struct asked_change *change, double *number)
{
    char *colon = strrchr(change->subject, ':');
    if (!colon || !read_number(colon + 1, number))
        return false;
    char *rest = trimmed(change->subject, (size_t)(colon - change->subject));
    free(change->subject);
    change->subject = rest;
    return true;
}

static bool read_value(struct asked_change *change)
{
    double *numbers = change->numbers;
    switch (change->kind) {
    case FASTER: {
        const char *colon = strrchr(change->subject, ':');
        if (colon && (colon == change->subject || colon[-1] != ':'))
            return take_number(change, numbers) && numbers[0] >= 1 / LARGEST_FACTOR && *change->subject;
        numbers[0] = 2;
        return *change->subject;
    }
    case REMOVE_BARRIER:
    case WAIT_LATER:
        return take_number(change, numbers) && numbers[0] >= 1 && numbers[0] == floor(numbers[0]) && *change->subject;
    case NETWORK:
        change->is_ideal = strcmp(change->subject, "ideal") == 0;
        return change->is_ideal || (take_number(change, &numbers[1]) && numbers[1] >= 1 / LARGEST_FACTOR &&
                                    read_number(change->subject, &numbers[0]));
    default:
        return *change->subject;
    }
}

static bool parse_change(const char *text, size_t length, asked_change_array *changes, struct error *err)
{
    const char *sign = memchr(text, '=', length);
    char *name = trimmed(text, sign ? (size_t)(sign - text) : length);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    enum asked_kind kind = 0;
    while (kind < ASKED_KIND_COUNT && strcmp(name, asked_kinds[kind].name) != 0)
        kind++;
    free(name);
    if (kind == ASKED_KIND_COUNT)
        return error_set(err,
                         "--what-if knows balance, balance_each_step, faster, remove_barrier, wait_later and network, "
                         "not '%.*s'",
                         (int)length, text);
    array_push(changes,
               (struct asked_change){kind, .subject = sign ? trimmed(sign + 1, length - (size_t)(sign + 1 - text))
                                                           : xstrdup("")});
    return read_value(array_last(changes)) || error_set(err, "--what-if '%.*s': %s takes %s", (int)length, text,
                                                        asked_kinds[kind].name, asked_kinds[kind].takes);
}

static bool parse(const char *question, asked_change_array *changes, struct error *err)
{
    do {
        size_t length = length_of_change(question);
        if (!parse_change(question, length, changes, err))
            return false;
        question += length + strspn(question + length, ", ");
    } while (*question);
    return true;
}

static void free_changes(asked_change_array *changes)
{
    ARRAY_EACH (change, changes)
        free(change->subject);
    array_free(changes);
}

bool ana_check_question(const char *question, struct error *err)
{
    asked_change_array changes = {0};
    bool ok = parse(question, &changes, err);
    free_changes(&changes);
    return ok;
}

/* Gives the full weight to the call paths of some regions, and to the work below them. False if there are none. */
static bool select_work_below(const struct ana_survey *survey, const bool *is_region_meant, uint8_t *weights)
{
    const struct pearl_path *paths = survey->trace->tree.paths.items;
    bool *is_below = xcalloc(survey->path_count, sizeof *is_below), any = false;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        bool is_meant = is_region_meant[paths[path].region];
        is_below[path] = is_meant || (paths[path].parent != PEARL_NO_PATH && is_below[paths[path].parent]);
        weights[path] = is_meant || (is_below[path] && ana_is_work(survey, path)) ? PEARL_FULL_WEIGHT : 0;
        any |= is_meant;
    }
    free(is_below);
    return any;
}

static bool is_network(const struct ana_survey *survey, uint32_t path)
{
    enum metric_id metric = survey->metrics[path];
    if (region_is_device_transfer(ana_region_at(survey, path)->properties.kind))
        return true;
    return region_communicates(ana_region_at(survey, path)->properties.kind) && metric != METRIC_mpi_init_exit &&
           metric != METRIC_mpi_io_individual && metric != METRIC_mpi_io_collective;
}

const struct pearl_change *ana_ideal_network(struct ana_plan *plan)
{
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, false);
    change->factor = 0;
    for (uint32_t path = 0; path < plan->survey->path_count; path++)
        change->weights[path] = is_network(plan->survey, path) ? PEARL_FULL_WEIGHT : 0;
    return change;
}

/* The factors of two changes multiply, but the two parts of a call add up. So each call path gets its share of the
 * way from one part's factor to the other's. */
static void change_network(struct ana_plan *plan, const struct asked_change *asked, struct pearl_scenario *scenario)
{
    const struct ana_survey *survey = plan->survey;
    double per_call = asked->numbers[0], per_byte = 1 / asked->numbers[1];
    struct pearl_change *all = ana_new_change(plan, PEARL_SCALE, false),
                        *lesser = ana_new_change(plan, PEARL_SCALE, false);
    uint8_t *greater = xcalloc(survey->path_count, sizeof *greater);
    for (enum finding_kind kind = FINDING_MESSAGES; kind <= FINDING_MPI_SETUP; kind++)
        ana_split_costs(survey, kind, per_call < per_byte ? lesser->weights : greater,
                        per_call < per_byte ? greater : lesser->weights);
    for (uint32_t path = 0; path < survey->path_count; path++)
        all->weights[path] = lesser->weights[path] + greater[path];
    all->factor = (float)fmax(per_call, per_byte);
    lesser->factor = (float)(fmin(per_call, per_byte) / all->factor);
    array_push(&scenario->changes, all);
    array_push(&scenario->changes, lesser);
    free(greater);
}

typedef ARRAY(struct ana_work_group) work_group_array;

/* Work can be moved only once, so groups that share any become one. */
static void add_group(const struct ana_survey *survey, work_group_array *groups, struct ana_work_group added)
{
    size_t kept = 0;
    ARRAY_EACH (group, groups) {
        bool overlaps = false;
        for (uint32_t path = 0; path < survey->path_count; path++)
            overlaps |= group->change->weights[path] && added.change->weights[path];
        for (uint32_t path = 0; overlaps && path < survey->path_count; path++)
            added.change->weights[path] |= group->change->weights[path];
        if (overlaps)
            added.in_each_step |= group->in_each_step;
        else
            groups->items[kept++] = *group;
    }
    groups->count = kept;
    array_push(groups, added);
}

/* What is evened out is the work as the scenario's other changes leave it. */
static void balance_last(struct ana_plan *plan, const work_group_array *groups, struct pearl_scenario *scenario)
{
    float *factors = xcalloc(plan->survey->path_count, sizeof *factors);
    for (uint32_t path = 0; path < plan->survey->path_count; path++) {
        factors[path] = 1;
        ARRAY_EACH (change, &scenario->changes)
            factors[path] *= (*change)->weights[path] ? (*change)->factor : 1;
    }
    ARRAY_EACH (group, groups) {
        ana_even_out(plan, group, 1, factors);
        array_push(&scenario->changes, group->change);
    }
    free(factors);
}

/* The replay of a long run lacks the time that its stretches do not stand for. */
static bool check_explained(const struct ana_survey *survey, const struct pearl_change *change,
                            const struct asked_change *asked, struct error *err)
{
    uint64_t explained = 0, unexplained = 0;
    for (uint32_t path = 0; survey->evidence->unexplained && path < survey->path_count; path++)
        if (change->weights[path]) {
            explained += survey->sums[path].own + survey->sums[path].waiting;
            unexplained += survey->evidence->unexplained[path];
        }
    return (double)unexplained <= MOST_UNEXPLAINED * (double)(explained + unexplained) ||
           error_set(err,
                     "--what-if: the traced stretches show too little of '%s' to replay it; trace it with scan --from "
                     "and --to",
                     asked->subject);
}

static bool change_region(struct ana_plan *plan, const struct asked_change *asked, struct pearl_scenario *scenario,
                          work_group_array *groups, struct error *err)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_defs *defs = survey->trace->defs;
    if (asked->kind != FASTER && survey->ranks < 2)
        return error_set(err,
                         "--what-if: %s evens out work among ranks, and this run has only one; the findings give "
                         "the gain of even work among its threads",
                         asked_kinds[asked->kind].name);
    bool *is_meant = xcalloc(defs->regions.count, sizeof *is_meant);
    ARRAY_EACH (region, &defs->regions) {
        /* A C++ function is meant without its parameters too. */
        char *bare = xformat("%.*s", (int)strcspn(region->name, "("), region->name);
        is_meant[region - defs->regions.items] =
            (asked->kind == FASTER || region_model(region->properties.kind) != MODEL_MPI) &&
            (strcmp(region->name, asked->subject) == 0 || fnmatch(asked->subject, region->name, 0) == 0 ||
             fnmatch(asked->subject, bare, 0) == 0);
        free(bare);
    }
    struct pearl_change *change = ana_new_change(plan, PEARL_SCALE, asked->kind != FASTER);
    bool found = select_work_below(survey, is_meant, change->weights);
    free(is_meant);
    if (!found && survey->evidence->unexplained)
        return error_set(err, "--what-if: the traced stretches have no region '%s'%s", asked->subject,
                         asked->kind == FASTER ? "" : " that does work");
    if (!found)
        return error_set(err,
                         "--what-if: the trace has no region '%s'%s; wildcards work, and square --flat lists the names",
                         asked->subject, asked->kind == FASTER ? "" : " that does work");
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (survey->metrics[path] == METRIC_overhead || (asked->kind != FASTER && !ana_is_work(survey, path)))
            change->weights[path] = 0;
    bool is_explained = check_explained(survey, change, asked, err);
    if (asked->kind == FASTER) {
        change->factor = (float)(1 / asked->numbers[0]);
        array_push(&scenario->changes, change);
    } else {
        add_group(survey, groups, (struct ana_work_group){change, asked->kind == BALANCE_EACH_STEP});
    }
    return is_explained;
}

/* The end of a file's path will do. */
static bool names_file(const char *typed, const char *file)
{
    while (strncmp(typed, "./", 2) == 0)
        typed += 2;
    const char *longer = strlen(typed) > strlen(file) ? typed : file, *shorter = longer == typed ? file : typed;
    const char *end = longer + strlen(longer) - strlen(shorter);
    return *file && strcmp(end, shorter) == 0 && (end == longer || end[-1] == '/');
}

static bool is_at(const struct ana_survey *survey, uint32_t path, const struct asked_change *asked)
{
    uint32_t site = survey->trace->tree.paths.items[path].site;
    const struct pearl_region *region = ana_region_at(survey, path);
    struct pearl_site place = site == PEARL_NONE ? (struct pearl_site){region->file, region->begin_line}
                                                 : survey->trace->defs->sites.items[site];
    return place.line == asked->numbers[0] && names_file(asked->subject, place.file);
}

static bool may_wait(const struct ana_survey *survey, uint32_t path)
{
    return is_network(survey, path) || region_calls_device(ana_region_at(survey, path)->properties.kind);
}

static bool change_site(struct ana_plan *plan, const struct asked_change *asked, struct pearl_scenario *scenario,
                        struct error *err)
{
    const struct ana_survey *survey = plan->survey;
    bool removes = asked->kind == REMOVE_BARRIER, found = false;
    struct pearl_change *change = ana_new_change(plan, removes ? PEARL_DROP_NEEDS : PEARL_POSTPONE, false);
    uint64_t *fixed = ana_find_fixed_barriers(survey);
    change->need_kinds = 1U << PEARL_NEED_COLLECTIVE | 1U << PEARL_NEED_BARRIER;
    for (uint32_t path = 0; path < survey->path_count; path++) {
        bool fits = removes ? ana_is_barrier(survey, path) && !fixed[path] : may_wait(survey, path);
        change->weights[path] = fits && is_at(survey, path, asked) ? PEARL_FULL_WEIGHT : 0;
        found |= change->weights[path];
    }
    free(fixed);
    array_push(&scenario->changes, change);
    return found
               ? check_explained(survey, change, asked, err)
               : error_set(err,
                           "--what-if: the trace has no %s at %s:%.0f; square --all gives the lines of those that wait",
                           removes               ? "barrier that could be removed"
                           : survey->has_devices ? "call to MPI or a device"
                                                 : "MPI call",
                           asked->subject, asked->numbers[0]);
}

bool ana_read_question(struct ana_plan *plan, const char *question, struct pearl_scenario *scenario, struct error *err)
{
    asked_change_array changes = {0};
    work_group_array groups = {0};
    bool ok = parse(question, &changes, err);
    for (const struct asked_change *asked = changes.items; ok && asked < changes.items + changes.count; asked++) {
        if (asked->is_ideal)
            array_push(&scenario->changes, ana_ideal_network(plan));
        else if (asked->kind == NETWORK)
            change_network(plan, asked, scenario);
        else if (asked->kind == REMOVE_BARRIER || asked->kind == WAIT_LATER)
            ok = change_site(plan, asked, scenario, err);
        else
            ok = change_region(plan, asked, scenario, &groups, err);
    }
    if (ok)
        balance_last(plan, &groups, scenario);
    array_free(&groups);
    free_changes(&changes);
    return ok;
}
