/* The adapter for runtimes that offer the callbacks of the OpenMP tool interface (OMPT), as LLVM's does. */
#include "common/linkage.h"
#include "common/settings.h"
#include "opari/addresses.h"
#include "opari/exclusion.h"
#include "opari/ompt/dependences.h"

#include <omp-tools.h>

/* A task's data word. A master's implicit task has its team there, whose address has none of these bits.
 * A worker's stays 0: LLVM's runtime keeps a copy past the team's end, and aborts at that thread's next wait for
 * dependences unless the copy is 0. */
union task_word {
    uint64_t value;
    struct {
        uint64_t is_explicit : 1, is_running : 1, is_untied : 1, creator : 12, site : 17, generation : 32;
    };
};
enum { MOST_SITES = 1 << 17 };

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel, unsigned threads,
                              int flags, const void *site)
{
    (void)task, (void)frame;
    /* The runtime starts the threads of a league, and its own helpers, as regions without a site. */
    parallel->ptr = site && !(flags & ompt_parallel_league) ? team_fork(site, threads) : NULL;
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *site)
{
    (void)task, (void)flags, (void)site;
    if (parallel->ptr)
        team_join(parallel->ptr);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task, unsigned size,
                             unsigned index, int flags)
{
    if (flags & ompt_task_initial)
        return;
    if (endpoint == ompt_scope_end) {
        team_end(index && innermost_member ? innermost_member->team : task->ptr);
        return;
    }
    struct team *team = parallel->ptr;
    task->ptr = index ? NULL : team;
    if (team)
        team_begin(&team->fork, team->instance, index, size);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                    uint64_t count, const void *site)
{
    (void)parallel, (void)task, (void)count;
    struct member *member = runtime_member();
    if (!member || kind == ompt_work_taskloop || kind == ompt_work_distribute)
        return;
    bool is_single = kind == ompt_work_single_executor || kind == ompt_work_single_other;
    struct epk_region *region = is_single                    ? &openmp.single
                                : kind == ompt_work_sections ? &openmp.sections
                                                             : &openmp.loop;
    if (endpoint == ompt_scope_begin)
        workshare_begin(member, region, site ? site : member->site);
    else
        workshare_end(member);
}

/* The runtime may give no end for code that GCC compiled, so this is a region and not a call. */
static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task, const void *site)
{
    (void)parallel, (void)task;
    struct member *member = runtime_member();
    if (member && endpoint == ompt_scope_begin)
        epk_region_begin(member->thread, &openmp.master, site, epk_now());
    else if (member)
        epk_region_end(member->thread, &openmp.master, epk_now());
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                    const void *site)
{
    (void)task;
    struct member *member = team_member();
    if (!member)
        return;
    site = site ? site : member->site;
    if (kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup) {
        if (endpoint == ompt_scope_begin)
            epk_call_begin(member->thread, kind == ompt_sync_region_taskwait ? &openmp.taskwait : &openmp.taskgroup,
                           site);
        else
            epk_call_end(member->thread);
    } else if (!member->is_translated && endpoint == ompt_scope_begin) {
        workshare_end(member);
        barrier_begin(member, kind == ompt_sync_region_barrier_explicit ? &openmp.barrier : &openmp.implicit_barrier,
                      site);
    } else if (member->is_in_barrier && !member->is_translated && parallel) { /* else the closing one, and late */
        barrier_end(member);
    }
}

/* LLVM 12 reports a wait for dependences as an explicit task, and aborts at a nested wait if that one has data. */
static bool is_wait_for_dependences(int flags, int has_dependences)
{
    return has_dependences && (flags & ompt_task_undeferred) && (flags & ompt_task_mergeable);
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *data, int flags,
                           int has_dependences, const void *site)
{
    (void)parent, (void)frame;
    struct member *member = team_member();
    uint32_t number;
    if (!member || !(flags & ompt_task_explicit) || is_wait_for_dependences(flags, has_dependences))
        return;
    site = dependences_site(site ? site : member->site);
    if (!address_counter((uintptr_t)site, &number) || number >= MOST_SITES)
        number = MOST_SITES - 1;
    epk_call_begin(member->thread, &openmp.create_task, site);
    struct task task = task_create(member);
    dependences_record(member);
    epk_call_end_at(member->thread, member->thread->time);
    data->value = (union task_word){.is_explicit = 1,
                                    .is_untied = !!(flags & ompt_task_untied),
                                    .creator = task.creator,
                                    .site = number,
                                    .generation = task.generation}
                      .value;
}

static void on_task_schedule(ompt_data_t *prior_data, ompt_task_status_t status, ompt_data_t *next_data)
{
    struct member *member = team_member();
    if (!member || !next_data || status == ompt_task_early_fulfill || status == ompt_task_late_fulfill)
        return;
    union task_word prior = {prior_data->value}, next = {next_data->value};
    bool is_suspended = status == ompt_task_switch || status == ompt_task_yield;
    if (is_suspended && next.is_explicit && !next.is_running) {
        next.is_running = 1;
        next_data->value = next.value;
        task_begin(member, (struct task){next.creator, next.generation}, next.is_untied,
                   next.site == MOST_SITES - 1 ? member->site : (const void *)address_of_number(next.site));
    } else if (prior.is_explicit && prior.is_running && (!is_suspended || prior.is_untied)) {
        prior.is_running = 0;
        prior_data->value = prior.value;
        task_end(member, !is_suspended);
    }
}

/* NULL if it is no lock. */
static struct epk_region *lock_call(ompt_mutex_t kind, bool is_release)
{
    if (kind == ompt_mutex_lock || kind == ompt_mutex_test_lock)
        return is_release ? &openmp.unset_lock : kind == ompt_mutex_lock ? &openmp.set_lock : &openmp.test_lock;
    if (kind != ompt_mutex_nest_lock && kind != ompt_mutex_test_nest_lock)
        return NULL;
    return is_release                     ? &openmp.unset_nest_lock
           : kind == ompt_mutex_nest_lock ? &openmp.set_nest_lock
                                          : &openmp.test_nest_lock;
}

static bool is_exclusion(ompt_mutex_t kind)
{
    return kind == ompt_mutex_critical ? runtime_reports_criticals() : lock_call(kind, false) != NULL;
}

static struct exclusion exclusion_at(struct epk_region *call, ompt_wait_id_t lock, const void *site)
{
    return call ? (struct exclusion){thread_unless_paused(), lock, call, NULL, site} : critical_at(lock, site);
}

/* A failed test has no end, and older runtimes report it as a set. So the reporting function must tell a set. */
static struct setter {
    const char *name;
    _Atomic uintptr_t start, size;
} setters[] = {{.name = "__kmpc_set_lock"}, {.name = "__kmpc_set_nest_lock"}};

static void find_setters(const void *in_runtime)
{
    struct linkage runtime;
    for (size_t i = 0; i < sizeof setters / sizeof *setters && linkage_at(in_runtime, &runtime); i++) {
        const ElfW(Sym) *symbol = linkage_symbol(&runtime, setters[i].name);
        setters[i].size = 0;
        setters[i].start = symbol ? runtime.bias + symbol->st_value : 0;
        setters[i].size = symbol ? symbol->st_size : 0;
    }
}

static bool is_setter(const void *address)
{
    for (size_t i = 0; i < sizeof setters / sizeof *setters; i++)
        if ((uintptr_t)address - setters[i].start < setters[i].size)
            return true;
    return false;
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t lock,
                             const void *site)
{
    (void)hint, (void)implementation;
    struct member *member;
    if (is_exclusion(kind)) {
        struct exclusion wanted = exclusion_at(lock_call(kind, false), lock, site);
        exclusion_request(&wanted, wanted.block || is_setter(CALLER) ? REQUEST_WAITS : REQUEST_EITHER);
    } else if (kind == ompt_mutex_ordered && (member = runtime_member())) {
        epk_call_begin(member->thread, &openmp.ordered, site);
    }
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *site)
{
    (void)lock;
    struct member *member;
    if (is_exclusion(kind))
        exclusion_answered(true);
    else if (kind == ompt_mutex_ordered && (member = runtime_member()))
        epk_call_begin(member->thread, &openmp.ordered_block, site);
}

static void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void *site)
{
    struct member *member;
    if (is_exclusion(kind)) {
        struct exclusion held = exclusion_at(lock_call(kind, true), lock, site);
        exclusion_releasing(&held);
        exclusion_released();
    } else if (kind == ompt_mutex_ordered && (member = runtime_member())) {
        epk_call_end(member->thread);
        epk_call_end_at(member->thread, member->thread->time);
    }
}

/* In place of the two above, for a nested lock that the thread has already, or keeps. */
static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void *site)
{
    (endpoint == ompt_scope_begin ? on_mutex_acquired : on_mutex_released)(ompt_mutex_nest_lock, lock, site);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    (void)device, (void)data;
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    set(ompt_callback_work, (ompt_callback_t)on_work);
    set(ompt_callback_masked, (ompt_callback_t)on_masked);
    set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
    set(ompt_callback_task_create, (ompt_callback_t)on_task_create);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule);
    set(ompt_callback_mutex_acquire, (ompt_callback_t)on_mutex_acquire);
    set(ompt_callback_mutex_acquired, (ompt_callback_t)on_mutex_acquired);
    set(ompt_callback_mutex_released, (ompt_callback_t)on_mutex_released);
    set(ompt_callback_nest_lock, (ompt_callback_t)on_nest_lock);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

EPK_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, ompt_data_none};
    (void)version, (void)runtime;
    dependences_note_runtime(CALLER);
    find_setters(CALLER);
    return setting_on(SETTING_TRACE) || setting_on(SETTING_SUMMARY) ? &tool : NULL;
}
