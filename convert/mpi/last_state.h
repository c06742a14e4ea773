/* last_state.h - the last known state of each process of a run that failed or is still running: its call path, and
 * for whom it waited. This becomes the key "standing" of run.json.
 *
 * While a process is converted, a tracker follows what its current call is blocking for, how many messages went over
 * each channel (communicator, peer and tag), and how many collectives it has begun on each scope. Rank 0 compares
 * these between the ranks (wait_graph.h) to tell what was really missing. */
#ifndef CONVERT_MPI_LAST_STATE_H
#define CONVERT_MPI_LAST_STATE_H
#include "convert/mpi/process.h"

#define ANY_PEER_OR_TAG (-1)

/* One thing that a call is blocking for. */
struct awaited_operation {
    enum mpi_await what; /* for MPI_AWAIT_GROUP there is one for each member */
    int32_t peer, tag;   /* the peer of MPI_AWAIT_GROUP is a world rank */
    uint64_t identity;   /* of the scope */
    uint64_t position;   /* of a collective, among those on its scope */
};

enum rank_activity {
    RANK_UNKNOWN = 0, /* it has no journal */
    RANK_STOPPED,     /* it went on unrecorded */
    RANK_EXITED,
    RANK_COMPUTING,
    RANK_IN_MPI,
};

/* MPI_ITEM_STATE: this, its awaited_operations, and then the file and the names of the call path, each ended by a zero
 * byte. */
struct rank_state {
    uint64_t nanoseconds;
    uint32_t line, depth, await_count;
    enum rank_activity activity;
    bool has_finalized, has_crashed;
    bool may_act; /* it can still do something: in another thread, or between its polls */
};

/* MPI_ITEM_CHANNELS: an array of these. Each message counts under its tag and under ANY_PEER_OR_TAG. */
struct channel_counts {
    uint64_t identity;
    int32_t peer, tag;
    uint64_t sent, received;
};

enum { HISTORY_LENGTH = 4 };

/* MPI_ITEM_HISTORY, one for each scope */
struct collective_history {
    uint64_t comm_identity, count;
    enum mpi_scope_kind kind;
    uint32_t thread;
    bool has_several_threads; /* then the order of its calls is not known */
    struct past_collective {
        char name[36];        /* empty if it is not known */
        uint32_t root;        /* an mpi_collective_root */
    } latest[HISTORY_LENGTH]; /* by position modulo their number */
};

struct state_tracker *last_state_create(void);
void last_state_count_earlier(const struct convert_process *process); /* what came before its last stretch */
void last_state_follow_record(struct convert_location *location, const struct journal_record *record);
void last_state_follow_polls(struct convert_location *location, const struct mpi_polls *polls,
                             bool sleeps);                                      /* inside their region */
void last_state_before_event(struct convert_location *location, uint64_t time); /* before an enter or leave */
bool last_state_is_polling(const struct convert_location *location);
void last_state_capture(struct convert_location *location); /* at the end of its journal */
void last_state_finish(struct convert_process *process);    /* adds the items to the gather, and frees the tracker */

/* On rank 0: the key "standing" of run.json. */
json_t *last_state_explain(const struct convert_root *root);
#endif
