/* mpi_builds.h - the MPI libraries that an installation was built for.
 *
 * Each has a directory in lib/tarry/mpi, with the recorder's adapter, scout's transport, and a description. Neither of
 * the two links an MPI, so they serve every library of the same ABI. */
#ifndef COMMON_MPI_BUILDS_H
#define COMMON_MPI_BUILDS_H
#include "common/linkage.h"

#include <limits.h>

#define MPI_BUILD_ADAPTER "libtarry-mpi-adapter.so"
#define MPI_BUILD_TRANSPORT "libtarry-transport.so"

struct mpi_build {
    char directory[PATH_MAX];
    char family[32], soname[256]; /* "openmpi", "mpich" or "other" */
    unsigned calls;               /* how many that library has */
    char library[PATH_MAX];
};

/* Visits the builds below an installation's lib directory, that of the main compiler first. */
void mpi_builds_each(const char *lib, void (*visit)(const struct mpi_build *build, void *context), void *context);

/* Of those with the ABI of a loaded library, the one that knows the most calls. False if there is none. */
bool mpi_build_for(const char *lib, const struct linkage *library, struct mpi_build *build);
#endif
