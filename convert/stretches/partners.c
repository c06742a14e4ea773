/* Finds the messages, collectives and epochs that lie within a stretch on all their ranks. Each process says which
 * numbers of a series it has, a rank of scout that is chosen by hashing intersects them, and all hear the result. */
#include "common/exchange.h"
#include "convert/stretches/epochs.h"

/* Of one series in one stretch: a process's part, or the intersection of several. */
struct series_range {
    uint64_t identity, first, end, least_before;
    uint32_t partners, expected;
    int sender;
};

/* An active message. */
struct part_payload {
    struct series_range range; /* its `least_before` is the part's own */
    uint64_t next;
    uint32_t sum_before, sum_count;
    uint32_t sums[]; /* as in struct series_part */
};

struct range_table {
    ARRAY(struct series_range) all;
    struct map by_identity;
};

struct partner_search {
    const struct process_list *processes;
    struct common_stretches *stretches;
    struct process_scopes *scopes; /* by process */
    struct exchange exchange;
    uint32_t on_part, on_result;
    ARRAY(struct series_range) heard;
    struct range_table combined, results;
    ARRAY(struct part_payload *) first_parts; /* by index in `combined`: until a second comes */
};

static bool is_of_messages(struct series_name name)
{
    return name.kind == SERIES_SENDS || name.kind == SERIES_RECEIVES;
}

/* The identity is the same for all partners. Nobody is expected on a scope that is not defined, or for the epochs of a
 * whole group. */
static struct series_range range_of(const struct process_scopes *scopes, const struct series_part *part, size_t span)
{
    struct series_name name = series_name(part->before.key);
    const struct series_scope *scope = scopes_find(scopes, name.scope);
    if (!scope || series_is_of_epochs(name))
        return (struct series_range){0};
    const struct mpi_membership *member = &scope->member;
    bool sends = name.kind == SERIES_SENDS;
    uint64_t own = (uint32_t)member->rank, side = (uint32_t)member->side ^ (!sends && member->remote_size);
    uint64_t identity = hash_add(hash_add(scope->identity, span), is_of_messages(name) ? 0 : name.kind);
    if (is_of_messages(name))
        identity = hash_add(hash_add(identity, sends ? own << 32 | name.peer : (uint64_t)name.peer << 32 | own),
                            side << 32 | name.tag);
    return (struct series_range){
        identity,  part->first,
        part->end, part->before.count,
        1,         is_of_messages(name) ? 2 : (uint32_t)member->size + (uint32_t)member->remote_size,
        0};
}

static const struct series_range *find_range(const struct range_table *table, uint64_t identity)
{
    const uint64_t *index = map_find(&table->by_identity, identity);
    return index ? &table->all.items[*index] : NULL;
}

static void add_range(struct range_table *table, const struct series_range *range)
{
    *map_at(&table->by_identity, range->identity) = table->all.count;
    array_push(&table->all, *range);
}

/* Of the operations before that number. */
static uint32_t tag_sum_at(const struct part_payload *part, uint64_t number)
{
    uint64_t since = number - part->range.least_before;
    since = since < part->sum_count ? since : part->sum_count;
    return since ? part->sums[since - 1] : part->sum_before;
}

/* Moves both edges inwards to where the two ends have had the same tags, so that no channel is left a message ahead. */
static void narrow_to_same_tags(struct series_range *all, const struct part_payload *one,
                                const struct part_payload *other)
{
    while (all->first < one->next && all->first < other->next &&
           tag_sum_at(one, all->first) != tag_sum_at(other, all->first))
        all->first++;
    while (all->end > all->first && tag_sum_at(one, all->end) != tag_sum_at(other, all->end))
        all->end--;
}

static void on_part(void *context, const void *payload)
{
    struct partner_search *search = context;
    const struct part_payload *part = payload;
    const struct series_range *own = &part->range;
    struct series_range *all = (struct series_range *)find_range(&search->combined, own->identity);
    array_push(&search->heard, *own);
    if (!all) {
        size_t size = sizeof *part + part->sum_count * sizeof *part->sums;
        add_range(&search->combined, own);
        array_push(&search->first_parts, memcpy(xmalloc(size), part, size));
        return;
    }
    all->first = own->first > all->first ? own->first : all->first;
    all->end = own->end < all->end ? own->end : all->end;
    all->least_before = own->least_before < all->least_before ? own->least_before : all->least_before;
    all->partners++;
    struct part_payload **first = &search->first_parts.items[all - search->combined.all.items];
    if (*first)
        narrow_to_same_tags(all, *first, part);
    free(*first);
    *first = NULL;
}

static void on_result(void *context, const void *payload)
{
    struct partner_search *search = context;
    if (!find_range(&search->results, ((const struct series_range *)payload)->identity))
        add_range(&search->results, payload);
}

static bool has_end_of_run(const struct partner_search *search, size_t span)
{
    return search->stretches->spans.items[span].until == UINT64_MAX;
}

static void send_parts(struct partner_search *search, size_t process, size_t span,
                       struct stretch_operations *operations)
{
    const struct communicator *world = search->exchange.world;
    ARRAY_EACH (part, &operations->series) {
        struct series_range range = range_of(&search->scopes[process], part, span);
        range.sender = world->rank;
        if (!range.expected || (part->next == part->before.count && !has_end_of_run(search, span)))
            continue;
        size_t size = part->tag_sums.count * sizeof *part->tag_sums.items;
        struct part_payload *payload = exchange_reserve(
            &search->exchange, (int)(range.identity % (uint64_t)world->size), search->on_part, sizeof *payload + size);
        *payload = (struct part_payload){range, part->next, part->before.tag_sum, (uint32_t)part->tag_sums.count};
        if (size)
            memcpy(payload->sums, part->tag_sums.items, size);
    }
    exchange_progress(&search->exchange);
}

/* Where the run ends, what has no partner stays, as in any trace of a run that failed. A partner that has said nothing
 * there has had nothing of the series. */
static void narrow_to_partners(struct partner_search *search, size_t process, size_t span, struct series_part *part)
{
    struct series_range own = range_of(&search->scopes[process], part, span);
    const struct series_range *all = own.expected ? find_range(&search->results, own.identity) : NULL;
    bool is_whole = all && all->partners == all->expected;
    part->first = all ? all->first : UINT64_MAX;
    part->end = has_end_of_run(search, span) ? UINT64_MAX : is_whole ? all->end : 0;
    struct series_count earlier = part->before;
    if (is_whole && is_of_messages(series_name(earlier.key)))
        earlier.count -= all->least_before;
    if (has_end_of_run(search, span) && earlier.count)
        array_push(&search->stretches->processes[process].earlier, earlier);
}

static bool stays(const struct stretch_operations *operations, const struct stretch_operation *own, bool is_at_end)
{
    if (own->fate == FATE_OF_OTHER)
        own = &operations->all.items[own->other];
    if (own->fate != FATE_OF_SERIES)
        return own->fate == FATE_STAYS || (own->fate == FATE_UNENDED && is_at_end);
    const struct series_part *part = &operations->series.items[own->series];
    return own->number >= part->first && own->number < part->end;
}

static void mark(struct partner_search *search, size_t process, size_t span, struct stretch_operations *operations)
{
    ARRAY_EACH (part, &operations->series)
        narrow_to_partners(search, process, span, part);
    struct narrowed_epochs narrowed = epochs_decide(operations, &search->scopes[process]);
    ARRAY_EACH (own, &operations->all)
        if (!stays(operations, own, has_end_of_run(search, span)))
            own->bytes[1] += MPI_UNMATCHED;
    for (uint32_t thread = 0; thread < search->processes->own.items[process].threads; thread++)
        epochs_rewrite(operations, &narrowed, thread, &cut_records(search->stretches, process, thread)[span]);
    epochs_free(&narrowed);
}

static void each_stretch(struct partner_search *search,
                         void (*visit)(struct partner_search *, size_t, size_t, struct stretch_operations *))
{
    for (size_t process = 0; process < search->processes->own.count; process++) {
        for (size_t span = 0; span < search->stretches->spans.count; span++) {
            struct stretch_operations operations =
                operations_find(search->stretches, process, search->processes->own.items[process].threads, span);
            epochs_add_series(&operations, &search->scopes[process]);
            visit(search, process, span, &operations);
            operations_free(&operations);
        }
    }
}

void stretches_mark_unmatched(const struct communicator *world, const char *experiment,
                              const struct process_list *processes, struct common_stretches *stretches)
{
    struct partner_search search = {
        .processes = processes, stretches, xcalloc(processes->own.count, sizeof *search.scopes)};
    for (size_t i = 0; i < processes->own.count; i++)
        search.scopes[i] = scopes_read(experiment, &processes->own.items[i]);
    exchange_open(&search.exchange, world);
    search.on_part = exchange_add_handler(&search.exchange, on_part, &search);
    search.on_result = exchange_add_handler(&search.exchange, on_result, &search);
    each_stretch(&search, send_parts);
    exchange_finish(&search.exchange);
    ARRAY_EACH (part, &search.heard) {
        EXCHANGE_MESSAGE(&search.exchange, part->sender, search.on_result, struct series_range) =
            *find_range(&search.combined, part->identity);
        exchange_progress(&search.exchange);
    }
    exchange_finish(&search.exchange);
    exchange_close(&search.exchange);
    each_stretch(&search, mark);

    for (size_t i = 0; i < processes->own.count; i++)
        scopes_free(&search.scopes[i]);
    free(search.scopes);
    ARRAY_EACH (part, &search.first_parts)
        free(*part);
    array_free(&search.first_parts);
    array_free(&search.heard);
    array_free(&search.combined.all);
    map_free(&search.combined.by_identity);
    array_free(&search.results.all);
    map_free(&search.results.by_identity);
}
