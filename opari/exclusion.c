#include "opari/exclusion.h"

#include "opari/hot.h"
#include "opari/locks.h"

/* The threads that have or want a lock, and above those a count of the requests. */
#define ONE_USER UINT64_C(1)
#define ONE_REQUEST (UINT64_C(1) << 34) /* which leaves as many bits as a holding has */

/* Locks that share an entry only get a few more records. */
static _Atomic uint64_t *use_of(uintptr_t address)
{
    enum { BITS = 12, CACHE_LINE = 64 };
    static struct {
        _Alignas(CACHE_LINE) _Atomic uint64_t use;
    } table[1 << BITS];
    return &table[hash_add(0, address) >> (64 - BITS)].use;
}

static uint32_t requests_for(uintptr_t address)
{
    return (uint32_t)(*use_of(address) / ONE_REQUEST);
}

struct open_request {
    struct exclusion of;
    uint64_t ticks;
    uint32_t requests; /* up to and with this one */
    bool has_begun, is_alone, may_be_counted, may_wait;
};

struct open_release {
    struct exclusion of;
    struct holding holding;
    bool is_recorded;
};

/* A library that dlopen loads has little room for thread-local variables. */
static EPK_THREAD_LOCAL union {
    struct open_request request;
    struct open_release release;
} current;
static EPK_THREAD_LOCAL uintptr_t unanswered; /* the lock of the open request, or 0 */

/* A bit for each open critical section, the innermost lowest: whether it is recorded. A pause may begin inside one. */
static EPK_THREAD_LOCAL uint64_t open_criticals;

static bool is_hot(const struct exclusion *wanted)
{
    static struct hot_kind locks = {.name = "OpenMP locks without contention"},
                           criticals = {.name = "critical sections without contention"};
    return hot_visit(wanted->block ? &criticals : &locks, wanted->region, wanted->site);
}

/* Returns whether no other thread has or wants the lock, and the thread is not about to wait for itself. Its own
 * holdings take no notice of this request. */
static bool note_request(const struct exclusion *wanted)
{
    _Atomic uint64_t *use = use_of(wanted->address);
    bool nests = wanted->region == &openmp.set_nest_lock || wanted->region == &openmp.test_nest_lock;
    uint64_t before = atomic_fetch_add(use, ONE_REQUEST + ONE_USER);
    uint32_t others = (uint32_t)before;
    current.request.requests = (uint32_t)((before + ONE_REQUEST) / ONE_REQUEST);
    for (struct holding *own = held_locks.items; own < held_locks.items + held_locks.count; own++) {
        if (own->is_openmp && use_of(own->address) == use) {
            own->requests++;
            others -= nests || own->address != wanted->address;
        }
    }
    return !others;
}

/* It has been refused without a word. */
static void drop_unanswered(void)
{
    if (EPK_UNLIKELY(unanswered))
        *use_of(unanswered) -= ONE_USER;
    unanswered = 0;
}

void exclusion_request(const struct exclusion *wanted, enum exclusion_wait kind)
{
    drop_unanswered();
    unanswered = wanted->address;
    current.request.of = *wanted;
    current.request.may_wait = kind != REQUEST_TRIES;
    bool is_throttled = wanted->thread && is_hot(wanted);
    current.request.is_alone = note_request(wanted);
    current.request.may_be_counted = is_throttled && (current.request.is_alone || !current.request.may_wait);
    current.request.has_begun = wanted->thread && !current.request.may_be_counted && kind != REQUEST_EITHER;
    if (current.request.has_begun)
        epk_call_begin(wanted->thread, wanted->region, wanted->site);
    else if (wanted->thread && current.request.may_wait) /* a later thread may yet get there first */
        current.request.ticks = epk_now();
}

static void record_answer(const struct exclusion *wanted, bool is_granted)
{
    if (!current.request.has_begun)
        epk_call_begin_at(wanted->thread, wanted->region, wanted->site, current.request.ticks);
    if (!wanted->block) {
        lock_call_end(wanted->thread, OTF2_PARADIGM_OPENMP, wanted->address, is_granted);
        return;
    }
    uint64_t now = epk_now();
    epk_advance(wanted->thread, now);
    lock_acquired(wanted->thread, OTF2_PARADIGM_OPENMP, wanted->address);
    epk_call_begin_at(wanted->thread, wanted->block, wanted->site, now);
}

void exclusion_answered(bool is_granted)
{
    const struct exclusion *wanted = &current.request.of;
    if (!unanswered) /* a runtime has left out the request */
        return;
    bool is_counted = current.request.may_be_counted &&
                      (!current.request.may_wait || requests_for(wanted->address) == current.request.requests);
    bool is_recorded = wanted->thread && !is_counted;
    if (is_recorded)
        record_answer(wanted, is_granted);
    else if (is_counted)
        epk_fast_count(wanted->thread, wanted->region, wanted->block, wanted->site);
    if (is_granted) {
        if (!is_recorded)
            lock_acquired_unrecorded(wanted->address);
        struct holding *holding = &held_locks.items[held_locks.count - 1];
        holding->is_openmp = true;
        holding->is_counted = is_counted;
        /* A try may pass a thread that waits. */
        holding->requests = current.request.requests - !current.request.is_alone;
    } else {
        *use_of(wanted->address) -= ONE_USER;
    }
    if (wanted->block)
        open_criticals = open_criticals << 1 | is_recorded;
    unanswered = 0;
}

/* Whether the release is the cause of another thread's wait, or has been recorded from its acquisition on. */
static bool needs_record(uint32_t requests)
{
    return current.release.of.thread &&
           (!current.release.holding.is_counted || requests != current.release.holding.requests);
}

static void record_release(void)
{
    const struct exclusion *held = &current.release.of;
    if (!held->block)
        epk_call_begin(held->thread, held->region, held->site);
    else if (open_criticals & 1)
        epk_call_end(held->thread);
    else
        epk_locate(held->thread, held->site, epk_now());
    lock_record_release(held->thread, OTF2_PARADIGM_OPENMP, current.release.holding);
    current.release.is_recorded = true;
}

void exclusion_releasing(const struct exclusion *held)
{
    drop_unanswered();
    current.release.of = *held;
    current.release.is_recorded = false;
    lock_forget(held->address, &current.release.holding);
    bool is_open = held->block && open_criticals & 1;
    if (is_open)
        current.release.of.thread = epk_self;
    if (is_open || needs_record(requests_for(held->address)))
        record_release();
}

void exclusion_released(void)
{
    const struct exclusion *held = &current.release.of;
    uint32_t requests = (uint32_t)(atomic_fetch_sub(use_of(held->address), ONE_USER) / ONE_REQUEST);
    if (!current.release.is_recorded && needs_record(requests)) /* a thread has come since */
        record_release();
    if (held->block ? open_criticals & 1 : current.release.is_recorded)
        epk_call_end(held->thread);
    else if (!held->block && held->thread)
        epk_fast_count(held->thread, held->region, NULL, held->site);
    if (held->block)
        open_criticals >>= 1;
}
