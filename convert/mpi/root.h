/* root.h - the MPI definitions of the whole run, put together on rank 0 from each member's own account. */
#ifndef CONVERT_MPI_ROOT_H
#define CONVERT_MPI_ROOT_H
#include "convert/mpi/process.h"

typedef ARRAY(uint32_t) rank_array;

struct mpi_comm {
    uint64_t identity, parent_identity;
    rank_array sides[2]; /* world ranks; the second is empty unless it is an inter-communicator */
    OTF2_GroupRef groups[2];
    const struct convert_note *cart;
};

struct mpi_root {
    ARRAY(struct mpi_comm) comms; /* parents first */
    struct map places;            /* identity to index in `comms` */
    struct map names;             /* identity of a communicator or window to its number in `texts` */
    struct intern texts;
};

static inline const struct mpi_note *mpi_note_of(const struct convert_note *note, enum mpi_note_kind kind)
{
    const struct mpi_note *own = note->bytes;
    return own->kind == kind ? own : NULL;
}

static inline size_t mpi_payload_size(const struct convert_note *note)
{
    return note->size - sizeof(struct mpi_note);
}

struct mpi_comm *mpi_comm_of(const struct mpi_root *root, uint64_t identity); /* or NULL */
const char *mpi_name_of(const struct mpi_root *root, uint64_t identity);      /* "" if it has none */

void mpi_prepare(struct convert_root *root);
void mpi_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity,
                          size_t size);
void mpi_write_topologies(struct convert_root *root);
void mpi_root_free(struct convert_root *root);
#endif
