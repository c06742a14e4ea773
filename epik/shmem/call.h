/* call.h - what every OpenSHMEM wrapper does around the real call: the steps of epik/mpi/call.h, but not inlined, as
 * there are a thousand wrappers. No call of OpenSHMEM or MPI inside one of them is the program's. */
#ifndef EPIK_SHMEM_CALL_H
#define EPIK_SHMEM_CALL_H
#include "epik/mpi/polling.h"

/* These return whether the hooks are to run. */
bool pe_call_begin(struct call *call, struct epk_region *region, const void *site);
bool pe_poll_begin(struct poll *poll);

void pe_poll_end(const struct poll *poll);
void pe_call_ready(struct call *call);
void pe_call_end(struct call *call);

/* For a call that calls.def lacks. */
void pe_call_is_unknown(const struct call *call, atomic_flag *is_noted);
#endif
