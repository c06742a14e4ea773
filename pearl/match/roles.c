/* Works out who depends on whom in a collective operation: each participant needs the last to start among those
 * whose data it receives. Ties go to the lowest rank. */
#include "common/sort.h"
#include "pearl/match/collectives.h"

bool pearl_contributes(const struct pearl_instance *instance, uint32_t participant)
{
    if (instance->shape == PEARL_ONE_TO_N && participant != instance->root)
        return false;
    return instance->shape == PEARL_BARRIER || !pearl_shape_is_communication(instance->shape) ||
           instance->participants[participant].sent;
}

bool pearl_depends(const struct pearl_instance *instance, uint32_t participant)
{
    if (instance->shape == PEARL_N_TO_ONE && participant != instance->root)
        return false;
    return instance->shape == PEARL_BARRIER || !pearl_shape_is_communication(instance->shape) ||
           instance->participants[participant].received;
}

static uint64_t start_of(const struct pearl_instance *instance, uint32_t participant)
{
    return instance->participants[participant].begin.time;
}

static uint32_t later_of(const struct pearl_instance *instance, uint32_t best, uint32_t candidate)
{
    return best == PEARL_NONE || start_of(instance, candidate) > start_of(instance, best) ? candidate : best;
}

static uint32_t last_contributor(const struct pearl_instance *instance, struct pearl_participant_range among)
{
    uint32_t last = PEARL_NONE;
    for (uint32_t i = among.first; i < among.end; i++)
        if (pearl_contributes(instance, i))
            last = later_of(instance, last, i);
    return last;
}

static void depend_on(struct pearl_instance *instance, uint32_t waiter, uint32_t cause)
{
    if (cause == PEARL_NONE || start_of(instance, waiter) >= start_of(instance, cause))
        return;
    instance->participants[waiter].cause = cause;
    instance->participants[waiter].takes_part = instance->participants[cause].takes_part = true;
}

static void follow_data(struct pearl_instance *instance, struct pearl_participant_range receivers,
                        struct pearl_participant_range senders)
{
    uint32_t cause = last_contributor(instance, senders);
    for (uint32_t i = receivers.first; i < receivers.end; i++)
        if (pearl_depends(instance, i))
            depend_on(instance, i, cause);
}

static void follow_prefix(struct pearl_instance *instance)
{
    uint32_t last = PEARL_NONE;
    for (uint32_t i = 0; i < instance->count; i++) {
        if (instance->participants[i].sent || instance->participants[i].received)
            depend_on(instance, i, last);
        if (pearl_contributes(instance, i))
            last = later_of(instance, last, i);
    }
}

static uint64_t start_key(const void *participant, const void *instance)
{
    return start_of(instance, *(const uint32_t *)participant);
}

uint32_t pearl_named_source(const struct pearl_defs *defs, const struct pearl_instance *instance, uint32_t waiter,
                            uint32_t k, struct pearl_participant_range senders)
{
    const struct pearl_comm *comm = &defs->comms.items[instance->comm];
    const struct pearl_group *group = &defs->groups.items[senders.first ? comm->other_group : comm->group];
    const struct pearl_group *sources = &defs->groups.items[instance->participants[waiter].sources];
    uint32_t rank = pearl_group_rank(defs, group, pearl_members(defs, sources)[k]);
    return rank == PEARL_NONE ? rank : senders.first + rank;
}

static uint32_t last_named_source(const struct pearl_defs *defs, const struct pearl_instance *instance, uint32_t waiter,
                                  struct pearl_participant_range senders)
{
    uint32_t last = PEARL_NONE;
    for (uint32_t k = 0; k < defs->groups.items[instance->participants[waiter].sources].size; k++) {
        uint32_t sender = pearl_named_source(defs, instance, waiter, k, senders);
        if (sender != PEARL_NONE)
            last = later_of(instance, last, sender);
    }
    return last;
}

/* Where the trace does not name a participant's sources, they are the senders that started before it ended. */
static void follow_sources(const struct pearl_defs *defs, struct pearl_instance *instance,
                           struct pearl_participant_range receivers, struct pearl_participant_range senders)
{
    index_array by_start = {0};
    for (uint32_t i = senders.end; i-- > senders.first;)
        if (pearl_contributes(instance, i))
            array_push(&by_start, i);
    stable_sort_array(&by_start, start_key, instance);
    for (uint32_t i = receivers.first; i < receivers.end; i++) {
        if (instance->participants[i].sources != PEARL_NONE) {
            depend_on(instance, i, last_named_source(defs, instance, i, senders));
            continue;
        }
        uint64_t end = instance->participants[i].end.time;
        size_t started = FIRST_WHERE(k, 0, by_start.count, start_of(instance, by_start.items[k]) >= end);
        if (started && pearl_depends(instance, i))
            depend_on(instance, i, by_start.items[started - 1]);
    }
    array_free(&by_start);
}

static void follow(const struct pearl_defs *defs, struct pearl_instance *instance,
                   struct pearl_participant_range receivers, struct pearl_participant_range senders)
{
    if (instance->shape == PEARL_IRREGULAR)
        follow_sources(defs, instance, receivers, senders);
    else
        follow_data(instance, receivers, senders);
}

/* The participant that started last, if the operation held everybody until then; else PEARL_NONE. */
static uint32_t common_cause(const struct pearl_instance *instance)
{
    uint32_t last = PEARL_NONE;
    uint64_t first_end = UINT64_MAX;
    bool sends = false;
    bool receives = false;
    for (uint32_t i = 0; i < instance->count; i++) {
        last = later_of(instance, last, i);
        first_end = min_u64(first_end, instance->participants[i].end.time);
        sends |= pearl_contributes(instance, i);
        receives |= pearl_depends(instance, i);
    }
    if (instance->shape == PEARL_BARRIER || instance->shape == PEARL_INIT || instance->shape == PEARL_FINALIZE)
        return last;
    bool symmetric = instance->shape == PEARL_N_TO_N || !pearl_shape_is_communication(instance->shape);
    return symmetric && sends && receives && (first_end > start_of(instance, last) || instance->is_under_way)
               ? last
               : PEARL_NONE;
}

void pearl_assign_roles(const struct pearl_defs *defs, struct pearl_instance *instance)
{
    bool inter = instance->second_group < instance->count && pearl_shape_is_communication(instance->shape);
    uint32_t cause = inter ? PEARL_NONE : common_cause(instance);
    instance->held_up_all = cause != PEARL_NONE;
    for (uint32_t i = 0; i < instance->count; i++) {
        instance->participants[i].cause = cause;
        instance->participants[i].takes_part = cause != PEARL_NONE;
    }
    struct pearl_participant_range first = {0, instance->second_group};
    struct pearl_participant_range second = {instance->second_group, instance->count};
    if (inter) {
        follow(defs, instance, first, second);
        follow(defs, instance, second, first);
    } else if (instance->shape == PEARL_PREFIX) {
        follow_prefix(instance);
    } else if (cause == PEARL_NONE && pearl_shape_is_communication(instance->shape)) {
        follow(defs, instance, first, first);
    }
    uint64_t first_end = UINT64_MAX;
    for (uint32_t i = 0; i < instance->count; i++)
        if (instance->participants[i].takes_part && (instance->shape != PEARL_ONE_TO_N || i != instance->root))
            first_end = min_u64(first_end, instance->participants[i].end.time);
    for (uint32_t i = 0; i < instance->count; i++)
        instance->participants[i].first_end = first_end;
}
