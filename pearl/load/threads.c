#include "pearl/load/threads.h"

#include "pearl/load/calls.h"
#include "pearl/load/devices.h"
#include "pearl/load/ordered.h"
#include "pearl/load/signals.h"
#include "pearl/load/tasks.h"

static struct pearl_member *current_member(const struct loader *loader)
{
    uint32_t member = array_last(&loader->levels)->member;
    return member == PEARL_NONE ? NULL : &loader->process->members.items[member];
}

/* The time from the fork to the region's Enter, and from its Leave to the join, is the region's own. */
static void enter_parallel(struct loader *loader, const struct loader_frame *frame)
{
    struct pearl_member *member = current_member(loader);
    if (!member || member->enter != PEARL_NONE || frame[-1].region != PEARL_NONE || array_last(&loader->levels)->task)
        return;
    member->enter = frame->enter;
    pearl_set_path(&loader->timeline, member->fork, frame->path);
    for (uint32_t event = member->fork + 1; event < member->begin; event++) { /* as samples may show the callers */
        uint32_t path = pearl_path_at(&loader->timeline, event);
        if (path != PEARL_NO_PATH &&
            loader->defs->regions.items[loader->process->tree.paths.items[path].region].properties.kind ==
                REGION_USER_CODE)
            pearl_set_path(&loader->timeline, event, frame->path);
    }
    pearl_set_path(&loader->timeline, member->begin, frame->path);
    loader->stack.items[loader->stack.count - 2] = sentinel_frame(frame->path);
}

static OTF2_RegionRole role_of(const struct loader *loader, const struct loader_frame *frame)
{
    return loader->defs->regions.items[frame->region].properties.role;
}

void loader_enter_openmp(struct loader *loader, const struct loader_frame *frame, bool is_new_visit)
{
    if (frame->kind == REGION_OMP_PARALLEL)
        enter_parallel(loader, frame);
    else if (is_new_visit && role_of(loader, frame) == OTF2_REGION_ROLE_LOOP)
        array_last(&loader->levels)->loops++;
}

static void add_barrier(struct pearl_process *process, struct pearl_member *member, struct pearl_barrier barrier)
{
    uint32_t index = (uint32_t)process->barriers.count;
    *array_add(&process->barriers) = barrier;
    if (member->first_barrier == PEARL_NONE)
        member->first_barrier = index;
    else
        process->barriers.items[member->last_barrier].next = index;
    member->last_barrier = index;
}

void loader_leave_openmp(struct loader *loader, const struct loader_frame *frame, uint32_t leave)
{
    struct pearl_member *member = current_member(loader);
    if (frame->kind == REGION_OMP_TASKWAIT)
        add_arrival(loader, PEARL_TASKS_AWAITED, loader_running_task(loader), frame->idle, leave);
    else if (member && frame->kind == REGION_OMP_PARALLEL && member->enter == frame->enter)
        member->leave = leave;
    else if (member && (frame->kind == REGION_OMP_BARRIER || frame->kind == REGION_OMP_IMPLICIT_BARRIER))
        add_barrier(loader->process, member, (struct pearl_barrier){frame->enter, leave, frame->idle, PEARL_NONE});
    else if (role_of(loader, frame) == OTF2_REGION_ROLE_ORDERED_SBLOCK)
        loader_add_turn(loader, frame->enter, leave);
}

static void suspend_task(struct process_loader *shared, uint64_t task, loader_stack stack)
{
    uint32_t slot = (uint32_t)shared->task_stacks.count;
    if (shared->free_task_slots.count)
        slot = shared->free_task_slots.items[--shared->free_task_slots.count];
    else
        array_extend(&shared->task_stacks, (size_t)slot + 1);
    shared->task_stacks.items[slot] = stack;
    *map_at(&shared->task_slots, task) = slot;
}

/* Explicit tasks hang below their parallel region, wherever a thread happens to run them. */
static loader_stack resume_task(struct loader *loader, const struct team_level *level, uint64_t task)
{
    struct process_loader *shared = loader->shared;
    loader_stack stack = {0};
    uint64_t slot;
    if (map_remove(&shared->task_slots, task, &slot)) {
        stack = shared->task_stacks.items[slot];
        shared->task_stacks.items[slot] = (loader_stack){0};
        array_push(&shared->free_task_slots, (uint32_t)slot);
        return stack;
    }
    const struct loader_frame *base = array_last(&level->implicit_task);
    while (level->member != PEARL_NONE && base->region != PEARL_NONE)
        base--;
    array_push(&stack, sentinel_frame(base->path));
    return stack;
}

static bool is_idle(const struct loader_frame *frame)
{
    return frame->kind == REGION_OMP_BARRIER || frame->kind == REGION_OMP_IMPLICIT_BARRIER ||
           frame->kind == REGION_OMP_TASKWAIT;
}

static void switch_task(struct loader *loader, uint64_t task)
{
    struct team_level *level = array_last(&loader->levels);
    if (task == level->task)
        return;
    uint32_t event = pearl_event_count(&loader->timeline);
    if (is_idle(loader_top(loader)))
        add_arrival(loader, PEARL_TASK_STARTED, task, loader_top(loader)->idle, event);
    /* A task cannot be suspended inside an MPI call, but a damaged trace may say so. */
    while (level->task && (loader_top(loader)->is_callback || region_communicates(loader_top(loader)->kind)))
        loader_leave(loader);
    if (!level->task)
        level->implicit_task = loader->stack;
    else if (loader->stack.count > 1)
        suspend_task(loader->shared, level->task, loader->stack);
    else
        array_free(&loader->stack);
    loader->stack = task ? resume_task(loader, level, task) : level->implicit_task;
    level->task = task;
    event = loader_add_event(loader);
    if (task)
        loader_task_runs(loader, task);
    /* An untied task may come from another thread, whose events its frames must not name. */
    for (struct loader_frame *frame = loader_top(loader); task && frame->region != PEARL_NONE; frame--) {
        frame->enter = event;
        frame->call = PEARL_NONE;
    }
    loader_top(loader)->idle = event;
}

static uint64_t task_key(const struct loader *loader, uint32_t creator, uint32_t generation)
{
    return generation ? key_in_team(loader, KEY_TASK, pearl_pair(creator, generation)) : 0;
}

static OTF2_CallbackCode on_task_create(EVENT_PARAMETERS, OTF2_CommRef team, uint32_t creator, uint32_t generation)
{
    if (loader_accept(data, timestamp) && generation) {
        uint64_t key = task_key(data, creator, generation);
        add_signal(data, key);
        loader_task_created(data, key);
    }
    return loader_skip(data);
}

static OTF2_CallbackCode on_task_switch(EVENT_PARAMETERS, OTF2_CommRef team, uint32_t creator, uint32_t generation)
{
    if (loader_accept(data, timestamp))
        switch_task(data, task_key(data, creator, generation));
    return loader_skip(data);
}

static OTF2_CallbackCode on_task_complete(EVENT_PARAMETERS, OTF2_CommRef team, uint32_t creator, uint32_t generation)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp) && generation) {
        loader_add_event(loader);
        loader_task_ended(loader, task_key(loader, creator, generation));
    }
    return loader_skip(loader);
}

static uint32_t add_team(struct loader *loader, uint32_t comm, uint64_t key, uint32_t forker)
{
    struct pearl_process *process = loader->process;
    *array_add(&process->teams) = (struct pearl_team){loader->defs->comms.items[comm].group, loader_top(loader)->path,
                                                      forker, PEARL_NONE, PEARL_NONE};
    return (uint32_t)(*map_at(&loader->shared->teams, key) = process->teams.count - 1);
}

static void join_team(struct loader *loader, uint32_t team_index, uint32_t fork)
{
    struct pearl_process *process = loader->process;
    struct pearl_team *team = &process->teams.items[team_index];
    uint32_t index = (uint32_t)process->members.count;
    if (team->first_member == PEARL_NONE)
        team->first_member = index;
    else
        process->members.items[team->last_member].next_member = index;
    team->last_member = index;
    array_push(&loader->location->memberships, index);
    array_push(&loader->stack, sentinel_frame(team->path));
    if (fork == PEARL_NONE)
        fork = loader_add_event(loader);
    *array_add(&process->members) = (struct pearl_member){.location = loader->number,
                                                          .next_member = PEARL_NONE,
                                                          .fork = fork,
                                                          .begin = loader_add_event(loader),
                                                          .enter = PEARL_NONE,
                                                          .leave = PEARL_NONE,
                                                          .first_barrier = PEARL_NONE,
                                                          .outermost = loader->levels.count == 1,
                                                          .forked = team->forker == index};
    array_push(&loader->levels, (struct team_level){.member = index, .team = team_index});
}

bool loader_resume_team(struct loader *loader, bool without_fork)
{
    uint32_t comm = loader->awaited_team;
    uint64_t *execution = map_at(&loader->executions, comm);
    uint64_t key = pearl_pair(comm, (uint32_t)*execution);
    const uint64_t *team = map_find(&loader->shared->teams, key);
    if (loader->fork != PEARL_NONE)
        join_team(loader, add_team(loader, comm, key, (uint32_t)loader->process->members.count), loader->fork);
    else if (team)
        join_team(loader, (uint32_t)*team, PEARL_NONE);
    else if (without_fork)
        join_team(loader, add_team(loader, comm, key, PEARL_NONE), PEARL_NONE);
    else
        return false;
    ++*execution;
    loader->fork = loader->awaited_team = PEARL_NONE;
    return true;
}

static OTF2_CallbackCode on_fork(EVENT_PARAMETERS, OTF2_Paradigm paradigm, uint32_t threads)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp))
        loader->fork = loader_add_event(loader);
    return loader_skip(loader);
}

static OTF2_CallbackCode on_team_begin(EVENT_PARAMETERS, OTF2_CommRef id)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    loader->awaited_team = pearl_index(&loader->defs->comm_ids, id);
    if (loader->awaited_team == PEARL_NONE)
        return loader_bad_reference(loader, "an undefined team of threads");
    return loader_resume_team(loader, false) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static void end_team(struct loader *loader)
{
    switch_task(loader, 0);
    loader_unwind(loader);
    struct pearl_member *member = current_member(loader);
    struct team_level level = loader->levels.items[--loader->levels.count];
    member->end = loader_add_event(loader);
    loader->stack.count--;
    /* A placeholder: on the forking thread the real join replaces it, and on a worker it gets that join's time. */
    member->join = loader_add_event(loader);
    if (loader->process->teams.items[level.team].forker == level.member)
        loader->forked_member = level.member;
}

static OTF2_CallbackCode on_team_end(EVENT_PARAMETERS, OTF2_CommRef id)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp) && loader->levels.count > 1)
        end_team(loader);
    return loader_skip(loader);
}

static OTF2_CallbackCode on_join(EVENT_PARAMETERS, OTF2_Paradigm paradigm)
{
    struct loader *loader = data;
    if (!loader_accept(loader, timestamp))
        return OTF2_CALLBACK_INTERRUPT;
    if (loader->forked_member != PEARL_NONE) {
        struct pearl_member *member = &loader->process->members.items[loader->forked_member];
        pearl_set_path(&loader->timeline, member->join, pearl_path_at(&loader->timeline, member->end));
        member->join = loader_add_event(loader);
    }
    loader->fork = loader->forked_member = PEARL_NONE;
    return OTF2_CALLBACK_SUCCESS;
}

void loader_close_teams(struct loader *loader)
{
    while (loader->levels.count > 1)
        end_team(loader);
    switch_task(loader, 0);
}

static OTF2_CallbackCode on_acquire(EVENT_PARAMETERS, OTF2_Paradigm paradigm, uint32_t lock, uint32_t order)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp) && order > 1 && loader_top(loader)->region != PEARL_NONE)
        add_arrival(loader, PEARL_LOCK_ACQUIRED, key_of(KEY_LOCK, paradigm, pearl_pair(lock, order - 1)),
                    loader_top(loader)->enter, loader_add_event(loader));
    return loader_skip(loader);
}

static OTF2_CallbackCode on_release(EVENT_PARAMETERS, OTF2_Paradigm paradigm, uint32_t lock, uint32_t order)
{
    if (loader_accept(data, timestamp) && order)
        add_signal(data, key_of(KEY_LOCK, paradigm, pearl_pair(lock, order)));
    return loader_skip(data);
}

static OTF2_CallbackCode on_old_acquire(EVENT_PARAMETERS, uint32_t lock, uint32_t order)
{
    return on_acquire(location_id, timestamp, position, data, attributes, OTF2_PARADIGM_OPENMP, lock, order);
}

static OTF2_CallbackCode on_old_release(EVENT_PARAMETERS, uint32_t lock, uint32_t order)
{
    return on_release(location_id, timestamp, position, data, attributes, OTF2_PARADIGM_OPENMP, lock, order);
}

static OTF2_CallbackCode on_thread_create(EVENT_PARAMETERS, OTF2_CommRef contingent, uint64_t number)
{
    if (loader_accept(data, timestamp))
        add_signal(data, key_of(KEY_THREAD_START, 0, number));
    return loader_skip(data);
}

static OTF2_CallbackCode on_thread_begin(EVENT_PARAMETERS, OTF2_CommRef contingent, uint64_t number)
{
    if (loader_accept(data, timestamp)) {
        uint32_t event = loader_add_event(data);
        add_arrival(data, PEARL_THREAD_STARTED, key_of(KEY_THREAD_START, 0, number), event, event);
    }
    return loader_skip(data);
}

static OTF2_CallbackCode on_thread_end(EVENT_PARAMETERS, OTF2_CommRef contingent, uint64_t number)
{
    if (loader_accept(data, timestamp))
        add_signal(data, key_of(KEY_THREAD_END, 0, number));
    return loader_skip(data);
}

static OTF2_CallbackCode on_thread_wait(EVENT_PARAMETERS, OTF2_CommRef contingent, uint64_t number)
{
    struct loader *loader = data;
    if (loader_accept(loader, timestamp) && loader_top(loader)->kind == REGION_PTHREAD_JOIN)
        add_arrival(loader, PEARL_THREAD_JOINED, key_of(KEY_THREAD_END, 0, number), loader_top(loader)->enter,
                    loader_add_event(loader));
    return loader_skip(loader);
}

void loader_leave_wakeup(struct loader *loader, const struct loader_frame *frame, uint32_t leave)
{
    array_push(&loader->process->wakeups, (struct pearl_wakeup){loader->woken_by, loader->number, frame->enter, leave});
    loader->woken_by = 0;
}

/* A thread's stack holds a sentinel, and the call that notifies. */
static void add_notification(struct loader *loader, uint64_t key, enum pearl_notification_kind kind)
{
    bool is_outermost = loader->thread && loader->stack.count <= 2;
    array_push(
        &loader->process->notifications,
        (struct pearl_notification){key, {loader->number, loader_add_event(loader)}, is_outermost ? PEARL_ENDS : kind});
}

static void mark_pool_task(struct loader *loader, bool begins)
{
    uint32_t event = loader_add_event(loader);
    if (loader->pool_task && !begins)
        array_push(&loader->process->pool_tasks,
                   (struct pearl_pool_task){loader->number, loader->pool_task - 1, event});
    loader->pool_task = begins ? event + 1 : 0;
}

static void read_parameter(struct loader *loader, enum pearl_parameter parameter, uint64_t value)
{
    uint32_t event;
    switch (parameter) {
    case PEARL_PARAMETER_BARRIER:
        if (loader_top(loader)->kind == REGION_PTHREAD_BARRIER)
            add_arrival(loader, PEARL_BARRIER_PASSED, key_of(KEY_BARRIER, 0, value), loader_top(loader)->enter,
                        loader_add_event(loader));
        break;
    case PEARL_PARAMETER_SINK:
        loader_add_sink(loader, value);
        break;
    case PEARL_PARAMETER_SOURCE:
        loader_add_source(loader, value);
        break;
    case PEARL_PARAMETER_TURN:
        event = loader_add_event(loader);
        loader_add_turn(loader, event, event);
        break;
    case PEARL_PARAMETER_TASKLOOP:
        loader_begin_taskloop(loader, value);
        break;
    case PEARL_PARAMETER_OF_TASKLOOP:
        loader_task_is_of_loop(loader, value);
        break;
    case PEARL_PARAMETER_NOTIFY:
    case PEARL_PARAMETER_UNLOCK:
        add_notification(loader, value, parameter == PEARL_PARAMETER_UNLOCK ? PEARL_UNLOCKS : PEARL_NOTIFIES);
        break;
    case PEARL_PARAMETER_WOKEN:
        loader->woken_by = value;
        break;
    case PEARL_PARAMETER_POOL_TASK:
        mark_pool_task(loader, value);
        break;
    case PEARL_PARAMETER_LAUNCH:
    case PEARL_PARAMETER_AWAITS:
        loader_add_device_id(loader, parameter, value);
        break;
    default:
        loader_task_depends(loader, parameter, value);
    }
}

static OTF2_CallbackCode on_parameter(EVENT_PARAMETERS, OTF2_ParameterRef id, uint64_t value)
{
    struct loader *loader = data;
    for (int parameter = 0; parameter < PEARL_PARAMETER_OPERATION && id != PEARL_NONE; parameter++)
        if (loader->defs->parameters[parameter] == id && loader_accept(loader, timestamp))
            read_parameter(loader, parameter, value);
    return loader_skip(loader);
}

void loader_register_threads(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(callbacks, on_parameter);
    OTF2_EvtReaderCallbacks_SetThreadForkCallback(callbacks, on_fork);
    OTF2_EvtReaderCallbacks_SetThreadJoinCallback(callbacks, on_join);
    OTF2_EvtReaderCallbacks_SetThreadTeamBeginCallback(callbacks, on_team_begin);
    OTF2_EvtReaderCallbacks_SetThreadTeamEndCallback(callbacks, on_team_end);
    OTF2_EvtReaderCallbacks_SetThreadTaskCreateCallback(callbacks, on_task_create);
    OTF2_EvtReaderCallbacks_SetThreadTaskSwitchCallback(callbacks, on_task_switch);
    OTF2_EvtReaderCallbacks_SetThreadTaskCompleteCallback(callbacks, on_task_complete);
    OTF2_EvtReaderCallbacks_SetThreadAcquireLockCallback(callbacks, on_acquire);
    OTF2_EvtReaderCallbacks_SetThreadReleaseLockCallback(callbacks, on_release);
    OTF2_EvtReaderCallbacks_SetOmpAcquireLockCallback(callbacks, on_old_acquire);
    OTF2_EvtReaderCallbacks_SetOmpReleaseLockCallback(callbacks, on_old_release);
    OTF2_EvtReaderCallbacks_SetThreadCreateCallback(callbacks, on_thread_create);
    OTF2_EvtReaderCallbacks_SetThreadBeginCallback(callbacks, on_thread_begin);
    OTF2_EvtReaderCallbacks_SetThreadEndCallback(callbacks, on_thread_end);
    OTF2_EvtReaderCallbacks_SetThreadWaitCallback(callbacks, on_thread_wait);
}
