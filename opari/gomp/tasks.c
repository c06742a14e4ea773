/* Tasks. libgomp runs a task's body on a copy of its data, so the task's identity travels in front of that data. */
#include "opari/gomp/runtime.h"

#include <alloca.h>

/* libgomp's flags for tasks and task loops. */
enum { UNTIED = 1 << 0, HAS_REDUCTION = 1 << 12, HAS_DETACH = 1 << 13 };
enum { MOST_COPIED = 1 << 15 }; /* onto the stack */

struct envelope {
    /* libgomp takes these for the data's first words. It stores a detach event, or a loop's bounds, in them, and
     * reads a loop's reductions from the third. */
    uint64_t words[3];
    gomp_body *body;
    struct task task;    /* generation 0 for the tasks of a loop, which share the envelope */
    uint32_t offset;     /* of the data */
    uint8_t stored_size; /* of what libgomp stores in the words */
    bool is_untied;
};

/* A task's data as the program gave it. */
struct parcel {
    struct envelope envelope;
    gomp_copy *copy;
    void *data;
    long size, alignment;
};

static CALLS_BODY void run_task(void *argument)
{
    const struct envelope *envelope = argument;
    void *data = (char *)argument + envelope->offset;
    memcpy(data, envelope->words, envelope->stored_size);
    struct member *member = team_member();
    if (member) {
        struct task task = envelope->task;
        if (!task.generation) {
            epk_advance(member->thread, epk_now());
            task = task_create(member);
        }
        task_begin(member, task, envelope->is_untied, site_of_body(envelope->body));
    }
    envelope->body(data);
    if (member)
        task_end(member, true);
}

static void copy_parcel(void *to, void *from)
{
    const struct parcel *parcel = from;
    struct envelope *envelope = to;
    *envelope = parcel->envelope;
    if (envelope->task.generation) { /* the program's function moves a detach event to wherever it belongs */
        memcpy(parcel->data, envelope->words, envelope->stored_size);
        envelope->stored_size = 0;
    }
    parcel->copy((char *)to + envelope->offset, parcel->data);
}

/* Size and alignment become those with the envelope. Returns the stack space that `pack` needs. */
static size_t add_envelope(struct parcel *parcel, gomp_body *body, unsigned flags)
{
    if (parcel->alignment < (long)_Alignof(struct envelope))
        parcel->alignment = _Alignof(struct envelope);
    parcel->envelope.body = body;
    parcel->envelope.is_untied = flags & UNTIED;
    parcel->envelope.offset = (sizeof(struct envelope) + parcel->alignment - 1) & -parcel->alignment;
    parcel->size += parcel->envelope.offset;
    return parcel->copy ? 1 : parcel->size + parcel->alignment;
}

/* libgomp treats a task that has a copy function differently, in cancellation for one, so none is added. */
static void *pack(struct parcel *parcel, void *space)
{
    if (parcel->copy)
        return parcel;
    struct envelope *envelope = (void *)(((uintptr_t)space + parcel->alignment - 1) & -parcel->alignment);
    *envelope = parcel->envelope;
    if (parcel->data)
        memcpy((char *)envelope + envelope->offset, parcel->data, parcel->size - envelope->offset);
    return envelope;
}

static struct member *creator(const struct gomp *runtime, gomp_copy *copy, long size)
{
    return runtime->has_ompt || (!copy && size > MOST_COPIED) ? NULL : team_member();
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
    struct parcel parcel = {{.task = task_create(member)}, copy, data, size, alignment};
    if ((flags & HAS_DETACH) && data)
        parcel.envelope.stored_size = sizeof(void *);
    size_t space = add_envelope(&parcel, body, flags);
    void *packed = alloca(space);
    runtime->GOMP_task(run_task, pack(&parcel, packed), copy ? copy_parcel : NULL, parcel.size, parcel.alignment,
                       may_defer, flags, dependences, priority, event);
    epk_call_end(member->thread);
}

#define TASK_LOOP(name)                                                                                          \
    void name(gomp_body *body, void *data, gomp_copy *copy, long size, long alignment, unsigned flags,           \
              WORDS_5(WORD_PARAMETER))                                                                           \
    {                                                                                                            \
        const struct gomp *runtime = gomp_for(body);                                                             \
        struct member *member = creator(runtime, copy, size);                                                    \
        if (!member) {                                                                                           \
            runtime->name(body, data, copy, size, alignment, flags, WORDS_5(WORD_ARGUMENT));                     \
            return;                                                                                              \
        }                                                                                                        \
        epk_call_begin(member->thread, &openmp.taskloop, site_of_body(body));                                    \
        struct parcel parcel = {{.stored_size = 2 * sizeof(uint64_t)}, copy, data, size, alignment};             \
        if (flags & HAS_REDUCTION)                                                                               \
            parcel.envelope.words[2] = ((const uint64_t *)data)[2];                                              \
        size_t space = add_envelope(&parcel, body, flags);                                                       \
        void *packed = alloca(space);                                                                            \
        runtime->name(run_task, pack(&parcel, packed), copy ? copy_parcel : NULL, parcel.size, parcel.alignment, \
                      flags, WORDS_5(WORD_ARGUMENT));                                                            \
        epk_call_end(member->thread);                                                                            \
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
