/* team.h - the ranks of scout, and their bulk communication. All functions are collective, unless
 * stated, and belong to the main thread. Sizes are not limited to an int.
 * Started without a launcher, the team is one rank and MPI is not initialised, which saves its start-up. */
#ifndef COMMON_TEAM_H
#define COMMON_TEAM_H
#include "common/array.h"
#include "common/error.h"

#include <stdint.h>

struct team {
    int rank, size;
    bool uses_mpi; /* then on MPI_COMM_WORLD */
};

struct team team_start(int *argc, char ***argv);
void team_end(const struct team *team);

/* The vote that ends each step: true if all are ok, else every rank gets the message of the lowest failing one. */
bool team_all_ok(const struct team *team, bool ok, struct error *err);

enum team_operation { TEAM_SUM, TEAM_MIN, TEAM_MAX };
/* In place; all ranks get the result. */
void team_reduce_u64(const struct team *team, enum team_operation operation, uint64_t *values, size_t count);
void team_reduce_double(const struct team *team, enum team_operation operation, double *values, size_t count);

/* Gives every rank the root's bytes. */
void team_broadcast(const struct team *team, int root, byte_array *bytes);

/* Sends outgoing[r] to rank r and fills incoming[r] with what r sent; both have team->size arrays. The
 * outgoing ones are left empty, and one's own is moved, not copied. */
void team_exchange(const struct team *team, byte_array *outgoing, byte_array *incoming);

/* Takes `own`. Returns on rank 0 the arrays of all ranks, for team_free_arrays, and NULL elsewhere. */
byte_array *team_gather(const struct team *team, byte_array *own);
void team_free_arrays(const struct team *team, byte_array *arrays); /* not collective; accepts NULL */
#endif
