#include "common/transport.h"

#include "common/files.h"
#include "common/install.h"
#include "common/launch.h"
#include "common/mpi_builds.h"

#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

struct library_search {
    char *launcher; /* the directory of the program that started this one */
    char *library;
    size_t closeness;
};

static void offer(struct library_search *search, char *library, size_t closeness)
{
    if (closeness <= search->closeness || access(library, R_OK) != 0) {
        free(library);
        return;
    }
    free(search->library);
    *search = (struct library_search){search->launcher, library, closeness};
}

/* The library beside the launcher is surely its own. Of the others, the one that lies nearest to it. */
static void consider(const struct mpi_build *build, void *context)
{
    struct library_search *search = context;
    const char *family = launch_mpi_family(), *version = strstr(build->soname, ".so");
    if (family && strcmp(family, build->family) != 0)
        return;
    size_t shared = 0;
    while (family && search->launcher[shared] && search->launcher[shared] == build->library[shared])
        shared++;
    offer(search, xstrdup(build->library), shared + 1);
    if (family && version)
        offer(search, xformat("%s/../lib/libmpi%s", search->launcher, version), SIZE_MAX);
}

static char *library_of_launcher(const char *lib)
{
    char *link = xformat("/proc/%d/exe", (int)getppid()), *parent = realpath(link, NULL);
    struct library_search search = {.launcher = parent ? dirname(parent) : ""};
    mpi_builds_each(lib, consider, &search);
    free(parent);
    free(link);
    return search.library;
}

static const struct transport *load_with(const char *lib, const char *path, struct error *err)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    struct link_map *map;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
        error_set(err, "%s", dlerror());
        return NULL;
    }
    struct linkage library;
    struct mpi_build build;
    if (!linkage_at(map->l_ld, &library) || !mpi_build_for(lib, &library, &build)) {
        error_set(err, "Tarry was not built for the MPI library %s", path);
        return NULL;
    }
    char *file = path_join(build.directory, MPI_BUILD_TRANSPORT);
    handle = dlopen(file, RTLD_NOW);
    free(file);
    const struct transport *transport = handle ? dlsym(handle, TRANSPORT_SYMBOL) : NULL;
    if (!transport)
        error_set(err, "%s", dlerror());
    return transport;
}

const struct transport *transport_load(const char *library, struct error *err)
{
    char *lib = install_path("lib"), *path = library ? xstrdup(library) : library_of_launcher(lib);
    const struct transport *transport = path ? load_with(lib, path, err) : NULL;
    if (!path)
        error_set(err, "Tarry was not built for this launcher's MPI");
    free(path);
    free(lib);
    return transport;
}
