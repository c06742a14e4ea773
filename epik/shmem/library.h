/* library.h - the OpenSHMEM library's own declarations, from which the wrappers get their names and types. */
#ifndef EPIK_SHMEM_LIBRARY_H
#define EPIK_SHMEM_LIBRARY_H

#ifdef TARRY_HAS_SHMEM
#include <shmem.h>
#include <shmemx.h>

/* The adapter links no OpenSHMEM; the binder fills this in. */
#pragma weak oshmem_ctx_default
#else
/* Without them, only the start and the end are wrapped: the PEs become ranks, and their MPI calls are recorded. */
void shmem_init(void);
int shmem_init_thread(int requested, int *provided);
void start_pes(int npes);
void shmem_finalize(void);
void shmem_global_exit(int status);
#endif
#endif
