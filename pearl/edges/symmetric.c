/* The needs of OpenSHMEM's waits and locks. A wait for a variable needs the writes to it since the last such wait, as
 * a receive needs its send. An acquisition needs the release before it in the same way. Each access goes to the rank
 * that holds its target. */
#include "common/sort.h"
#include "pearl/edges/builder.h"

struct sent_access {
    struct pearl_endpoint call;
    uint64_t address, extent;
    uint32_t target;
    enum pearl_access_kind kind;
};
typedef ARRAY(struct sent_access) sent_access_array;

/* One that a write touches, and that somebody waits for. */
struct touched_variable {
    size_t first_wait;
    const struct sent_access *write;
};

struct access_search {
    struct pearl_builder *builder;
    sent_access_array waits, writes;
    ARRAY(struct touched_variable) touched;
};

static bool is_of_lock(const struct sent_access *access)
{
    return access->kind == PEARL_ACQUIRES || access->kind == PEARL_RELEASES;
}

static void on_access(void *context, const void *payload)
{
    struct access_search *search = context;
    const struct sent_access *access = payload;
    array_push(access->kind == PEARL_AWAITS || access->kind == PEARL_ACQUIRES ? &search->waits : &search->writes,
               *access);
}

static int compare_places(const struct sent_access *a, const struct sent_access *b, uint64_t address)
{
    int order = compare_u64(pearl_pair(a->target, is_of_lock(a)), pearl_pair(b->target, is_of_lock(b)));
    return order ? order : compare_u64(a->address, address);
}

static int compare_calls(uint64_t a_time, const struct sent_access *a, uint64_t b_time, const struct sent_access *b)
{
    return a_time != b_time
               ? compare_u64(a_time, b_time)
               : compare_u64(pearl_pair(a->call.location, a->call.event), pearl_pair(b->call.location, b->call.event));
}

static int by_place_and_end(const void *left, const void *right)
{
    const struct sent_access *a = left, *b = right;
    int order = compare_places(a, b, b->address);
    return order ? order : compare_calls(a->call.leave, a, b->call.leave, b);
}

static int by_variable_and_start(const void *left, const void *right)
{
    const struct touched_variable *a = left, *b = right;
    return a->first_wait != b->first_wait
               ? compare_u64(a->first_wait, b->first_wait)
               : compare_calls(a->write->call.enter, a->write, b->write->call.enter, b->write);
}

/* The first wait for a variable at this address or beyond. */
static size_t wait_from(const struct access_search *search, const struct sent_access *near, uint64_t address)
{
    return FIRST_WHERE(i, 0, search->waits.count, compare_places(&search->waits.items[i], near, address) >= 0);
}

static void find_touched(struct access_search *search, const struct sent_access *write)
{
    const struct sent_access *waits = search->waits.items;
    size_t first = wait_from(search, write, write->address);
    const struct sent_access *before = first ? &waits[first - 1] : NULL;
    if (before && !compare_places(before, write, before->address) && write->address - before->address < before->extent)
        first = wait_from(search, write, before->address);
    for (uint64_t end = write->address + write->extent;
         first < search->waits.count && compare_places(&waits[first], write, end) < 0 &&
         !compare_places(&waits[first], write, waits[first].address);
         first = wait_from(search, write, waits[first].address + 1))
        array_push(&search->touched, (struct touched_variable){first, write});
}

/* Takes the writes that may have ended it, of which the last stands for the waiting. */
static void state_wait(struct access_search *search, const struct sent_access *wait, size_t first, size_t end)
{
    for (size_t i = is_of_lock(wait) && first < end ? end - 1 : first; i < end; i++) {
        struct pearl_need need = pearl_need_between(is_of_lock(wait) ? PEARL_NEED_WINDOW_LOCK : PEARL_NEED_SEND,
                                                    &wait->call, &search->touched.items[i].write->call);
        need.at = pearl_event_after_wait(&wait->call);
        need.is_covered = i + 1 < end || need.cause->location == wait->call.location;
        pearl_state_need(search->builder, &need);
    }
    exchange_progress(search->builder->exchange);
}

static void state_waits(struct access_search *search)
{
    const struct touched_variable *touched = search->touched.items;
    for (size_t i = 0, variable = 0, next = 0; i < search->waits.count; i++) {
        const struct sent_access *wait = &search->waits.items[i];
        variable = compare_places(&search->waits.items[variable], wait, wait->address) ? i : variable;
        while (next < search->touched.count && touched[next].first_wait < variable)
            next++;
        size_t first = next;
        while (next < search->touched.count && touched[next].first_wait == variable &&
               touched[next].write->call.enter < wait->call.leave)
            next++;
        state_wait(search, wait, first, next);
    }
}

void pearl_state_symmetric(struct pearl_builder *builder)
{
    const struct pearl_trace *trace = builder->trace;
    uint64_t has_waits = false;
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (access, &process->accesses)
            has_waits |= access->kind != PEARL_WRITES;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &has_waits, 1);
    /* The matching goes by timestamps, so it says nothing of clocks. */
    if (!has_waits || builder->is_for_clocks)
        return;
    struct access_search search = {.builder = builder};
    uint32_t handler = exchange_add_handler(builder->exchange, on_access, &search);
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (access, &process->accesses) {
            EXCHANGE_MESSAGE(builder->exchange, pearl_owner(trace, access->target), handler, struct sent_access) =
                (struct sent_access){pearl_endpoint_of(trace, process, access->ref), access->address, access->extent,
                                     access->target, access->kind};
            exchange_progress(builder->exchange);
        }
    exchange_finish(builder->exchange);
    array_sort(&search.waits, by_place_and_end);
    ARRAY_EACH (write, &search.writes)
        find_touched(&search, write);
    array_sort(&search.touched, by_variable_and_start);
    state_waits(&search);
    exchange_finish(builder->exchange);
    array_free(&search.waits);
    array_free(&search.writes);
    array_free(&search.touched);
}
