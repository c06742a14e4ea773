/* redirect.h - makes the names of a loaded library lead to wrappers, by patching ELF's dynamic symbol table and the
 * GOT.
 *
 * The library's own symbol table is changed, and then the references that the loader has bound already. So a wrapper
 * is reached exactly where the library's function would have been: below any layer that defines the same name, and
 * also through dlsym. No name is added to the process. The caller holds the loader's lock, or runs before any
 * thread. */
#ifndef EPIK_MPI_BINDER_REDIRECT_H
#define EPIK_MPI_BINDER_REDIRECT_H
#include "common/linkage.h"
#include "epik/mpi/binder/table.h"

/* Binds the adapter's weak references to the library's definitions. Both are false, with errno, where the system does
 * not let the tables be written. */
bool redirect_bind_adapter(const struct linkage *adapter, const struct linkage *library);
/* Fills in the originals of the entries that the library has. The adapter's own references stay. */
bool redirect_entries(const struct linkage *library, const struct mpi_entries *entries, const struct linkage *adapter);
#endif
