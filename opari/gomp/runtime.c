#include "opari/gomp/runtime.h"

#include "common/linkage.h"
#include "opari/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

const struct gomp *_Atomic gomp_linked;
EPK_THREAD_LOCAL const struct gomp *gomp_latest;

/* The modules that have called so far. The list only grows. */
static struct caller {
    uintptr_t start, end;
    unsigned unloads; /* after a further unload, the addresses may be another module's */
    bool has_runtime;
    struct gomp runtime;
    struct caller *next;
} * _Atomic callers;

/* `scope` is a handle for dlsym. The runtime stays loaded from now on. */
static bool load(struct gomp *runtime, void *scope)
{
    struct linkage module;
    void *anchor = dlsym(scope, "omp_get_thread_num");
    if (anchor && linkage_at(anchor, &module))
        runtime->library = dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD);
    if (runtime->library) {
        runtime->has_ompt = dlsym(runtime->library, "__kmpc_fork_call");
        void *next = scope == RTLD_NEXT ? scope : runtime->library; /* another tool may stand between */
#define OTHER(result, name, parameters) \
    runtime->name = (result(*) parameters)linkage_present_version(dlsym(next, #name), #name);
#include "opari/gomp/entries.def"
#undef OTHER
    }
    dlerror(); /* the program must not find our failures there */
    return runtime->library;
}

static const struct gomp *any_runtime(void)
{
    const struct caller *caller = callers;
    while (caller && !caller->has_runtime)
        caller = caller->next;
    return caller ? &caller->runtime : NULL;
}

/* As the loader does: first among the libraries that all can see, then among the module's own. */
static bool load_for(struct gomp *runtime, const struct linkage *module)
{
    /* Spares a worker the loader's lock, which its master holds if the team was started by a constructor. */
    const struct gomp *only = loaded_runtimes().count == 1 ? any_runtime() : NULL;
    if (only) {
        *runtime = *only;
        return true;
    }
    if (load(runtime, RTLD_NEXT))
        return true;
    void *handle = dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD);
    bool is_found = handle && load(runtime, handle);
    if (handle)
        dlclose(handle);
    return is_found;
}

static const struct caller *add_caller(const void *address)
{
    struct linkage module;
    struct caller *caller = linkage_at(address, &module) ? epk_allocate(sizeof *caller) : NULL;
    if (!caller)
        return NULL;
    caller->unloads = epk_unloads;
    caller->start = module.start;
    caller->end = module.end;
    bool is_ours = linkage_holds(&module, (uintptr_t)add_caller);
    caller->has_runtime = !is_ours && load_for(&caller->runtime, &module);
    caller->next = callers;
    while (!atomic_compare_exchange_weak(&callers, &caller->next, caller))
        ;
    return caller;
}

const struct gomp *gomp_search(const void *address)
{
    const struct caller *caller = callers;
    while (caller &&
           ((uintptr_t)address - caller->start >= caller->end - caller->start || caller->unloads != epk_unloads))
        caller = caller->next;
    if (!caller) {
        int saved_errno = errno;
        caller = add_caller(address);
        errno = saved_errno;
    }
    if (caller && caller->has_runtime)
        return gomp_latest = &caller->runtime;
    /* A tail call hides its true caller. */
    if (gomp_latest || (gomp_latest = any_runtime()))
        return gomp_latest;
    const void *last_runtime = loaded_runtimes().last;
    if (last_runtime && (caller = add_caller(last_runtime)) && caller->has_runtime)
        return gomp_latest = &caller->runtime;
    epk_warn("the program calls OpenMP but has no runtime for it; link it with -fopenmp");
    _exit(127);
}

static void __attribute__((constructor)) find_linked_runtime(void)
{
    static struct gomp runtime;
    int saved_errno = errno;
    if (load(&runtime, RTLD_NEXT))
        gomp_linked = &runtime;
    errno = saved_errno;
}
