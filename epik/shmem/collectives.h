/* collectives.h - the hooks of calls that are collective over an active set. They also record while the PE is paused,
 * so that the others find their partners. Bytes are counted as for MPI: as if every block went straight to each of its
 * recipients. */
#ifndef EPIK_SHMEM_COLLECTIVES_H
#define EPIK_SHMEM_COLLECTIVES_H
#include "epik/shmem/pes.h"

struct set_collective {
    const struct active_set *set; /* NULL if nothing is recorded */
    OTF2_CollectiveOp code;
    uint32_t root; /* an mpi_collective_root */
    uint64_t sent, received;
};

/* All accept NULL for the set. */
struct set_collective set_collective_begins(struct call *call, const struct active_set *set, OTF2_CollectiveOp code);
/* `root` is a place in the set. Its own target is not written. */
struct set_collective broadcast_begins(struct call *call, const struct active_set *set, int root, uint64_t block);
/* Each member sends one block to each, and receives one from each. */
struct set_collective exchange_begins(struct call *call, const struct active_set *set, OTF2_CollectiveOp code,
                                      uint64_t block_sent, uint64_t block_received);
/* `is_quiet`: it has completed the transfers of the default context. */
void set_collective_ends(struct call *call, struct set_collective op, bool is_quiet);

/* An allocation that fails does so on all PEs, and skips its barrier. */
void allocation_ends(struct call *call, struct set_collective op, bool has_succeeded);
#endif
