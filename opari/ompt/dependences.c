#include "opari/ompt/dependences.h"

#include "common/linkage.h"
#include "opari/ordered.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

/* kmp_depend_info_t, and its flags */
struct kmp_dependence {
    const void *address;
    size_t size;
    uint8_t flags;
};
enum { KMP_IN = 1, KMP_MUTEXINOUTSET = 4, KMP_INOUTSET = 8 };

EPK_EXPORT void __kmpc_doacross_init(void *place, int thread, int dimensions, const void *bounds);
EPK_EXPORT void __kmpc_doacross_wait(void *place, int thread, const uint64_t *indices);
EPK_EXPORT void __kmpc_doacross_post(void *place, int thread, const uint64_t *indices);
EPK_EXPORT int __kmpc_omp_task_with_deps(void *place, int thread, void *task, int count, struct kmp_dependence *list,
                                         int unaliased_count, struct kmp_dependence *unaliased);

struct kmp_runtime {
    uintptr_t start, end;
    __typeof__(__kmpc_doacross_init) *doacross_init;
    __typeof__(__kmpc_doacross_wait) *doacross_wait, *doacross_post;
    __typeof__(__kmpc_omp_task_with_deps) *task_with_deps;
};

/* Found ahead, since a worker must not need the loader's lock: its master holds that in a constructor. */
static struct kmp_runtime first_runtime;
static const struct kmp_runtime *_Atomic only_runtime;

/* The task that the thread is handing to the runtime. */
static EPK_THREAD_LOCAL struct new_task {
    const void *site; /* NULL if the runtime knows better */
    const struct kmp_dependence *lists[2];
    int counts[2];
} new_task;

/* As the loader does: first among the libraries that all can see, then among the module's own. The runtime stays loaded
 * from now on. */
static bool find_entries(struct kmp_runtime *runtime, const void *user)
{
    int saved_errno = errno;
    struct linkage module;
    void *anchor = dlsym(RTLD_NEXT, "__kmpc_fork_call");
    void *own = !anchor && linkage_at(user, &module) ? dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (own) {
        anchor = dlsym(own, "__kmpc_fork_call");
        dlclose(own);
    }
    void *library = anchor && linkage_at(anchor, &module) ? dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *next = own ? library : RTLD_NEXT; /* another tool may stand between */
    if (library)
        *runtime = (struct kmp_runtime){module.start,
                                        module.end,
                                        dlsym(next, "__kmpc_doacross_init"),
                                        dlsym(next, "__kmpc_doacross_wait"),
                                        dlsym(next, "__kmpc_doacross_post"),
                                        dlsym(next, "__kmpc_omp_task_with_deps")};
    dlerror(); /* the program must not find our failures there */
    errno = saved_errno;
    return library;
}

void dependences_note_runtime(const void *address)
{
    static _Atomic unsigned count;
    only_runtime = !count++ && find_entries(&first_runtime, address) ? &first_runtime : NULL;
}

/* For a process with several runtimes, or with another tool in our place. */
static const struct kmp_runtime *search_runtime(const void *caller)
{
    static EPK_THREAD_LOCAL struct {
        uintptr_t start, end;
        unsigned unloads;
        struct kmp_runtime runtime;
    } latest;
    struct linkage module;
    if ((uintptr_t)caller - latest.start < latest.end - latest.start && latest.unloads == epk_unloads)
        return &latest.runtime;
    if (find_entries(&latest.runtime, caller) && linkage_at(caller, &module)) {
        latest.start = module.start;
        latest.end = module.end;
        latest.unloads = epk_unloads;
    }
    if (latest.runtime.end) /* a tail call hides its true caller */
        return &latest.runtime;
    if (first_runtime.end)
        return &first_runtime;
    epk_warn("the program calls OpenMP but has no runtime for it; link it with -fopenmp");
    _exit(127);
}

static inline const struct kmp_runtime *runtime_for(const void *caller)
{
    const struct kmp_runtime *only = atomic_load_explicit(&only_runtime, memory_order_acquire);
    return EPK_LIKELY(only) ? only : search_runtime(caller);
}

/* NULL where the runtime makes the call itself, for code that GCC has compiled. */
static const void *site_in_program(const struct kmp_runtime *runtime, const void *caller)
{
    return (uintptr_t)caller - runtime->start < runtime->end - runtime->start ? NULL : caller;
}

void __kmpc_doacross_init(void *place, int thread, int dimensions, const void *bounds)
{
    struct member *member = runtime_member();
    if (member)
        member->dimensions = (uint32_t)dimensions;
    runtime_for(CALLER)->doacross_init(place, thread, dimensions, bounds);
}

void __kmpc_doacross_wait(void *place, int thread, const uint64_t *indices)
{
    const struct kmp_runtime *runtime = runtime_for(CALLER);
    struct member *member = runtime_member();
    if (member)
        ordered_wait_begin(member, site_in_program(runtime, CALLER) ? CALLER : member->site);
    runtime->doacross_wait(place, thread, indices);
    if (member)
        ordered_wait_end(member, THREADS_SINK, ordered_iteration(member, indices));
}

void __kmpc_doacross_post(void *place, int thread, const uint64_t *indices)
{
    struct member *member = runtime_member();
    if (member)
        ordered_source(member, ordered_iteration(member, indices));
    runtime_for(CALLER)->doacross_post(place, thread, indices);
}

int __kmpc_omp_task_with_deps(void *place, int thread, void *task, int count, struct kmp_dependence *list,
                              int unaliased_count, struct kmp_dependence *unaliased)
{
    const struct kmp_runtime *runtime = runtime_for(CALLER);
    new_task = (struct new_task){site_in_program(runtime, CALLER), {list, unaliased}, {count, unaliased_count}};
    int result = runtime->task_with_deps(place, thread, task, count, list, unaliased_count, unaliased);
    new_task = (struct new_task){0};
    return result;
}

const void *dependences_site(const void *reported)
{
    return new_task.site ? new_task.site : reported;
}

static enum threads_parameter kind_of(const struct kmp_dependence *dependence)
{
    switch (dependence->flags) {
    case KMP_IN:
        return THREADS_DEPEND_IN;
    case KMP_MUTEXINOUTSET:
        return THREADS_DEPEND_MUTEXINOUTSET;
    case KMP_INOUTSET:
        return THREADS_DEPEND_INOUTSET;
    default:
        return THREADS_DEPEND_OUT;
    }
}

void dependences_record(struct member *member)
{
    for (int list = 0; list < 2; list++)
        for (int i = 0; i < new_task.counts[list]; i++)
            task_depends(member, kind_of(&new_task.lists[list][i]), new_task.lists[list][i].address);
    new_task = (struct new_task){0}; /* the runtime may run the task at once, and that may create others */
}
