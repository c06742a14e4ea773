#include "opari/exclusion.h"

#include "opari/hot.h"
#include "opari/locks.h"

/* The threads that have or want a lock, and above those a count of the requests. */
#define ONE_USER UINT64_C(1)
#define ONE_REQUEST (UINT64_C(1) << 32)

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

static EPK_THREAD_LOCAL struct open_request {
    struct exclusion of; /* its address is 0 once it is answered */
    uint64_t ticks;
    uint32_t requests; /* up to and with this one */
    bool has_begun, is_alone, may_be_counted, may_wait;
} request;

static EPK_THREAD_LOCAL struct open_release {
    struct exclusion of;
    struct holding holding;
    bool is_recorded;
} release;

/* A bit for each open critical section, the innermost lowest: whether it is recorded. A pause may begin inside one. */
static EPK_THREAD_LOCAL uint64_t open_criticals;

static bool is_hot(const struct exclusion *wanted)
{
    static struct hot_kind locks = {.name = "OpenMP locks without contention"},
                           criticals = {.name = "critical sections without contention"};
    return hot_visit(wanted->block ? &criticals : &locks, wanted->region, wanted->site);
}

/* Returns whether no other thread has or wants the lock. The thread's own holdings take no notice of this request. */
static bool note_request(uintptr_t address)
{
    _Atomic uint64_t *use = use_of(address);
    uint64_t before = atomic_fetch_add(use, ONE_REQUEST + ONE_USER);
    uint32_t others = (uint32_t)before;
    request.requests = (uint32_t)(before / ONE_REQUEST) + 1;
    for (struct holding *own = held_locks.items; own < held_locks.items + held_locks.count; own++) {
        if (own->is_openmp && use_of(own->address) == use) {
            own->requests++;
            others--;
        }
    }
    return !others;
}

void exclusion_request(const struct exclusion *wanted, enum exclusion_wait kind)
{
    if (request.of.address) /* refused without a word */
        *use_of(request.of.address) -= ONE_USER;
    request.of = *wanted;
    request.may_wait = kind != REQUEST_TRIES;
    bool is_throttled = wanted->thread && is_hot(wanted);
    request.is_alone = note_request(wanted->address);
    request.may_be_counted = is_throttled && (request.is_alone || !request.may_wait);
    request.has_begun = wanted->thread && !request.may_be_counted && kind != REQUEST_EITHER;
    if (request.has_begun)
        epk_call_begin(wanted->thread, wanted->region, wanted->site);
    else if (wanted->thread && request.may_wait) /* a later thread may yet get there first */
        request.ticks = epk_now();
}

static void record_answer(const struct exclusion *wanted, bool is_granted)
{
    if (!request.has_begun)
        epk_call_begin_at(wanted->thread, wanted->region, wanted->site, request.ticks);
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
    const struct exclusion *wanted = &request.of;
    if (!wanted->address) /* a runtime has left out the request */
        return;
    bool is_counted =
        request.may_be_counted && (!request.may_wait || requests_for(wanted->address) == request.requests);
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
        holding->requests = request.requests - !request.is_alone; /* a try may pass a thread that waits */
    } else {
        *use_of(wanted->address) -= ONE_USER;
    }
    if (wanted->block)
        open_criticals = open_criticals << 1 | is_recorded;
    request.of.address = 0;
}

/* Whether the release is the cause of another thread's wait, or has been recorded from its acquisition on. */
static bool needs_record(uint32_t requests)
{
    return release.of.thread && (!release.holding.is_counted || requests != release.holding.requests);
}

static void record_release(void)
{
    const struct exclusion *held = &release.of;
    if (!held->block)
        epk_call_begin(held->thread, held->region, held->site);
    else if (open_criticals & 1)
        epk_call_end(held->thread);
    else
        epk_locate(held->thread, held->site, epk_now());
    lock_record_release(held->thread, OTF2_PARADIGM_OPENMP, release.holding);
    release.is_recorded = true;
}

void exclusion_releasing(const struct exclusion *held)
{
    release.of = *held;
    release.is_recorded = false;
    lock_forget(held->address, &release.holding);
    bool is_open = held->block && open_criticals & 1;
    if (is_open)
        release.of.thread = epk_self;
    if (is_open || needs_record(requests_for(held->address)))
        record_release();
}

void exclusion_released(void)
{
    const struct exclusion *held = &release.of;
    uint32_t requests = (uint32_t)(atomic_fetch_sub(use_of(held->address), ONE_USER) / ONE_REQUEST);
    if (!release.is_recorded && needs_record(requests)) /* a thread has come since */
        record_release();
    if (held->block ? open_criticals & 1 : release.is_recorded)
        epk_call_end(held->thread);
    else if (!held->block && held->thread)
        epk_fast_count(held->thread, held->region, NULL, held->site);
    if (held->block)
        open_criticals >>= 1;
}
