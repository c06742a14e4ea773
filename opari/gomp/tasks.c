/* The wrappers of libgomp's tasks. It runs a task's body on a copy of its data, so the task's identity travels in a
 * header in front of that data. */
#include "opari/gomp/runtime.h"

#include <alloca.h>

/* libgomp's flags for tasks and task loops. */
enum { UNTIED = 1 << 0, HAS_DEPENDENCES = 1 << 3, HAS_REDUCTION = 1 << 12, HAS_DETACH = 1 << 13 };
enum { OBJECT_IN = 1, OBJECT_INOUTSET = 5 }; /* the kinds of a depend object that are not like out */
enum { MOST_COPIED = 1 << 15 };              /* onto the stack */

struct task_header {
    /* libgomp takes these for the data's first words. It stores a detach event, or a loop's bounds, in them, and
     * reads a loop's reductions from the third. */
    uint64_t words[3];
    gomp_body *body;
    struct task task;    /* generation 0 for the tasks of a loop, which share the header */
    uint64_t taskloop;   /* the number of that loop */
    uint32_t offset;     /* of the data */
    uint8_t stored_size; /* of what libgomp stores in the words */
    bool is_untied;
};

/* A task's data as the program gave it. */
struct task_arguments {
    struct task_header header;
    gomp_copy *copy;
    void *data;
    long size, alignment;
};

static CALLS_BODY void run_task(void *argument)
{
    const struct task_header *header = argument;
    void *data = (char *)argument + header->offset;
    memcpy(data, header->words, header->stored_size);
    struct member *member = team_member();
    if (member) {
        struct task task = header->task;
        if (!task.generation) {
            epk_advance(member->thread, epk_now());
            task = task_create(member);
            EPK_RECORD(member->thread, THREADS_PARAMETER, THREADS_OF_TASKLOOP, header->taskloop);
        }
        task_begin(member, task, header->is_untied, site_of_body(header->body));
    }
    header->body(data);
    if (member)
        task_end(member, true);
}

static void copy_task(void *to, void *from)
{
    const struct task_arguments *arguments = from;
    struct task_header *header = to;
    *header = arguments->header;
    if (header->task.generation) { /* the program's function moves a detach event to wherever it belongs */
        memcpy(arguments->data, header->words, header->stored_size);
        header->stored_size = 0;
    }
    arguments->copy((char *)to + header->offset, arguments->data);
}

/* Size and alignment become those with the header. Returns the stack space that `pack` needs. */
static size_t add_header(struct task_arguments *arguments, gomp_body *body, unsigned flags)
{
    if (arguments->alignment < (long)_Alignof(struct task_header))
        arguments->alignment = _Alignof(struct task_header);
    arguments->header.body = body;
    arguments->header.is_untied = flags & UNTIED;
    arguments->header.offset = (sizeof(struct task_header) + arguments->alignment - 1) & -arguments->alignment;
    arguments->size += arguments->header.offset;
    return arguments->copy ? 1 : arguments->size + arguments->alignment;
}

/* libgomp treats a task that has a copy function differently, in cancellation for one, so none is added. */
static void *pack(struct task_arguments *arguments, void *space)
{
    if (arguments->copy)
        return arguments;
    struct task_header *header = (void *)(((uintptr_t)space + arguments->alignment - 1) & -arguments->alignment);
    *header = arguments->header;
    if (arguments->data)
        memcpy((char *)header + header->offset, arguments->data, arguments->size - header->offset);
    return header;
}

static struct member *creator(const struct gomp *runtime, gomp_copy *copy, long size)
{
    return runtime->has_ompt || (!copy && size > MOST_COPIED) ? NULL : team_member();
}

/* The list is {count, outs, addresses...} or {0, count, outs, mutexinoutsets, ins, addresses..., depend objects...}.
 * libgomp runs tasks with mutexinoutset in the order of their creation, as it does with out. */
static void record_dependences(struct member *member, void *const *list)
{
    const uintptr_t *counts = (const uintptr_t *)list;
    bool is_short = counts[0];
    if (!is_short && !counts[1]) /* an empty iterator may leave just these two words */
        return;
    uintptr_t count = counts[!is_short], outs = is_short ? counts[1] : counts[2] + counts[3];
    uintptr_t addresses = is_short ? count : outs + counts[4];
    list += is_short ? 2 : 5;
    for (uintptr_t i = 0; i < addresses; i++)
        task_depends(member, i < outs ? THREADS_DEPEND_OUT : THREADS_DEPEND_IN, list[i]);
    for (uintptr_t i = addresses; i < count; i++) {
        void *const *object = list[i];
        uintptr_t kind = (uintptr_t)object[1];
        task_depends(member,
                     kind == OBJECT_IN         ? THREADS_DEPEND_IN
                     : kind == OBJECT_INOUTSET ? THREADS_DEPEND_INOUTSET
                                               : THREADS_DEPEND_OUT,
                     object[0]);
    }
}

void GOMP_task(gomp_body *body, void *data, gomp_copy *copy, long size, long alignment, bool may_defer, unsigned flags,
               void **dependences, int priority, void *event)
{
    const struct gomp *runtime = gomp_for(body);
    struct member *member = creator(runtime, copy, size);
    if (!member) {
        runtime->GOMP_task(body, data, copy, size, alignment, may_defer, flags, dependences, priority, event);
        return;
    }
    epk_call_begin(member->thread, &openmp.create_task, site_of_body(body));
    struct task_arguments arguments = {{.task = task_create(member)}, copy, data, size, alignment};
    if (flags & HAS_DEPENDENCES)
        record_dependences(member, dependences);
    if ((flags & HAS_DETACH) && data)
        arguments.header.stored_size = sizeof(void *);
    size_t space = add_header(&arguments, body, flags);
    void *packed = alloca(space);
    runtime->GOMP_task(run_task, pack(&arguments, packed), copy ? copy_task : NULL, arguments.size, arguments.alignment,
                       may_defer, flags, dependences, priority, event);
    epk_call_end(member->thread);
}

/* Its tasks appear only when they run, so a number leads back from them to their creator. */
static uint64_t number_taskloop(struct member *member)
{
    static EPK_THREAD_LOCAL uint64_t count;
    uint64_t number = ++count * THREADS_MOST_SLOTS + member->index;
    EPK_RECORD(member->thread, THREADS_PARAMETER, THREADS_TASKLOOP, number);
    return number;
}

#define TASK_LOOP(name)                                                                                         \
    void name(gomp_body *body, void *data, gomp_copy *copy, long size, long alignment, unsigned flags,          \
              WORDS_5(WORD_PARAMETER))                                                                          \
    {                                                                                                           \
        const struct gomp *runtime = gomp_for(body);                                                            \
        struct member *member = creator(runtime, copy, size);                                                   \
        if (!member) {                                                                                          \
            runtime->name(body, data, copy, size, alignment, flags, WORDS_5(WORD_ARGUMENT));                    \
            return;                                                                                             \
        }                                                                                                       \
        epk_call_begin(member->thread, &openmp.taskloop, site_of_body(body));                                   \
        struct task_arguments arguments = {{.stored_size = 2 * sizeof(uint64_t)}, copy, data, size, alignment}; \
        arguments.header.taskloop = number_taskloop(member);                                                    \
        if (flags & HAS_REDUCTION)                                                                              \
            arguments.header.words[2] = ((const uint64_t *)data)[2];                                            \
        size_t space = add_header(&arguments, body, flags);                                                     \
        void *packed = alloca(space);                                                                           \
        runtime->name(run_task, pack(&arguments, packed), copy ? copy_task : NULL, arguments.size,              \
                      arguments.alignment, flags, WORDS_5(WORD_ARGUMENT));                                      \
        epk_call_end(member->thread);                                                                           \
    }
TASK_LOOP(GOMP_taskloop)
TASK_LOOP(GOMP_taskloop_ull)

#define TASK_WAIT(name, region, parameters, arguments)                                \
    void name parameters                                                              \
    {                                                                                 \
        const struct gomp *runtime = gomp_for(CALLER);                                \
        struct member *member = runtime->has_ompt ? NULL : team_member();             \
        if (!member) {                                                                \
            runtime->name arguments;                                                  \
            return;                                                                   \
        }                                                                             \
        epk_call_begin(member->thread, &openmp.region, site_in_team(member, CALLER)); \
        runtime->name arguments;                                                      \
        epk_call_end(member->thread);                                                 \
    }
TASK_WAIT(GOMP_taskwait, taskwait, (void), ())
TASK_WAIT(GOMP_taskwait_depend, taskwait, (void **dependences), (dependences))
TASK_WAIT(GOMP_taskgroup_end, taskgroup, (void), ())
