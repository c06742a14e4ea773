#include "pearl/load/tasks.h"

#include "common/sort.h"
#include "pearl/load/signals.h"

/* Between two sets of tasks on one variable, each depends on each. The limit keeps that from being quadratic. */
enum { MOST_REPEATED_DEPENDENCES = 64 };

static const struct pearl_event_id absent = {PEARL_NONE, PEARL_NONE};

uint64_t loader_running_task(const struct loader *loader)
{
    uint64_t task = array_last(&loader->levels)->task;
    return task ? task : key_in_team(loader, KEY_IMPLICIT_TASK, loader->number);
}

/* Locations are read one after another, so any of a task's events may come first. */
static struct pearl_task *task_at(struct loader *loader, uint64_t key)
{
    uint64_t *index = map_at(&loader->shared->tasks.indices, key);
    if (!*index) {
        array_push(&loader->process->tasks, (struct pearl_task){key, 0, absent, absent, absent});
        array_push(&loader->shared->tasks.begin_times, UINT64_MAX);
        *index = loader->process->tasks.count;
    }
    return &loader->process->tasks.items[*index - 1];
}

static struct pearl_event_id latest_event(const struct loader *loader)
{
    return (struct pearl_event_id){loader->number, pearl_event_count(&loader->timeline) - 1};
}

void loader_task_created(struct loader *loader, uint64_t key)
{
    struct pearl_task *task = task_at(loader, key);
    task->parent = loader_running_task(loader);
    task->created = latest_event(loader);
    loader->created_task = key;
}

void loader_task_runs(struct loader *loader, uint64_t key)
{
    struct pearl_task *task = task_at(loader, key);
    uint64_t *begin_time = &loader->shared->tasks.begin_times.items[task - loader->process->tasks.items];
    if (loader_now(loader) < *begin_time) {
        *begin_time = loader_now(loader);
        task->begin = latest_event(loader);
    }
}

void loader_task_ended(struct loader *loader, uint64_t key)
{
    task_at(loader, key)->end = latest_event(loader);
}

void loader_begin_taskloop(struct loader *loader, uint64_t number)
{
    array_push(&loader->shared->tasks.taskloops,
               (struct pearl_task){key_in_team(loader, KEY_TASKLOOP, number), loader_running_task(loader),
                                   .created = {loader->number, loader_add_event(loader)}});
}

/* The loop stands in as the parent until link_taskloops. */
void loader_task_is_of_loop(struct loader *loader, uint64_t number)
{
    if (loader->created_task)
        task_at(loader, loader->created_task)->parent = key_in_team(loader, KEY_TASKLOOP, number);
}

void loader_task_depends(struct loader *loader, enum pearl_parameter kind, uint64_t address)
{
    if (loader->created_task)
        array_push(&loader->shared->tasks.accesses,
                   (struct task_access){hash_add(loader_running_task(loader), address), loader->created_task,
                                        loader_now(loader), kind});
}

static void link_taskloops(struct pearl_process *process, const struct task_table *table)
{
    struct map loops = {0};
    ARRAY_EACH (loop, &table->taskloops)
        *map_at(&loops, loop->key) = (uint64_t)(loop - table->taskloops.items);
    ARRAY_EACH (task, &process->tasks) {
        const uint64_t *loop = map_find(&loops, task->parent);
        if (loop) {
            task->parent = table->taskloops.items[*loop].parent;
            task->created = table->taskloops.items[*loop].created;
        }
    }
    map_free(&loops);
}

static uint64_t access_time(const void *access, const void *context)
{
    return ((const struct task_access *)access)->time;
}

static uint64_t access_variable(const void *access, const void *context)
{
    return ((const struct task_access *)access)->variable;
}

/* A variable's accesses fall into sets: a single out, or a row of one other kind. Each depends on the set before its
 * own; the rest follows from that. */
static void add_dependences(struct pearl_process *process, const struct task_access *accesses, size_t count)
{
    for (size_t i = 1, previous_set = 0, set = 0; i < count; i++) {
        if (accesses[i].variable != accesses[set].variable) {
            previous_set = set = i;
        } else if (accesses[i].kind != accesses[set].kind || accesses[i].kind == PEARL_PARAMETER_DEPEND_OUT) {
            previous_set = set;
            set = i;
        }
        size_t first = i == set ? previous_set : max_u64(previous_set, excess_u64(set, MOST_REPEATED_DEPENDENCES));
        for (size_t earlier = first; earlier < set; earlier++)
            if (accesses[earlier].task != accesses[i].task)
                array_push(&process->dependences, (struct pearl_dependence){accesses[earlier].task, accesses[i].task});
    }
}

static int compare_dependences(const void *left, const void *right)
{
    const struct pearl_dependence *a = left, *b = right;
    if (a->later != b->later)
        return a->later < b->later ? -1 : 1;
    return (a->earlier > b->earlier) - (a->earlier < b->earlier);
}

static void drop_repeated_dependences(struct pearl_process *process)
{
    size_t kept = 0;
    array_sort(&process->dependences, compare_dependences);
    ARRAY_EACH (dependence, &process->dependences)
        if (!kept || compare_dependences(dependence, &process->dependences.items[kept - 1]))
            process->dependences.items[kept++] = *dependence;
    process->dependences.count = kept;
}

void loader_link_tasks(struct process_loader *shared)
{
    struct task_table *table = &shared->tasks;
    map_free(&table->indices);
    array_free(&table->begin_times);
    link_taskloops(shared->process, table);
    array_free(&table->taskloops);
    stable_sort_array(&table->accesses, access_time, NULL); /* an untied parent moves between locations */
    stable_sort_array(&table->accesses, access_variable, NULL);
    add_dependences(shared->process, table->accesses.items, table->accesses.count);
    array_free(&table->accesses);
    drop_repeated_dependences(shared->process);
}
