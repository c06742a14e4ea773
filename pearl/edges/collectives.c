/* The needs of collective operations: each participant needs the starts of those whose data it receives. */
#include "common/sort.h"
#include "pearl/edges/builder.h"

struct collective_needs {
    struct pearl_builder *builder;
    const struct pearl_instance *instance;
    pearl_source_array sources;
    index_array by_start;
};

static struct pearl_source start_of(const struct pearl_participant *participant)
{
    return (struct pearl_source){{participant->begin.location, participant->begin.event}, participant->begin.time};
}

static struct pearl_need need_of(const struct pearl_instance *instance, enum pearl_need_kind kind, uint32_t waiter,
                                 uint32_t cause)
{
    const struct pearl_participant *own = &instance->participants[waiter];
    struct pearl_need need = {.kind = kind,
                              .waiter = &own->end,
                              .begin = instance->nonblocking ? own->end.enter : own->begin.time,
                              .until = instance->nonblocking ? own->end.leave : own->end.time,
                              .is_covered = cause == PEARL_NONE,
                              .instance = instance,
                              .participant = own,
                              .since = instance->nonblocking ? own->end.enter_event : own->begin.event,
                              .at = own->end.event};
    if (cause != PEARL_NONE) {
        need.cause = &instance->participants[cause].begin;
        need.ready = need.cause->time;
    }
    return need;
}

static void need_sources(struct collective_needs *needs, uint32_t waiter, const struct pearl_source *sources,
                         size_t count)
{
    const struct pearl_instance *instance = needs->instance;
    pearl_state_needs(needs->builder,
                      need_of(instance, PEARL_NEED_COLLECTIVE, waiter, instance->participants[waiter].cause), sources,
                      count);
}

static void add_contributors(struct collective_needs *needs, struct pearl_participant_range senders, bool all)
{
    needs->sources.count = 0;
    for (uint32_t i = senders.first; i < senders.end; i++)
        if (all || pearl_contributes(needs->instance, i))
            array_push(&needs->sources, start_of(&needs->instance->participants[i]));
}

/* With `all`, the operation held up everybody, whatever bytes the records give. */
static void follow_data(struct collective_needs *needs, struct pearl_participant_range receivers,
                        struct pearl_participant_range senders, bool all)
{
    size_t waiters = 0;
    for (uint32_t i = receivers.first; i < receivers.end; i++)
        waiters += all || pearl_depends(needs->instance, i);
    add_contributors(needs, senders, all);
    pearl_bundle(needs->builder, &needs->sources, waiters);
    for (uint32_t i = receivers.first; i < receivers.end; i++)
        if (all || pearl_depends(needs->instance, i))
            need_sources(needs, i, needs->sources.items, needs->sources.count);
}

/* Makes each source stand for itself and all before it. */
static void accumulate(struct collective_needs *needs)
{
    struct pearl_source *sources = needs->sources.items;
    for (size_t i = 1; i < needs->sources.count; i++)
        sources[i] = pearl_add_hub(needs->builder, sources[0].id.location, &sources[i - 1], 2);
}

static void follow_prefix(struct collective_needs *needs)
{
    const struct pearl_instance *instance = needs->instance;
    add_contributors(needs, (struct pearl_participant_range){0, instance->count - 1}, false);
    accumulate(needs);
    for (uint32_t i = 0, lower = 0; i < instance->count; lower += pearl_contributes(instance, i++))
        if (lower && (instance->participants[i].sent || instance->participants[i].received))
            need_sources(needs, i, &needs->sources.items[lower - 1], 1);
}

static uint64_t time_key(const void *source, const void *unused)
{
    (void)unused;
    return ((const struct pearl_source *)source)->time;
}

/* Where the trace does not name a participant's sources, they are the senders that started before it ended. */
static void follow_sources(struct collective_needs *needs, struct pearl_participant_range receivers,
                           struct pearl_participant_range senders)
{
    const struct pearl_instance *instance = needs->instance;
    const struct pearl_defs *defs = needs->builder->trace->defs;
    pearl_source_array named = {0};
    needs->sources.count = 0;
    for (uint32_t i = receivers.first; i < receivers.end; i++) {
        const struct pearl_participant *own = &instance->participants[i];
        if (own->sources != PEARL_NONE) {
            named.count = 0;
            for (uint32_t k = 0; k < defs->groups.items[own->sources].size; k++) {
                uint32_t sender = pearl_named_source(defs, instance, i, k, senders);
                if (sender != PEARL_NONE)
                    array_push(&named, start_of(&instance->participants[sender]));
            }
            need_sources(needs, i, named.items, named.count);
        } else if (pearl_depends(instance, i)) {
            if (!needs->sources.count) {
                add_contributors(needs, senders, false);
                stable_sort_array(&needs->sources, time_key, NULL);
                accumulate(needs);
            }
            size_t started = FIRST_WHERE(k, 0, needs->sources.count, needs->sources.items[k].time >= own->end.time);
            if (started)
                need_sources(needs, i, &needs->sources.items[started - 1], 1);
        }
    }
    array_free(&named);
}

static void follow(struct collective_needs *needs, struct pearl_participant_range receivers,
                   struct pearl_participant_range senders)
{
    if (needs->instance->shape == PEARL_IRREGULAR)
        follow_sources(needs, receivers, senders);
    else
        follow_data(needs, receivers, senders, false);
}

/* Large messages are not buffered, so those who send may have to wait for those who receive. */
static void state_rooted(struct collective_needs *needs, struct pearl_participant_range others)
{
    const struct pearl_instance *instance = needs->instance;
    const struct pearl_trace *trace = needs->builder->trace;
    const struct pearl_participant *all = instance->participants;
    for (uint32_t i = others.first; i < others.end; i++) {
        bool to_root = instance->shape == PEARL_N_TO_ONE;
        uint32_t waiter = to_root ? i : instance->root, awaited = to_root ? instance->root : i;
        uint64_t bytes = to_root ? all[i].sent : all[i].received;
        if (i == instance->root || !bytes || pearl_kind_of(trace, &all[waiter].end) == REGION_PAUSE ||
            pearl_kind_of(trace, &all[awaited].begin) == REGION_PAUSE)
            continue;
        struct pearl_need need = need_of(instance, PEARL_NEED_ROOTED, waiter, awaited);
        need.doubt = pearl_pair_doubt(all[waiter].process, all[awaited].process, all[i].operation, bytes);
        struct pearl_source source = start_of(&all[awaited]);
        pearl_state_needs(needs->builder, need, &source, 1);
    }
}

static uint64_t start_key(const void *participant, const void *instance)
{
    return ((const struct pearl_instance *)instance)->participants[*(const uint32_t *)participant].begin.time;
}

/* Data passes through other members, in a tree or in rounds. Through which, the trace does not say; but one that was
 * awaited has started during the call, and last. */
static void state_relays(struct collective_needs *needs, bool has_root)
{
    const struct pearl_instance *instance = needs->instance;
    const struct pearl_trace *trace = needs->builder->trace;
    const struct pearl_participant *all = instance->participants;
    index_array *order = &needs->by_start;
    order->count = 0;
    for (uint32_t i = 0; i < instance->count; i++)
        if (pearl_kind_of(trace, &all[i].begin) != REGION_PAUSE)
            array_push(order, i);
    stable_sort_array(order, start_key, instance);
    ARRAY_EACH (waiter, order) {
        const struct pearl_participant *own = &all[*waiter];
        size_t started = FIRST_WHERE(k, 0, order->count, all[order->items[k]].begin.time >= own->end.time);
        uint32_t awaited = started ? order->items[started - 1] : *waiter;
        uint64_t bytes = max_u64(own->sent, own->received);
        uint64_t begin = max_u64(own->begin.time, own->cause == PEARL_NONE ? 0 : all[own->cause].begin.time);
        if (all[awaited].begin.time <= begin ||
            (has_root && (*waiter == instance->root || awaited == instance->root || !bytes)))
            continue;
        /* A tree is the same each time. Without one, each instance must show its need. */
        if (!has_root && !pearl_surely_holds_up(&needs->builder->doubts, begin, all[awaited].begin.time, own->end.time))
            continue;
        struct pearl_need need = need_of(instance, PEARL_NEED_ROOTED, *waiter, awaited);
        need.begin = begin;
        need.doubt = pearl_pair_doubt(own->process, PEARL_NONE, own->operation, bytes);
        struct pearl_source source = start_of(&all[awaited]);
        pearl_state_needs(needs->builder, need, &source, 1);
    }
}

static void on_instance(void *context, const struct pearl_instance *instance)
{
    struct collective_needs *needs = context;
    struct pearl_builder *builder = needs->builder;
    needs->instance = instance;
    pearl_check_instance(&builder->graph->violations, instance);
    struct pearl_participant_range first = {0, instance->second_group};
    struct pearl_participant_range second = {instance->second_group, instance->count};
    bool inter = second.first < second.end && pearl_shape_is_communication(instance->shape);
    if (inter) {
        follow(needs, first, second);
        follow(needs, second, first);
    } else if (instance->shape == PEARL_PREFIX) {
        follow_prefix(needs);
    } else if (instance->held_up_all && !(builder->is_for_clocks && instance->shape == PEARL_N_TO_N)) {
        struct pearl_participant_range everybody = {0, instance->count};
        follow_data(needs, everybody, everybody, true);
    } else if (pearl_shape_is_communication(instance->shape)) {
        follow(needs, first, first);
    }
    if (builder->is_for_clocks)
        return;
    bool has_root =
        (instance->shape == PEARL_N_TO_ONE || instance->shape == PEARL_ONE_TO_N) && instance->root < instance->count;
    if (has_root)
        state_rooted(needs, inter && instance->root < second.first ? second : first);
    if (!instance->nonblocking &&
        (has_root || inter || instance->shape == PEARL_PREFIX ||
         (instance->shape == PEARL_IRREGULAR &&
          pearl_kind_of(builder->trace, &instance->participants->begin) != REGION_MPI_NEIGHBOURHOOD)))
        state_relays(needs, has_root);
    builder->observer->on_instance(builder->observer->context, instance);
}

void pearl_state_collectives(struct pearl_builder *builder)
{
    struct collective_needs needs = {.builder = builder};
    pearl_match_collectives(builder->trace, builder->exchange, on_instance, &needs);
    array_free(&needs.sources);
    array_free(&needs.by_start);
}
