/* Late binding to MPI: watches for an MPI library to be loaded, loads the adapter for its ABI, and puts that
 * directly above it. This is all that scan preloads and skin links for MPI: a process that loads none finds neither
 * an MPI nor one of its names here. */
#include "common/mpi_builds.h"
#include "common/settings.h"
#include "epik/adapter/adapter.h"
#include "epik/mpi/binder/companion.h"
#include "epik/mpi/binder/redirect.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

static struct mpi_table *table; /* of the latest library; its Fortran bindings come after it */
static struct linkage adapter;
static void *adapter_handle;
static const struct mpi_entries no_entries, *companion_entries = &no_entries;

/* The linker gathers these from the files that use MPI_COMPANION. */
static const struct mpi_companion *const anchor __attribute__((used, section("epk_companions")));
extern const struct mpi_companion *const first_companion[] __asm__("__start_epk_companions");
extern const struct mpi_companion *const end_of_companions[] __asm__("__stop_epk_companions");
__asm__(".hidden __start_epk_companions, __stop_epk_companions");

/* A stub MPI, as in sequential MUMPS, has no profiling names. A symbol that is redirected already points outside the
 * module. */
static bool is_own(const struct linkage *module, const ElfW(Sym) * symbol)
{
    return symbol && linkage_holds(module, module->bias + symbol->st_value);
}

static bool has_function(const struct linkage *module, const char *name)
{
    return is_own(module, linkage_symbol(module, name));
}

static bool is_library(const struct linkage *module)
{
    return has_function(module, "PMPI_Init") && has_function(module, "PMPI_Finalize");
}

static bool is_fortran_binding(const struct linkage *module)
{
    return (has_function(module, "mpi_init_") && has_function(module, "pmpi_init_")) ||
           (has_function(module, "mpi_init_f08_") &&
            (has_function(module, "pmpi_init_f08_") || has_function(module, "pmpir_init_f08_")));
}

static const struct mpi_companion *companion_of(const struct linkage *module)
{
    for (const struct mpi_companion *const *each = first_companion; each != end_of_companions; each++)
        if (*each && has_function(module, (*each)->function))
            return *each;
    return NULL;
}

static bool is_above_library(const struct linkage *module)
{
    return is_fortran_binding(module) || companion_of(module);
}

static int note_layer(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    struct linkage module = linkage_read(info);
    const struct mpi_entry *entry = table->c->items, *end = entry + table->c->count;
    for (; entry < end && !table->has_layers; entry++)
        table->has_layers =
            *entry->name != 'P' && is_own(&module, linkage_hashed_symbol(&module, entry->name, entry->hash));
    return table->has_layers;
}

static bool redirect(const struct linkage *module, const struct mpi_entries *entries)
{
    /* The library must never be unloaded, as the wrappers keep its addresses. */
    dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (table->module_count < MPI_MOST_MODULES) {
        table->modules[table->module_count].start = module->start;
        table->modules[table->module_count++].end = module->end;
    }
    return redirect_entries(module, entries, &adapter);
}

static bool find_build(const struct linkage *library, struct mpi_build *build)
{
    struct linkage own;
    char path[PATH_MAX];
    return linkage_at(&table, &own) && realpath(own.path, path) && mpi_build_for(dirname(path), library, build);
}

static void attach(const struct linkage *library)
{
    static struct mpi_build build; /* large for a thread's stack */
    static char path[2 * PATH_MAX];
    const char *name = *library->path ? library->path : program_invocation_name;
    if (!find_build(library, &build)) {
        epk_disable_recording("Tarry has no adapter for the MPI library %s. " MPI_HOW_TO_ADD, name);
        return;
    }
    snprintf(path, sizeof path, "%s/" MPI_BUILD_ADAPTER, build.directory);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    struct mpi_table *found = handle ? dlsym(handle, MPI_TABLE_SYMBOL) : NULL;
    if (!found) {
        epk_disable_recording("cannot load the adapter for %s: %s", name, dlerror());
        return;
    }
    if (*found->library) {
        epk_disable_recording("the program has loaded both %s and %s", found->library, name);
        return;
    }
    table = found;
    adapter_handle = handle;
    linkage_at(table, &adapter);
    if (!realpath(name, table->library))
        snprintf(table->library, sizeof table->library, "%s", name);
    if (!redirect_bind_adapter(&adapter, library) || !redirect(library, table->c))
        epk_disable_recording("cannot get between the program and %s: %s", name, strerror(errno));
    dl_iterate_phdr(note_layer, NULL);
}

void *binder_adapter_symbol(const char *name)
{
    return adapter_handle ? dlsym(adapter_handle, name) : NULL;
}

bool binder_redirect(const struct linkage *companion, const struct mpi_entries *entries)
{
    companion_entries = entries;
    return redirect_bind_adapter(&adapter, companion) && redirect(companion, entries);
}

static void examine(const struct linkage *module)
{
    if (is_library(module))
        attach(module);
    if (table && is_fortran_binding(module))
        redirect(module, table->fortran);
    if (companion_of(module))
        companion_of(module)->attach(module);
}

static bool is_wanted(void)
{
    return setting_on(SETTING_TRACE) || setting_on(SETTING_SUMMARY);
}

void epk_module_starts(const void *address)
{
    struct linkage module;
    if (!linkage_at(address, &module) || !(is_library(&module) || is_above_library(&module)) || !is_wanted())
        return;
    uint64_t began_ns = epk_monotonic_ns();
    examine(&module);
    epk_count_start(began_ns);
    dlerror(); /* the program must not find our failures there */
}

static const struct mpi_entry *entry_of_wrapper(const void *address)
{
    const struct mpi_entries *lists[] = {table->c, table->fortran, companion_entries};
    for (size_t list = 0; list < 3; list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (lists[list]->items[i].wrapper == address && lists[list]->items[i].original)
                return &lists[list]->items[i];
    return NULL;
}

/* Programs find their MPI's file by the address of one of its functions, which now is a wrapper's. */
EPK_EXPORT int dladdr(const void *address, Dl_info *info)
{
    const struct mpi_entry *entry =
        table && linkage_holds(&adapter, (uintptr_t)address) ? entry_of_wrapper(address) : NULL;
    void *unused;
    int found = dladdr1(entry ? entry->original : address, info, &unused, 0);
    if (found && entry) {
        info->dli_sname = entry->name;
        info->dli_saddr = entry->wrapper;
    }
    return found;
}

struct module_search {
    bool (*fits)(const struct linkage *module);
    uintptr_t after, found; /* starts of modules */
};

static int find_next(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct module_search *search = context;
    struct linkage module = linkage_read(info);
    if (module.start > search->after && (!search->found || module.start < search->found) && search->fits(&module))
        search->found = module.start;
    return 0;
}

/* One at a time, as nothing may be loaded from within dl_iterate_phdr. */
static void start_each(bool (*fits)(const struct linkage *module))
{
    for (struct module_search search = {.fits = fits}; dl_iterate_phdr(find_next, &search), search.found;
         search.found = 0)
        epk_module_starts((const void *)(search.after = search.found));
}

/* For what was loaded before this library, or came without being announced. */
static void __attribute__((constructor)) watch_for_mpi(void)
{
    int saved_errno = errno;
    epk_on_module_start = epk_module_starts;
    start_each(is_library);
    start_each(is_above_library);
    errno = saved_errno;
}
