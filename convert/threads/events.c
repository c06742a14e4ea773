/* The module for OpenMP and POSIX threads: translates their records into OTF2 events. A stack of open tasks for each
 * thread keeps teams, tasks and regions properly nested, also where a journal ends early. */
#include "convert/threads/teams.h"
#include "journal/threads.h"

struct team_instance {
    uint64_t team, instance;
};

struct threads_process {
    struct teams teams;
    uint32_t parameters[THREADS_PARAMETERS]; /* their ids plus 1, once used */
    struct latest_join {
        struct team_instance of;
        uint64_t time;
    } * joins; /* by thread: the latest of a team that it worked in, if the master has been converted */
};

/* A task that the thread has begun: the implicit one of a team, or an explicit one. */
struct open_task {
    struct team_instance in;
    OTF2_CommRef comm;
    uint32_t size, index;         /* of the team, and of this thread in it */
    uint32_t creator, generation; /* generation 0 for the implicit task */
    size_t depth;                 /* of the regions below it */
};

struct threads_location {
    ARRAY(struct open_task) tasks;
    struct open_task left; /* the team that it left last, whose join follows */
    uint64_t forks;        /* not yet joined */
    uint64_t number;       /* as a POSIX thread that has not ended, or 0 */
    bool is_delivering;    /* the result of a pool's task */
};

static void begin_process(struct convert_process *process)
{
    struct threads_process *own = process->state[CONVERT_THREADS] = xcalloc(1, sizeof *own);
    own->joins = xcalloc(process->threads, sizeof *own->joins);
}

static struct threads_process *process_of(const struct convert_location *location)
{
    return location->process->state[CONVERT_THREADS];
}

static void read_definition(struct convert_process *process, const struct journal_record *record)
{
    struct threads_process *own = process->state[CONVERT_THREADS];
    if (record->type == THREADS_SLOT)
        teams_assign_slot(&own->teams, process, record);
}

static void end_process(struct convert_process *process)
{
    struct threads_process *own = process->state[CONVERT_THREADS];
    teams_finish(&own->teams, process);
    free(own->joins);
    free(own);
}

static void begin_location(struct convert_location *location)
{
    location->state[CONVERT_THREADS] = xcalloc(1, sizeof(struct threads_location));
}

static const struct team_composition *composition_of(struct convert_location *location, const struct open_task *task)
{
    return teams_composition(&process_of(location)->teams, location->process, task->in.team, task->in.instance,
                             task->size);
}

/* The functions around a task must outlast it, though stacks from within the runtime lack the inlined ones. */
static void fix_depth(struct convert_location *location, const struct threads_location *thread)
{
    location->fixed_depth = thread->tasks.count ? array_last(&thread->tasks)->depth : 0;
}

static void begin_team(struct convert_location *location, struct threads_location *thread, const uint64_t *fields)
{
    struct open_task task = {.in = {fields[0], fields[1]},
                             .size = (uint32_t)fields[2],
                             .index = (uint32_t)fields[3],
                             .creator = (uint32_t)fields[3],
                             .depth = convert_depth(location)};
    task.comm = composition_of(location, &task)->comm;
    if (task.index)
        location->kind = "OMP thread";
    array_push(&thread->tasks, task);
    fix_depth(location, thread);
    OTF2_EvtWriter_ThreadTeamBegin(location->writer, NULL, location->time, task.comm);
}

static void switch_to_top(struct convert_location *location, const struct threads_location *thread)
{
    const struct open_task *task = array_last(&thread->tasks);
    OTF2_EvtWriter_ThreadTaskSwitch(location->writer, NULL, location->time, task->comm, task->creator,
                                    task->generation);
}

static void begin_task(struct convert_location *location, struct threads_location *thread, const uint64_t *fields)
{
    struct open_task task = *array_last(&thread->tasks);
    task.creator = fields[0] < task.size ? (uint32_t)fields[0] : task.index;
    task.generation = (uint32_t)fields[1] ? (uint32_t)fields[1] : 1;
    task.depth = convert_depth(location);
    array_push(&thread->tasks, task);
    fix_depth(location, thread);
    switch_to_top(location, thread);
}

/* Ends the innermost task, and with an implicit one the thread's part in its team. */
static void end_task(struct convert_location *location, struct threads_location *thread, bool is_complete)
{
    struct open_task task = thread->tasks.items[--thread->tasks.count];
    convert_close_to(location, task.depth);
    fix_depth(location, thread);
    if (!task.generation) {
        OTF2_EvtWriter_ThreadTeamEnd(location->writer, NULL, location->time, task.comm);
        thread->left = task;
        return;
    }
    if (is_complete)
        OTF2_EvtWriter_ThreadTaskComplete(location->writer, NULL, location->time, task.comm, task.creator,
                                          task.generation);
    switch_to_top(location, thread);
}

static void end_team(struct convert_location *location, struct threads_location *thread)
{
    while (array_last(&thread->tasks)->generation)
        end_task(location, thread, false);
    end_task(location, thread, true);
}

static void join(struct convert_location *location, struct threads_location *thread)
{
    thread->forks--;
    fix_depth(location, thread);
    OTF2_EvtWriter_ThreadJoin(location->writer, NULL, location->time, OTF2_PARADIGM_OPENMP);
    if (thread->left.size < 2)
        return;
    const thread_array *members = &composition_of(location, &thread->left)->threads;
    for (size_t i = 1; i < members->count; i++) {
        struct latest_join *latest = &process_of(location)->joins[members->items[i]];
        if (location->time > latest->time)
            *latest = (struct latest_join){thread->left.in, location->time};
    }
}

static void finish_team(struct convert_location *location, struct threads_location *thread)
{
    convert_return(location);
    end_team(location, thread);
    if (!thread->left.index && thread->forks)
        join(location, thread);
}

static void read_in_team(struct convert_location *location, struct threads_location *thread,
                         const struct journal_record *record)
{
    const struct open_task *top = array_last(&thread->tasks);
    if (record->type == THREADS_TEAM_END)
        end_team(location, thread);
    else if (record->type == THREADS_TEAM_DONE)
        finish_team(location, thread);
    else if (record->type == THREADS_TASK_BEGIN)
        begin_task(location, thread, record->fields);
    else if (record->type == THREADS_TASK_END && top->generation)
        end_task(location, thread, record->fields[0]);
    else if (record->type == THREADS_TASK_CREATE)
        OTF2_EvtWriter_ThreadTaskCreate(location->writer, NULL, location->time, top->comm, top->index,
                                        (uint32_t)record->fields[0]);
}

typedef OTF2_ErrorCode pthread_writer(OTF2_EvtWriter *, OTF2_AttributeList *, OTF2_TimeStamp, OTF2_CommRef, uint64_t);

static void write_pthread(struct convert_location *location, pthread_writer *write, uint64_t number)
{
    write(location->writer, NULL, location->time, teams_contingent(&process_of(location)->teams, location->process),
          number);
}

static void end_pthread(struct convert_location *location, struct threads_location *thread)
{
    if (!thread->number)
        return;
    convert_close_to(location, 0);
    write_pthread(location, OTF2_EvtWriter_ThreadEnd, thread->number);
    thread->number = 0;
    location->is_vacant = true;
}

/* A thread goes on across a gap, and one that has ended there does so before the next. */
static void begin_pthread(struct convert_location *location, struct threads_location *thread, uint64_t number)
{
    if (location->is_reopening && number == thread->number)
        return;
    end_pthread(location, thread);
    write_pthread(location, OTF2_EvtWriter_ThreadBegin, thread->number = number);
    location->is_vacant = false;
}

static void write_parameter(struct convert_location *location, uint64_t parameter, uint64_t value)
{
    static const char *const names[THREADS_PARAMETERS] = {
        [THREADS_BARRIER_PASSED] = "tarry:barrier",
        [THREADS_SINK] = "tarry:sink",
        [THREADS_SOURCE] = "tarry:source",
        [THREADS_TURN] = "tarry:turn",
        [THREADS_TASKLOOP] = "tarry:taskloop",
        [THREADS_OF_TASKLOOP] = "tarry:of_taskloop",
        [THREADS_DEPEND_IN] = "tarry:depend_in",
        [THREADS_DEPEND_OUT] = "tarry:depend_out",
        [THREADS_DEPEND_MUTEXINOUTSET] = "tarry:depend_mutexinoutset",
        [THREADS_DEPEND_INOUTSET] = "tarry:depend_inoutset",
        [THREADS_NOTIFY] = "tarry:notify",
        [THREADS_UNLOCK] = "tarry:unlock",
        [THREADS_WOKEN] = "tarry:woken",
        [THREADS_POOL_TASK] = "tarry:pool_task",
    };
    if (parameter >= THREADS_PARAMETERS)
        return;
    uint32_t *known = &process_of(location)->parameters[parameter];
    if (!*known)
        *known = convert_parameter(location->process, names[parameter]) + 1;
    OTF2_EvtWriter_ParameterUnsignedInt(location->writer, NULL, location->time, *known - 1, value);
}

static void mark_pool_task(struct convert_location *location, struct threads_location *thread, uint64_t mark)
{
    thread->is_delivering = mark == THREADS_TASK_DELIVERS;
    if (!thread->is_delivering)
        write_parameter(location, THREADS_POOL_TASK, mark);
}

static void read_event(struct convert_location *location, const struct journal_record *record)
{
    struct threads_location *thread = location->state[CONVERT_THREADS];
    const uint64_t *fields = record->fields;
    switch (record->type) {
    case THREADS_FORK:
        thread->forks++;
        location->fixed_depth = convert_depth(location); /* as for the team, which is yet to begin */
        OTF2_EvtWriter_ThreadFork(location->writer, NULL, location->time, OTF2_PARADIGM_OPENMP, (uint32_t)fields[0]);
        break;
    case THREADS_TEAM_BEGIN:
        begin_team(location, thread, fields);
        break;
    case THREADS_TEAM_REPEAT:
        begin_team(location, thread,
                   (uint64_t[]){thread->left.in.team, (uint32_t)(thread->left.in.instance + 1), fields[0],
                                thread->left.index});
        break;
    case THREADS_JOIN:
        if (thread->forks)
            join(location, thread);
        break;
    case THREADS_ACQUIRE:
    case THREADS_RELEASE:
        (record->type == THREADS_ACQUIRE ? OTF2_EvtWriter_ThreadAcquireLock : OTF2_EvtWriter_ThreadReleaseLock)(
            location->writer, NULL, location->time,
            fields[0] == OTF2_PARADIGM_PTHREAD ? OTF2_PARADIGM_PTHREAD : OTF2_PARADIGM_OPENMP, (uint32_t)fields[1],
            (uint32_t)fields[2]);
        break;
    case THREADS_CREATE:
        write_pthread(location, OTF2_EvtWriter_ThreadCreate, fields[0]);
        break;
    case THREADS_BEGIN:
        begin_pthread(location, thread, fields[0]);
        break;
    case THREADS_END:
        end_pthread(location, thread);
        break;
    case THREADS_WAIT:
        write_pthread(location, OTF2_EvtWriter_ThreadWait, fields[0]);
        break;
    case THREADS_PARAMETER:
        if (fields[0] == THREADS_POOL_TASK)
            mark_pool_task(location, thread, fields[1]);
        else
            write_parameter(location, fields[0], fields[1]);
        break;
    default:
        if (thread->tasks.count)
            read_in_team(location, thread, record);
    }
}

/* A worker's journal ends inside its last closing barrier. If the master got past that, so did the worker. */
static void end_finished_team(struct convert_location *location, struct threads_location *thread)
{
    const struct latest_join *latest = &process_of(location)->joins[location->thread];
    const struct open_task *task = thread->tasks.items;
    if (thread->tasks.count != 1 || !task->index || !latest->time ||
        (location->is_before_gap && latest->time > location->time) ||
        memcmp(&task->in, &latest->of, sizeof task->in) != 0 || convert_depth(location) <= task->depth)
        return;
    uint64_t entered = convert_open_at(location, convert_depth(location) - 1).enter_time;
    location->time = latest->time > entered ? latest->time : entered;
    end_team(location, thread);
}

static void end_location(struct convert_location *location)
{
    struct threads_location *thread = location->state[CONVERT_THREADS];
    array_free(&thread->tasks);
    free(thread);
}

/* Ends the open teams and tasks, each after the regions inside it. MPI's module has seen those regions by now. */
static void close_teams(struct convert_location *location)
{
    struct threads_location *thread = location->state[CONVERT_THREADS];
    if (thread->is_delivering) /* a pool that has its last result may kill the worker before the call returns */
        mark_pool_task(location, thread, THREADS_TASK_ENDS);
    end_finished_team(location, thread);
    while (thread->tasks.count) {
        end_team(location, thread);
        if (!thread->left.index && thread->forks) {
            thread->left.size = 0; /* no real join: its workers end where their journals do */
            join(location, thread);
        }
    }
    thread->left.size = 0;
    while (thread->forks)
        join(location, thread);
}

static void close_all(struct convert_location *location)
{
    close_teams(location);
    end_pthread(location, location->state[CONVERT_THREADS]);
}

const struct convert_module convert_threads = {
    .process_begin = begin_process,
    .definition = read_definition,
    .location_begin = begin_location,
    .event = read_event,
    .stretch_end = close_teams,
    .journal_end = close_all,
    .location_end = end_location,
    .process_end = end_process,
    .prepare = teams_prepare,
    .write_definition = teams_write_definition,
    .finish = teams_free_root,
};
