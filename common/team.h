/* team.h - the ranks of scout, and their bulk communication. All functions are collective, unless
 * stated, and belong to the main thread. Sizes are not limited to an int.
 * Started without a launcher, the team is one rank and MPI is not loaded, which saves its start-up. */
#ifndef COMMON_TEAM_H
#define COMMON_TEAM_H
#include "common/array.h"
#include "common/error.h"

#include <stdint.h>

struct team {
    int rank, size;
    int others_on_host;
    bool leads_host;
    const struct transport *transport; /* NULL without MPI */
};

/* `library` is the MPI library of the job, or NULL if that is not known. Where the ranks cannot be joined, all but the
 * first exit. */
struct team team_start(const char *library);
void team_end(const struct team *team);

/* The vote that ends each step: true if all are ok, else every rank gets the message of the lowest failing one. */
bool team_all_ok(const struct team *team, bool ok, struct error *err);

enum team_operation { TEAM_SUM, TEAM_MIN, TEAM_MAX };
/* In place; all ranks get the result. */
void team_reduce_u64(const struct team *team, enum team_operation operation, uint64_t *values, size_t count);
void team_reduce_double(const struct team *team, enum team_operation operation, double *values, size_t count);

/* Gives every rank the root's bytes. */
void team_broadcast(const struct team *team, int root, byte_array *bytes);

/* The same for rank 0's text. Takes each rank's, which may be NULL on the others; the caller frees the result. */
char *team_share_text(const struct team *team, char *text);

/* Bytes that no rank may change. */
struct team_table {
    const unsigned char *bytes;
    size_t size;
    bool is_mapped;
};

/* Takes rank 0's bytes, and gives them to all. The ranks of a host share one copy if it lets them, so this is the
 * way for whatever grows with the number of ranks. */
struct team_table team_share(const struct team *team, byte_array *bytes);
void team_table_free(struct team_table *table); /* not collective; leaves it empty */

struct team_parcel {
    int rank;
    byte_array bytes;
};
typedef ARRAY(struct team_parcel) team_parcels;

/* Takes the outgoing parcels, at most one for each other rank, and gives the incoming ones in the order of their
 * senders. The cost follows the partners, not the size of the team. Returns whether any rank passed `busy`. */
bool team_exchange(const struct team *team, team_parcels *outgoing, team_parcels *incoming, bool busy);

/* Takes rank 0's array for each rank, NULL elsewhere, and returns one's own. */
byte_array team_scatter(const struct team *team, byte_array *arrays);

/* Takes `own`. Returns on rank 0 the arrays of all ranks, for team_free_arrays, and NULL elsewhere. */
byte_array *team_gather(const struct team *team, byte_array *own);
/* The same, as one array. */
byte_array team_concatenate(const struct team *team, byte_array *own);
void team_free_arrays(const struct team *team, byte_array *arrays); /* not collective; accepts NULL */
#endif
