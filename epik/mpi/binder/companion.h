/* companion.h - how the binder reaches a companion: the library of another programming model, which runs on MPI's
 * ranks. Its wrappers are linked into the MPI adapter, whose polling, scopes and start they share. A file that is
 * linked into the binder declares it with MPI_COMPANION. A process has at most one. */
#ifndef EPIK_MPI_BINDER_COMPANION_H
#define EPIK_MPI_BINDER_COMPANION_H
#include "common/linkage.h"
#include "epik/mpi/binder/table.h"

struct mpi_companion {
    const char *function;                          /* a module that defines it is such a library */
    void (*attach)(const struct linkage *library); /* after its MPI's; may be called again for the same library */
};

#define MPI_COMPANION(companion) \
    static const struct mpi_companion *const listed __attribute__((used, section("epk_companions"))) = &(companion)

/* NULL if no adapter is loaded, or it lacks the name. */
void *binder_adapter_symbol(const char *name);
/* Makes the library's names lead to the adapter's wrappers. False, with errno, if that is not allowed. */
bool binder_redirect(const struct linkage *companion, const struct mpi_entries *entries);
#endif
