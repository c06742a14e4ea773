/* table.h - what an MPI adapter offers the binder for Open MPI's OpenSHMEM library. */
#ifndef EPIK_SHMEM_BINDER_TABLE_H
#define EPIK_SHMEM_BINDER_TABLE_H
#include "epik/mpi/binder/table.h"

struct shmem_table {
    struct mpi_entries entries;
    bool is_complete; /* it was built with shmem.h */
};

#define SHMEM_TABLE_SYMBOL "epk_shmem_table"
#endif
