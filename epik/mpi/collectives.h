/* collectives.h - the hooks of collective calls, in their blocking, non-blocking and persistent forms.
 * Bytes are counted as if every block went straight to each of its recipients, the sender included. */
#ifndef EPIK_MPI_COLLECTIVES_H
#define EPIK_MPI_COLLECTIVES_H
#include "epik/mpi/requests.h"

/* A buffer's blocks, one for each peer. A side that does not matter on this rank is never looked at. */
struct blocks {
    MPI_Count count; /* of every block, unless there is an array */
    const int *counts;
    const MPI_Count *large_counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

#define COUNTS(array)                        \
    .counts = _Generic(*(array), int         \
                       : (array), default    \
                       : NULL),              \
    .large_counts = _Generic(*(array), int   \
                             : NULL, default \
                             : (array))
#define EQUAL(each, datatype) (&(struct blocks){.count = (each), .type = (datatype)})
#define VARYING(array, datatype) (&(struct blocks){COUNTS(array), .type = (datatype)})
#define TYPED(array, datatypes) (&(struct blocks){COUNTS(array), .types = (datatypes)})

/* Each describes the operation in *op, which stays REQUEST_UNRECORDED for a communicator that is not recorded. */
void plan_barrier(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle);
void plan_one_to_all(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, int root, bool in_place,
                     const struct blocks *out, const struct blocks *in);
void plan_all_to_one(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, int root, bool in_place,
                     const struct blocks *out, const struct blocks *in);
/* Everyone sends the same block to all. */
void plan_all_reduce(struct request_operation *op, MPI_Comm handle, bool in_place, const struct blocks *data,
                     MPI_Op reduction);
void plan_all_gather(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                     const struct blocks *out, const struct blocks *in);
void plan_all_to_all(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                     const struct blocks *out, const struct blocks *in);
void plan_reduce_scatter(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                         const struct blocks *parts);
void plan_scan(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
               const struct blocks *block);
void plan_neighbours(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, const struct blocks *out,
                     const struct blocks *in);

static inline void collective_begins(struct call *call, const struct request_operation *op)
{
    if (op->kind == REQUEST_COLLECTIVE)
        EPK_RECORD(call->thread, MPI_RECORD_COLLECTIVE, op->scope, op->code, op->root, op->sent, op->received,
                   op->sources);
}

/* Also for a call that failed after a record had followed its beginning; the converter ignores a lone end. */
static inline void collective_ends(struct call *call, const struct request_operation *op)
{
    if (op->kind != REQUEST_COLLECTIVE)
        return;
    epk_record(call_at_end(call), MPI_RECORD_COLLECTIVE_END, 0, NULL);
    if (op->is_sync_point)
        epk_note_sync_point(call->end);
}
#endif
