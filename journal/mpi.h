/* mpi.h - the journal records of the MPI adapter. The values of the records' enums and the layouts of their blobs
 * are part of the released format (format.h).
 *
 * A "scope" is a communicator, window or file, numbered within the process; its "identity" is a number that is the
 * same on all its members. Peers are ranks in the communicator. A "group" is the number of a MPI_DEFINE_GROUP
 * record, or 0 for none. A request's number is used again once it has completed, unless several threads may call
 * MPI. Every completion repeats what the converter needs of its start, which may lie in another thread's journal.
 * "Any source" is a further field, 1, that only what was posted with MPI_ANY_SOURCE has. The last fields of
 * MPI_RECORD_POLLS, MPI_RECORD_RMA_GROUP_SYNC and MPI_RECORD_SERIES are absent in older journals.
 *
 * A "companion" is another programming model on the same ranks. It defines communicators and windows of its own, and
 * uses the records for polls, awaits and the collectives of windows, so that they are thinned, folded and explained
 * as MPI's are. The fields after a semicolon are there only for it. */
#ifndef JOURNAL_MPI_H
#define JOURNAL_MPI_H
#include "journal/decode.h"
#include "journal/shmem.h"

enum mpi_record_type {
    /* In a thread's journal */
    MPI_RECORD_SEND = JOURNAL_FIRST_MPI, /* comm, peer, tag, bytes */
    MPI_RECORD_ISEND,                    /* comm, peer, tag, bytes, request */
    MPI_RECORD_RECV,                     /* comm, peer, tag, bytes; any source */
    MPI_RECORD_IRECV,                    /* comm, peer, tag, bytes, request; any source */
    MPI_RECORD_POSTED,                   /* request: a nonblocking receive has started */
    MPI_RECORD_SENT,                     /* request: a nonblocking send has completed */
    MPI_RECORD_CANCELLED,                /* request */
    MPI_RECORD_PROBED,                   /* comm, peer, tag; any source */
    MPI_RECORD_COLLECTIVE, /* comm, OTF2_CollectiveOp, mpi_collective_root, bytes sent, received, group of sources */
    MPI_RECORD_COLLECTIVE_END,       /* no fields */
    MPI_RECORD_COLLECTIVE_STARTED,   /* comm, OTF2_CollectiveOp, mpi_collective_root, request */
    MPI_RECORD_COLLECTIVE_COMPLETED, /* as MPI_RECORD_COLLECTIVE, then request */
    MPI_RECORD_JOIN,                 /* scope: it joins a collective call that has no event in the trace */
    MPI_RECORD_MET,                  /* comm: its members have made a communicator in this call */
    MPI_RECORD_AWAIT,                /* mpi_await, scope, peer + 1, tag + 1 (0 for any), request */
    MPI_RECORD_POLLS,              /* slot, whether the loop sleeps; blob: mpi_polls. In place of enters and returns. */
    MPI_RECORD_ROUNDS,             /* blob: mpi_rounds. It replaces the returns and enters between polls. */
    MPI_RECORD_RMA_COLLECTIVE,     /* scope; OTF2_CollectiveOp, mpi_collective_root */
    MPI_RECORD_RMA_COLLECTIVE_END, /* window, OTF2_CollectiveOp; mpi_collective_root, sent, received, sync level */
    MPI_RECORD_RMA_TRANSFER,       /* window, target, mpi_transfer, bytes put, got, request + 1 or 0 */
    MPI_RECORD_RMA_COMPLETED,      /* window, request */
    MPI_RECORD_RMA_FLUSH,          /* window, target + 1 or 0 for all, whether also at the target */
    MPI_RECORD_RMA_GROUP_SYNC,     /* window, group, whether it ends the epoch, mpi_epoch */
    MPI_RECORD_RMA_LOCK,           /* window, target + 1 or 0 for all, whether exclusive */
    MPI_RECORD_RMA_UNLOCK,         /* window, target + 1 or 0 for all */
    MPI_RECORD_FILE_OPENED,        /* file, OTF2_IoAccessMode, OTF2_IoCreationFlag, OTF2_IoStatusFlag */
    MPI_RECORD_FILE_CLOSED,        /* file */
    MPI_RECORD_FILE_SEEK,          /* file, offset asked for, OTF2_IoSeekOption, resulting offset */
    MPI_RECORD_FILE_BEGIN,         /* file, OTF2_IoOperationMode, OTF2_IoOperationFlag, bytes, operation */
    MPI_RECORD_FILE_ISSUED,        /* file, operation */
    MPI_RECORD_FILE_COMPLETED,     /* file, bytes, operation, OTF2_IoOperationMode */

    /* In the process's journal */
    MPI_DEFINE_COMM,     /* scope; the first member's world rank, the stride; blob: mpi_membership */
    MPI_DEFINE_NAME,     /* scope; blob: the name that the program gave it */
    MPI_DEFINE_CART,     /* comm; blob: an int32_t size for each dimension, negated if it is periodic */
    MPI_DEFINE_WINDOW,   /* scope, comm, identity */
    MPI_DEFINE_FILE,     /* scope, comm, identity; blob: path */
    MPI_DEFINE_GROUP,    /* number; blob: int32_t world ranks */
    MPI_DEFINE_GAP,      /* no fields: the program used a communicator that cannot be recorded */
    MPI_DEFINE_THREADED, /* no fields: several threads may be inside MPI at once */

    /* At the start of a stretch */
    MPI_RECORD_SERIES, /* key (stretches/series.h), how many the thread has had, the latest tag, a checksum of all tags.
                          Key 0 says that a series comes only before its first use. */
};

/* Not stored: the converter adds it to the type of a record whose partner lies outside the stretch. */
enum { MPI_UNMATCHED = (JOURNAL_FIRST_THREADS - JOURNAL_FIRST_MPI) / 2 };
_Static_assert(MPI_RECORD_SERIES < JOURNAL_FIRST_MPI + MPI_UNMATCHED, "the upper half of the types is free");

/* The numbers and identities of MPI_COMM_WORLD and MPI_COMM_SELF. */
enum { MPI_SCOPE_WORLD, MPI_SCOPE_SELF };
#define MPI_IDENTITY_WORLD UINT64_C(1)
#define MPI_IDENTITY_SELF UINT64_C(2)

/* The root of a collective. Rank r is stored as MPI_ROOT_IS_RANK + r. */
enum mpi_collective_root {
    MPI_ROOT_IS_NONE,
    MPI_ROOT_IS_SELF,
    MPI_ROOT_IS_IN_THIS_GROUP,
    MPI_ROOT_IS_RANK,
};

enum mpi_epoch { MPI_EPOCH_ACCESS = 1, MPI_EPOCH_EXPOSURE };

enum mpi_transfer {
    MPI_TRANSFER_PUT,
    MPI_TRANSFER_GET,
    MPI_TRANSFER_ACCUMULATE,
    MPI_TRANSFER_FETCH_AND_ACCUMULATE,
    MPI_TRANSFER_COMPARE_AND_SWAP,
};

/* What a call is about to block for, so that a hang can be explained. The record is removed when the call returns, if
 * nothing came after it. For MPI_AWAIT_GROUP the peer field holds a group. */
enum mpi_await {
    MPI_AWAIT_MESSAGE,
    MPI_AWAIT_RECEIVER,
    MPI_AWAIT_COLLECTIVE,
    MPI_AWAIT_GROUP,
    MPI_AWAIT_CHANGE, /* of its own memory in a window, by any rank */
    MPI_AWAIT_LOCK,   /* of a window, which any rank may hold */
};

/* One process's membership of a communicator. The members arrive at the same identity without talking to each other. */
struct mpi_membership {
    uint64_t identity, parent_identity; /* the parent's is 0 if there is none */
    int32_t rank, size;
    int32_t remote_size; /* 0 unless it is an inter-communicator */
    int32_t side;        /* of an inter-communicator: 0 for the group whose leader has the lower world rank */
};

/* The failed polls of one call site in a run of polls, run-length encoded and updated in place. The records of a run
 * follow each other without a gap in time. */
struct mpi_polls {
    uint64_t visits;       /* 0 if it holds only the sleep before the poll that succeeded */
    uint64_t ticks_inside; /* the calls */
    uint64_t ticks_idle;   /* the calls and the time between them; 0 if the program worked in between */
    uint64_t first_ticks;  /* when the run of polls began */
    uint64_t last_ticks;   /* when the latest ended */
};

enum { MPI_ROUND_DEPTH = 4 };

/* A round is the way of a polling loop out of its `depth` innermost functions and back into the same ones. This counts
 * the rounds of a run of polls, and is updated in place. */
struct mpi_rounds {
    uint32_t depth;
    uint16_t slots[MPI_ROUND_DEPTH]; /* outermost first */
    uint64_t visits;
    uint64_t ticks[2 * MPI_ROUND_DEPTH - 1]; /* after each return and enter but the last; 0 in an idle run */
};

/* The bytes that a record adds to its call path. This is derived from the record, and not stored. */
struct mpi_traffic {
    enum {
        MPI_TRAFFIC_NONE,
        MPI_TRAFFIC_SEND,
        MPI_TRAFFIC_RECV,
        MPI_TRAFFIC_COLLECTIVE,
        MPI_TRAFFIC_RMA,
        MPI_TRAFFIC_FILE
    } kind;
    uint64_t out, in;
};

static inline struct mpi_traffic mpi_traffic(const struct journal_record *record)
{
    const uint64_t *field = record->fields;
    switch (record->type) {
    case MPI_RECORD_SEND:
    case MPI_RECORD_ISEND:
        return (struct mpi_traffic){MPI_TRAFFIC_SEND, field[3], 0};
    case MPI_RECORD_RECV:
    case MPI_RECORD_IRECV:
        return (struct mpi_traffic){MPI_TRAFFIC_RECV, 0, field[3]};
    case MPI_RECORD_COLLECTIVE:
    case MPI_RECORD_COLLECTIVE_COMPLETED:
        return (struct mpi_traffic){MPI_TRAFFIC_COLLECTIVE, field[3], field[4]};
    case MPI_RECORD_RMA_TRANSFER:
    case SHMEM_RECORD_TRANSFER:
        return (struct mpi_traffic){MPI_TRAFFIC_RMA, field[3], field[4]};
    case MPI_RECORD_RMA_COLLECTIVE_END:
        return (struct mpi_traffic){record->count > 4 ? MPI_TRAFFIC_COLLECTIVE : MPI_TRAFFIC_NONE, field[3], field[4]};
    case MPI_RECORD_FILE_COMPLETED: /* mode 0 reads */
        return (struct mpi_traffic){MPI_TRAFFIC_FILE, field[3] ? field[1] : 0, field[3] ? 0 : field[1]};
    default:
        return (struct mpi_traffic){MPI_TRAFFIC_NONE, 0, 0};
    }
}
#endif
