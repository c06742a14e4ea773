/* communicator.h - the ranks of scout, and their bulk communication. All functions are collective, unless stated, and
 * belong to the main thread. Sizes are not limited to an int. Started without a launcher, scout is one rank and MPI is
 * not loaded, which saves its start-up. */
#ifndef COMMON_COMMUNICATOR_H
#define COMMON_COMMUNICATOR_H
#include "common/array.h"
#include "common/error.h"

#include <stdint.h>

struct communicator {
    int rank, size;
    int others_on_host;
    bool leads_host;
    const struct transport *transport; /* NULL without MPI */
};

/* `library` is the MPI library of the job, or NULL if that is not known. Where the ranks cannot be joined, all but the
 * first exit. */
struct communicator communicator_start(const char *library);
void communicator_end(const struct communicator *world);

/* The vote that ends each step: true if all are ok, else every rank gets the message of the lowest failing one. */
bool communicator_all_ok(const struct communicator *world, bool ok, struct error *err);

enum reduction { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX };
/* In place; all ranks get the result. */
void communicator_reduce_u64(const struct communicator *world, enum reduction operation, uint64_t *values,
                             size_t count);
void communicator_reduce_double(const struct communicator *world, enum reduction operation, double *values,
                                size_t count);

/* Gives every rank the root's bytes. */
void communicator_broadcast(const struct communicator *world, int root, byte_array *bytes);

/* The same for rank 0's text. Takes each rank's, which may be NULL on the others; the caller frees the result. */
char *communicator_share_text(const struct communicator *world, char *text);

/* Bytes that no rank may change. */
struct shared_table {
    const unsigned char *bytes;
    size_t size;
    bool is_mapped;
};

/* Takes rank 0's bytes, and gives them to all. The ranks of a host share one copy if it lets them, so this is the
 * way for whatever grows with the number of ranks. */
struct shared_table communicator_share(const struct communicator *world, byte_array *bytes);
void shared_table_free(struct shared_table *table); /* not collective; leaves it empty */

struct rank_buffer {
    int rank;
    byte_array bytes;
};
typedef ARRAY(struct rank_buffer) rank_buffers;

/* Takes the outgoing buffers, at most one for each other rank, and gives the incoming ones in the order of their
 * senders. The cost follows the partners, not the number of ranks. Returns whether any rank passed `busy`. */
bool communicator_exchange(const struct communicator *world, rank_buffers *outgoing, rank_buffers *incoming, bool busy);

/* Takes rank 0's array for each rank, NULL elsewhere, and returns one's own. */
byte_array communicator_scatter(const struct communicator *world, byte_array *arrays);

/* Takes `own`. Returns on rank 0 the arrays of all ranks, for communicator_free_arrays, and NULL elsewhere. */
byte_array *communicator_gather(const struct communicator *world, byte_array *own);
/* The same, as one array. */
byte_array communicator_concatenate(const struct communicator *world, byte_array *own);
void communicator_free_arrays(const struct communicator *world, byte_array *arrays); /* not collective; accepts NULL */
#endif
