#include "common/mpi_builds.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The description is what mk/mpi.sh prints. */
static bool read_build(const char *all, const char *name, struct mpi_build *build)
{
    char path[2 * PATH_MAX], calls[16];
    snprintf(path, sizeof path, "%s/%s/description", all, name);
    FILE *file = *name != '.' && strlen(path) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool ok = fscanf(file, "%31s %255s %15s %4095[^\n]", build->family, build->soname, calls, build->library) == 4;
    fclose(file);
    build->calls = ok ? (unsigned)strtoul(calls, NULL, 10) : 0;
    *strrchr(path, '/') = '\0';
    memcpy(build->directory, path, sizeof build->directory);
    return ok;
}

void mpi_builds_each(const char *lib, void (*visit)(const struct mpi_build *build, void *context), void *context)
{
    char all[PATH_MAX];
    struct dirent **entries = NULL;
    snprintf(all, sizeof all, "%s/tarry/mpi", lib);
    int count = scandir(all, &entries, NULL, versionsort); /* the link `default` sorts before every family */
    for (int i = 0; i < count; i++) {
        struct mpi_build build;
        if (read_build(all, entries[i]->d_name, &build))
            visit(&build, context);
        free(entries[i]);
    }
    free(entries);
}

/* By a symbol that the family's mpi.h makes programs refer to; a library's file name varies with its vendor. */
static const char *family_of(const struct linkage *library)
{
    if (!strncmp(library->soname, "libmpi_abi.", strlen("libmpi_abi."))) /* the standard ABI, whoever made it */
        return "other";
    return linkage_symbol(library, "ompi_mpi_comm_world") ? "openmpi"
           : linkage_symbol(library, "MPIR_Dup_fn")       ? "mpich"
                                                          : "other";
}

static const char *version_in(const char *soname)
{
    const char *version = strstr(soname, ".so");
    return version ? version : soname;
}

struct build_choice {
    const struct linkage *library;
    struct mpi_build *best;
};

static void consider(const struct mpi_build *build, void *context)
{
    const struct build_choice *choice = context;
    const char *family = family_of(choice->library), *soname = choice->library->soname;
    bool is_same_version = !strcmp(family, "other") ? !strcmp(soname, build->soname)
                                                    : !strcmp(version_in(soname), version_in(build->soname));
    if (!strcmp(family, build->family) && is_same_version && build->calls > choice->best->calls)
        *choice->best = *build;
}

bool mpi_build_for(const char *lib, const struct linkage *library, struct mpi_build *build)
{
    build->calls = 0;
    mpi_builds_each(lib, consider, &(struct build_choice){library, build});
    return build->calls;
}
