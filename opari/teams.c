#include "opari/teams.h"

#include "epik/adapter/summary.h"
#include "opari/repeated_team.h"

#include <sched.h>

EPK_THREAD_LOCAL struct member *innermost_member;
EPK_THREAD_LOCAL struct epk_region *announced_region;
EPK_THREAD_LOCAL struct member *previous_member;
EPK_THREAD_LOCAL struct team *spare_teams;

static EPK_THREAD_LOCAL struct member as_worker; /* a thread is a worker in at most one team, its outermost */
static EPK_THREAD_LOCAL uint32_t generation;

static struct team *orphans; /* of threads that have ended */
static atomic_flag orphans_in_use = ATOMIC_FLAG_INIT;

static struct team *pop(struct team **list)
{
    struct team *team = *list;
    if (team)
        *list = team->next_spare;
    return team;
}

static void move_one(struct team **from, struct team **to)
{
    while (atomic_flag_test_and_set(&orphans_in_use))
        sched_yield();
    if (*from)
        push_team(to, pop(from));
    atomic_flag_clear(&orphans_in_use);
}

static struct team *take_team(void)
{
    static _Atomic uint32_t team_count;
    if (EPK_UNLIKELY(!spare_teams))
        move_one(&orphans, &spare_teams);
    struct team *team = pop(&spare_teams);
    if (!team && (team = epk_allocate(sizeof *team)))
        team->fork = (struct fork){.team = team, .team_number = team_count++};
    return team;
}

struct team *team_fork(const void *site, unsigned threads_asked_for)
{
    struct epk_region *region = announced_region ? announced_region : &openmp.parallel;
    announced_region = NULL;
    struct epk_thread *thread = epk_rank_thread();
    if (EPK_UNLIKELY(!thread) && epk_start_recording())
        thread = epk_rank_thread();
    struct team *team = thread ? take_team() : NULL;
    if (!team)
        return NULL;
    if (team_member() || thread_unless_paused()) {
        if (!epk_record_short(thread, (struct epk_short_record){THREADS_FORK, threads_asked_for}, NULL, site)) {
            epk_locate(thread, site, epk_now());
            EPK_RECORD(thread, THREADS_FORK, threads_asked_for);
            if (epk_fold)
                team->fork.origin = epk_summary_origin(thread);
        }
    } else {
        region = NULL;
    }
    team->fork.region = region;
    team->fork.site = site;
    return team;
}

static void leave_at(struct member *member, uint64_t ticks)
{
    struct epk_thread *thread = member->thread;
    /* If a pause has begun meanwhile, the core would record that first, and move the time to the present. */
    bool ends_first = member->index && thread->paused != atomic_load_explicit(&epk_paused, memory_order_relaxed);
    if (EPK_UNLIKELY(ends_first)) {
        epk_advance(thread, ticks);
        EPK_RECORD(thread, THREADS_TEAM_END, 0);
    }
    if (EPK_UNLIKELY(member->workshare))
        epk_region_end(thread, member->workshare, ticks);
    if (member->is_in_barrier)
        epk_call_end_at(thread, ticks);
    epk_call_end_at(thread, ticks);
    if (EPK_LIKELY(!ends_first))
        epk_record(thread, THREADS_TEAM_END, 0, NULL);
    member->workshare = NULL;
    note_leaving(member);
}

void team_leave(struct member *member)
{
    leave_at(member, epk_now());
}

/* Ends a worker's part in its team. `end` is too early if the master has not yet seen the team's end, which then has
 * only just come. */
static void stop_working(uint64_t end)
{
    if (!as_worker.has_left && !leave_on_fast_path(&as_worker, end))
        leave_at(&as_worker, end > as_worker.thread->time ? end : epk_now());
    innermost_member = NULL;
}

static uint64_t end_of_slot(void)
{
    return atomic_load_explicit(&as_worker.team->slots[as_worker.index].end, memory_order_relaxed);
}

void team_leave_previous(const struct fork *fork, struct fork_instance instance, unsigned index)
{
    if (innermost_member)
        stop_working(keeps_slot(&as_worker, fork, instance, index) ? instance.previous_end : end_of_slot());
}

static void take_slot(const struct fork *fork, struct fork_instance instance, unsigned index,
                      const struct epk_thread *thread)
{
    _Atomic uint32_t *holder = &fork->team->slots[index].holder;
    if (atomic_load_explicit(holder, memory_order_relaxed) == thread->number + 1)
        return;
    atomic_store_explicit(holder, thread->number + 1, memory_order_relaxed);
    epk_define(THREADS_SLOT, EPK_FIELDS(fork->team_number, instance.number, index, thread->number), NULL, 0);
}

static void record_beginning(const struct member *member, const struct fork *fork)
{
    struct epk_thread *thread = member->thread;
    uint64_t now = epk_now();
    epk_locate(thread, NULL, now);
    if (epk_fold)
        EPK_RECORD(thread, THREADS_TEAM_BEGIN, fork->team_number, member->instance, member->size, member->index,
                   fork->origin);
    else
        EPK_RECORD(thread, THREADS_TEAM_BEGIN, fork->team_number, member->instance, member->size, member->index);
    epk_call_begin_at(thread, fork->region, fork->site, now);
}

struct member *team_begin(const struct fork *fork, struct fork_instance instance, unsigned index, unsigned size)
{
    if (index)
        team_leave_previous(fork, instance, index);
    if (EPK_UNLIKELY(!epk_self) && epk_recording)
        epk_attach_worker(index);
    struct epk_thread *thread = fork->region && index < THREADS_MOST_SLOTS ? epk_thread() : NULL;
    if (!thread)
        return NULL;
    bool stays = previous_member && keeps_slot(previous_member, fork, instance, index);
    if (!stays)
        take_slot(fork, instance, index, thread);
    struct member *member = index ? &as_worker : &fork->team->master;
    *member = (struct member){
        .thread = thread, .team = fork->team, .index = index, .is_translated = fork->region != &openmp.parallel};
    enter_team(member, fork, instance, size);
    if (!stays || !epk_record_short(thread, (struct epk_short_record){THREADS_TEAM_REPEAT, member->size}, fork->region,
                                    fork->site))
        record_beginning(member, fork);
    epk_spill_together(thread);
    return member;
}

void team_end(struct team *team)
{
    struct member *member = innermost_member;
    if (!member || member->team != team)
        return;
    if (member->index) {
        stop_working(end_of_slot());
        return;
    }
    uint64_t end = epk_now();
    publish_end(team, end);
    if (!member->has_left)
        leave_at(member, end);
    innermost_member = member->outer;
}

void team_join(struct team *team)
{
    if (team->fork.region) {
        if (team->master.is_translated)
            epk_advance(epk_self, team->instance.previous_end);
        epk_record(epk_self, THREADS_JOIN, 0, NULL);
    }
    recycle_team(team);
}

void workshare_begin(struct member *member, struct epk_region *region, const void *site)
{
    workshare_end(member);
    member->workshare = region;
    epk_region_begin(member->thread, region, site, epk_now());
}

struct task task_create(struct member *member)
{
    if (!++generation) /* 0 is the implicit task */
        generation++;
    EPK_RECORD(member->thread, THREADS_TASK_CREATE, generation);
    return (struct task){member->index, generation};
}

void task_begin(struct member *member, struct task task, bool is_untied, const void *site)
{
    uint64_t now = epk_now();
    epk_advance(member->thread, now);
    EPK_RECORD(member->thread, THREADS_TASK_BEGIN, task.creator, task.generation);
    epk_call_begin_at(member->thread, is_untied ? &openmp.untied_task : &openmp.task, site, now);
}

void task_end(struct member *member, bool is_complete)
{
    epk_call_end(member->thread);
    EPK_RECORD(member->thread, THREADS_TASK_END, is_complete);
}

static void on_thread_end(struct epk_thread *thread)
{
    (void)thread;
    if (innermost_member == &as_worker)
        stop_working(end_of_slot());
    innermost_member = NULL;
    while (spare_teams)
        move_one(&spare_teams, &orphans);
}

static void __attribute__((constructor)) register_teams(void)
{
    static struct epk_adapter adapter = {.thread_end = on_thread_end};
    epk_register(&adapter);
}
