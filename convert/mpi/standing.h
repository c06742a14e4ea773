/* standing.h - where each process stood when a run failed or was looked at, and for whom it waited.
 *
 * A process's records say what its last call was blocking for, how many messages went over each of its channels, and
 * how many collectives it had begun on each scope. Rank 0 compares these to tell what was really missing. */
#ifndef CONVERT_MPI_STANDING_H
#define CONVERT_MPI_STANDING_H
#include "convert/mpi/process.h"

#define STAND_ANY (-1)

struct stand_await {
    enum mpi_await what; /* for MPI_AWAIT_GROUP there is one for each member */
    int32_t peer, tag;   /* the peer of MPI_AWAIT_GROUP is a world rank */
    uint64_t identity;   /* of the scope */
    uint64_t position;   /* of a collective, among those on its scope */
};

enum stand_state {
    STAND_UNKNOWN, /* it has no journal */
    STAND_STOPPED, /* it went on unrecorded */
    STAND_EXITED,
    STAND_COMPUTING,
    STAND_IN_MPI,
};

/* MPI_NOTE_STAND: this, the awaits, and then the file and the names of the call path, each ended by a zero byte. */
struct stand {
    uint64_t nanoseconds;
    uint32_t line, depth, await_count;
    enum stand_state state;
    bool has_finalized;
    bool may_act; /* in another thread, or between its polls */
};

/* MPI_NOTE_CHANNELS: an array of these. Each message counts under its tag and under STAND_ANY. */
struct stand_channel {
    uint64_t identity;
    int32_t peer, tag;
    uint64_t sent, received;
};

enum { STAND_HISTORY = 4 };

/* MPI_NOTE_SEQUENCE, one for each scope */
struct stand_sequence {
    uint64_t comm_identity, count;
    enum mpi_scope_kind kind;
    uint32_t thread;
    bool has_several_threads; /* then the order of its calls is not known */
    struct stand_call {
        char name[36];       /* empty if it is not known */
        uint32_t root;       /* an mpi_collective_root */
    } latest[STAND_HISTORY]; /* by position modulo their number */
};

struct standing *standing_create(void);
void standing_follow(struct convert_location *location, const struct journal_record *record);
void standing_polls(struct convert_location *location, const struct mpi_polls *polls); /* inside their region */
void standing_move_on(struct convert_location *location, uint64_t time);               /* before an enter or leave */
void standing_take(struct convert_location *location);
void standing_hand_over(struct convert_process *process); /* and frees it */

/* On rank 0: the `standing` part of run.json. */
json_t *standing_explain(const struct convert_root *root);
#endif
