/* Puts the wrappers above an OpenSHMEM library as it is loaded, or leaves a note that says why its calls are missing.
 */
#include "epik/adapter/adapter.h"
#include "epik/mpi/binder/companion.h"
#include "epik/shmem/binder/table.h"
#include "journal/shmem.h"

#include <stdio.h>

static enum shmem_obstacle obstacle;
static char library_name[NAME_MAX + 1];

static void define_obstacle(void)
{
    epk_define(SHMEM_DEFINE_UNRECORDED, EPK_FIELDS(obstacle), library_name, strlen(library_name));
}

/* Recording may not have started yet. */
static void note_obstacle(const struct linkage *library, enum shmem_obstacle why)
{
    static struct epk_adapter adapter = {.start = define_obstacle};
    if (*library_name)
        return;
    obstacle = why;
    snprintf(library_name, sizeof library_name, "%s", *library->path ? basename(library->path) : "the program itself");
    epk_register(&adapter);
}

static void attach(const struct linkage *library)
{
    if (!linkage_symbol(library, "oshmem_shmem_init")) {
        /* A profiling layer has the plain names alone, and calls the library by the others. */
        if (linkage_symbol(library, "pshmem_init") || linkage_symbol(library, "shmem_info_get_name"))
            note_obstacle(library, SHMEM_OTHER_LIBRARY);
        return;
    }
    const struct shmem_table *table = binder_adapter_symbol(SHMEM_TABLE_SYMBOL);
    if (table && !binder_redirect(library, &table->entries))
        note_obstacle(library, SHMEM_NOT_REDIRECTED);
    else if (!table || !table->is_complete)
        note_obstacle(library, SHMEM_NOT_BUILT);
}

static const struct mpi_companion openshmem = {"shmem_init", attach};
MPI_COMPANION(openshmem);
