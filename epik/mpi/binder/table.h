/* table.h - what an MPI adapter offers the binder, and learns from it. It does not depend on an MPI's ABI. */
#ifndef EPIK_MPI_BINDER_TABLE_H
#define EPIK_MPI_BINDER_TABLE_H
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mpi_entry {
    const char *name;
    void *wrapper;
    void *original; /* the library's function, once its name leads to the wrapper */
    uint32_t hash;  /* of the name, once a library has been searched for it */
};

struct mpi_entries {
    struct mpi_entry *items;
    size_t count;
};

enum { MPI_MOST_MODULES = 8 };

struct mpi_table {
    const struct mpi_entries *c, *fortran;
    /* From the binder */
    char library[PATH_MAX]; /* empty while the adapter is free */
    bool has_layers;        /* some other module defines MPI_ functions */
    struct {
        uintptr_t start, end;
    } modules[MPI_MOST_MODULES]; /* the library and its Fortran bindings */
    size_t module_count;
};

#define MPI_TABLE_SYMBOL "epk_mpi_table"
#define MPI_HOW_TO_ADD "To measure it, build Tarry with this MPI too: make MORE_MPICC=/path/to/its/mpicc"
#endif
