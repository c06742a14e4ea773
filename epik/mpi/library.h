/* library.h - the MPI library's own declarations, from which the wrappers get their names and types. */
#ifndef EPIK_MPI_LIBRARY_H
#define EPIK_MPI_LIBRARY_H

/* Open MPI still exports the calls that MPI 3 removed, and old binaries use them. */
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#define OMPI_WANT_MPI_INTERFACE_WARNING 0
#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#endif
