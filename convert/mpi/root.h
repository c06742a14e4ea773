/* root.h - the MPI definitions of the whole run, on rank 0. The recorder sends no messages, so each process has
 * recorded only its own rank in each communicator. Here the communicators are put together from these, by their
 * identities. */
#ifndef CONVERT_MPI_ROOT_H
#define CONVERT_MPI_ROOT_H
#include "convert/mpi/process.h"

typedef ARRAY(uint32_t) rank_array;

struct mpi_comm {
    uint64_t identity, parent_identity;
    rank_array sides[2]; /* world ranks; the second is empty unless it is an inter-communicator */
    OTF2_GroupRef groups[2];
    OTF2_Paradigm paradigm;
    const struct gather_item *cart;
};

struct mpi_root {
    ARRAY(struct mpi_comm) comms; /* parents first */
    struct map indices;           /* identity to index in `comms` */
    struct map names;             /* identity of a communicator or window to its number in `texts` */
    struct intern texts;
};

static inline const struct mpi_item *mpi_item_of(const struct gather_item *item, enum mpi_item_kind kind)
{
    const struct mpi_item *own = item->bytes;
    return own->kind == kind ? own : NULL;
}

static inline size_t mpi_payload_size(const struct gather_item *item)
{
    return item->size - sizeof(struct mpi_item);
}

struct mpi_comm *mpi_comm_of(const struct mpi_root *root, uint64_t identity); /* or NULL */
const char *mpi_name_of(const struct mpi_root *root, uint64_t identity);      /* "" if it has none */

void mpi_prepare(struct convert_root *root);
void mpi_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity,
                          size_t size);
void mpi_write_topologies(struct convert_root *root);
void mpi_root_free(struct convert_root *root);
#endif
