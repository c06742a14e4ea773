#include "cube_writer/metrics.h"

#include <string.h>

#define METRIC(name, parent, ...) _Static_assert(METRIC_##parent < METRIC_##name, #parent " must stand above " #name);
#include "cube_writer/metrics.def"
#undef METRIC

#define GIVEN
#define IN_SECONDS .unit = "sec", .type = CUBE_DOUBLE,
#define COUNT_OF(unit_) .unit = unit_, .type = CUBE_INTEGER,
#define EXTREME(unit_, type_) .unit = unit_, .type = CUBE_##type_,
#define SUM .is_sum = true,
#define DIFFERENCE(...) .difference = (const enum metric_id[]){__VA_ARGS__, METRIC_none},
#define LIKE(...) .like = (const enum metric_id[]){__VA_ARGS__, METRIC_none},
#define TIME(model_) .filter.source = METRIC_time, .filter.model = MODEL_##model_,
#define VISITS(model_) .filter.source = METRIC_visits, .filter.model = MODEL_##model_,
#define BYTES(source_) .filter.source = METRIC_##source_, .filter.model = MODEL_MPI,
#define KINDS(...) .filter.kinds = (const uint8_t[]){__VA_ARGS__, 0},
#define ROLES(...) .filter.roles = (const uint8_t[]){__VA_ARGS__, 0},
#define ROLE(role) OTF2_REGION_ROLE_##role
#define COLLECTIVES ROLES(ROLE(COLL_ONE2ALL), ROLE(COLL_ALL2ONE), ROLE(COLL_ALL2ALL), ROLE(COLL_OTHER))
#define ACTIVE_TARGET                                                                               \
    KINDS(REGION_MPI_WIN_FENCE, REGION_MPI_WIN_POST, REGION_MPI_WIN_START, REGION_MPI_WIN_COMPLETE, \
          REGION_MPI_WIN_WAIT, REGION_MPI_WIN_TEST)
#define INVERTED .filter.is_inverted = true,
#define OTHER_MODELS .filter.takes_other_models = true,
#define COMPUTED(rule) .balance = BALANCE_##rule,
#define NEEDS(model) .needs = MODEL_##model,
#define TRACED .is_traced = true,
#define WAIT(kind, words_) .delay = DELAY_##kind, .words = words_,
#define FOR_LOCK .is_for_lock = true,
#define FOR_PROGRESS .is_for_progress = true,
#define BY_POLLING .is_by_polling = true,
#define UNFINISHED .is_unfinished = true,
#define PART .is_part = true,
#define COUNTER .is_counter = true,
#define TRY(text) .advice = text

/* GCC 10 takes a nested designator, such as .filter.source, for an initializer that lacks fields. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const struct metric_row metric_table[METRIC_COUNT] = {
    [METRIC_none] = {.name = ""},
#define METRIC(name_, parent_, title_, rules, ...)                                                        \
    [METRIC_##name_] = {rules.name = #name_, .parent = METRIC_##parent_, .group = GROUP, .title = title_, \
                        .description = __VA_ARGS__},
#include "cube_writer/metrics.def"
#undef METRIC
};

const struct delay_metrics delay_metrics[DELAY_KIND_COUNT] = {
#define SPLIT(name) METRIC_delay_##name##_aggregate, METRIC_delay_##name, METRIC_delay_##name##_longterm
    [DELAY_LATE_SENDER] = {SPLIT(latesender)},
    [DELAY_LATE_RECEIVER] = {SPLIT(latereceiver)},
    [DELAY_BARRIER] = {SPLIT(barrier)},
    [DELAY_N_TO_ONE] = {SPLIT(n21)},
    [DELAY_ONE_TO_N] = {SPLIT(12n)},
    [DELAY_N_TO_N] = {SPLIT(n2n)},
    [DELAY_OMP_BARRIER] = {SPLIT(ompbarrier)},
    [DELAY_OMP_IDLE] = {SPLIT(ompidle)},
    [DELAY_DEVICE] = {METRIC_delay_gpu, METRIC_delay_gpu, METRIC_delay_gpu},
    [DELAY_OTHER] = {METRIC_delay_other, METRIC_delay_other, METRIC_delay_other},
};

enum metric_id metric_named(const char *name)
{
    EACH_METRIC (id)
        if (strcmp(metric_table[id].name, name) == 0)
            return id;
    return METRIC_none;
}

const char *metric_unit(enum metric_id id)
{
    while (metric_table[id].parent)
        id = metric_table[id].parent;
    return metric_table[id].unit ? metric_table[id].unit : "";
}

enum model metric_model(enum metric_id id)
{
    while (id && !metric_table[id].needs)
        id = metric_table[id].parent;
    return metric_table[id].needs;
}

enum metric_id metric_for_call(enum metric_id id, enum region_kind call)
{
    if (region_is_mpi(call) || !region_communicates(call) || metric_model(id) != MODEL_MPI)
        return id;
    EACH_METRIC (each)
        for (const enum metric_id *like = metric_table[each].like; like && *like; like++)
            if (*like == id && metric_model(each) == region_model(call))
                return each;
    return METRIC_none;
}

static bool is_listed(const uint8_t *list, uint8_t value)
{
    for (; list && *list; list++)
        if (*list == value)
            return true;
    return false;
}

bool metric_filter_takes(const struct metric_filter *filter, struct region_properties region)
{
    if (region_model(region.kind) != filter->model)
        return filter->takes_other_models;
    if (!filter->kinds && !filter->roles)
        return !filter->takes_other_models;
    return (is_listed(filter->kinds, region.kind) || is_listed(filter->roles, region.role)) != filter->is_inverted;
}

bool metric_times(enum metric_id id, struct region_properties region)
{
    EACH_METRIC (each) {
        const struct metric_filter *filter = &metric_table[each].filter;
        if (filter->source != METRIC_time || !metric_filter_takes(filter, region))
            continue;
        for (enum metric_id above = each; above; above = metric_table[above].parent)
            if (above == id)
                return true;
    }
    return false;
}
