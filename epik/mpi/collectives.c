#include "epik/mpi/collectives.h"

#include <stdlib.h>

struct neighbours {
    int in_count, out_count;
    int ranks[]; /* the sources, then the destinations; some may be MPI_PROC_NULL */
};

static bool varies(const struct blocks *blocks)
{
    return blocks->counts || blocks->large_counts;
}

static MPI_Count count_at(const struct blocks *blocks, int i)
{
    return blocks->counts ? blocks->counts[i] : blocks->large_counts ? blocks->large_counts[i] : blocks->count;
}

static uint64_t block_at(const struct blocks *blocks, int i)
{
    return bytes_of(count_at(blocks, i), blocks->types ? blocks->types[i] : blocks->type);
}

static uint64_t total(const struct blocks *blocks, int count)
{
    if (!varies(blocks))
        return (uint64_t)count * block_at(blocks, 0);
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += blocks->types ? block_at(blocks, i) : (uint64_t)count_at(blocks, i);
    return blocks->types ? sum : bytes_of((MPI_Count)sum, blocks->type);
}

static struct comm *plan(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle)
{
    struct comm *comm = comm_find(handle);
    *op = (struct request_operation){0};
    if (comm)
        *op = (struct request_operation){.kind = REQUEST_COLLECTIVE, .scope = comm->scope.number, .code = code};
    return comm;
}

enum { SHORT_BLOCK_BYTES = 256 }; /* with more data, some ranks steadily leave later than others */

/* Such calls come in the same order on all ranks, unless threads make them on different communicators. */
static bool has_whole_job(const struct comm *comm)
{
    return comm == &comm_world || (comm && comm->member.size == comm_world.member.size && !comms_are_concurrent);
}

void plan_barrier(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle)
{
    const struct comm *comm = plan(op, code, handle);
    op->is_sync_point = has_whole_job(comm);
}

/* The root has a block for each peer; the others have one. */
static void plan_rooted(struct request_operation *op, const struct comm *comm, int root, bool in_place,
                        const struct blocks *all, uint64_t *all_bytes, const struct blocks *one, uint64_t *one_bytes)
{
    if (comm->member.remote_size && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
        op->root = root == MPI_ROOT ? MPI_ROOT_IS_SELF : MPI_ROOT_IS_IN_THIS_GROUP;
        *all_bytes = root == MPI_ROOT ? total(all, comm_peers(comm)) : 0;
        return;
    }
    if (root < 0 || root >= comm_peers(comm)) {
        op->kind = REQUEST_UNRECORDED;
        return;
    }
    bool is_root = !comm->member.remote_size && root == comm->member.rank;
    op->root = MPI_ROOT_IS_RANK + (uint32_t)root;
    if (is_root)
        *all_bytes = total(all, comm->member.size) - (in_place ? block_at(all, root) : 0);
    if (!is_root || !in_place)
        *one_bytes = block_at(one, 0);
}

void plan_one_to_all(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, int root, bool in_place,
                     const struct blocks *out, const struct blocks *in)
{
    struct comm *comm = plan(op, code, handle);
    if (comm)
        plan_rooted(op, comm, root, in_place, out, &op->sent, in, &op->received);
}

void plan_all_to_one(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, int root, bool in_place,
                     const struct blocks *out, const struct blocks *in)
{
    struct comm *comm = plan(op, code, handle);
    if (comm)
        plan_rooted(op, comm, root, in_place, in, &op->received, out, &op->sent);
}

void plan_all_gather(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                     const struct blocks *out, const struct blocks *in)
{
    struct comm *comm = plan(op, code, handle);
    if (!comm)
        return;
    int peers = comm_peers(comm);
    uint64_t own = in_place && !comm->member.remote_size ? block_at(in, comm->member.rank) : 0;
    op->sent = in_place ? (uint64_t)(peers - 1) * own : total(out, peers);
    op->received = total(in, peers) - own;
    uint64_t block = varies(in) ? 0 : block_at(in, 0);
    op->is_sync_point = block && block <= SHORT_BLOCK_BYTES && has_whole_job(comm);
}

static bool is_predefined(MPI_Op reduction)
{
    const MPI_Op predefined[] = {MPI_SUM,  MPI_MAX, MPI_MIN,  MPI_PROD, MPI_LAND,   MPI_LOR,
                                 MPI_LXOR, MPI_BOR, MPI_BAND, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    for (size_t i = 0; i < sizeof predefined / sizeof *predefined; i++)
        if (reduction == predefined[i])
            return true;
    return false;
}

void plan_all_reduce(struct request_operation *op, MPI_Comm handle, bool in_place, const struct blocks *data,
                     MPI_Op reduction)
{
    plan_all_gather(op, OTF2_COLLECTIVE_OP_ALLREDUCE, handle, in_place, data, data);
    op->is_sync_point &= is_predefined(reduction); /* the program's own may take any time, on any rank */
}

/* The group of those who send data here. Block i comes from ranks[i], or from rank i. 0 if it is everybody. */
static uint32_t sources_of(MPI_Comm handle, const struct comm *comm, const struct blocks *in, const int *ranks,
                           int count)
{
    int *sources = malloc(((size_t)count + 1) * sizeof *sources), found = 0;
    if (!sources)
        return 0;
    for (int i = 0; i < count; i++)
        if (count_at(in, i) > 0 && (!ranks || ranks[i] != MPI_PROC_NULL)) {
            int rank = ranks ? ranks[i] : i, known = ranks ? 0 : found;
            while (known < found && sources[known] != rank) /* a neighbour may be named twice */
                known++;
            if (known == found)
                sources[found++] = rank;
        }
    uint32_t group = found < comm_peers(comm) ? group_of_ranks(handle, comm, sources, found) : 0;
    free(sources);
    return group;
}

void plan_all_to_all(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                     const struct blocks *out, const struct blocks *in)
{
    struct comm *comm = plan(op, code, handle);
    if (!comm)
        return;
    int peers = comm_peers(comm);
    op->received = total(in, peers) - (in_place && !comm->member.remote_size ? block_at(in, comm->member.rank) : 0);
    op->sent = in_place ? op->received : total(out, peers);
    if (varies(in))
        op->sources = sources_of(handle, comm, in, NULL, peers);
}

void plan_reduce_scatter(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
                         const struct blocks *parts)
{
    struct comm *comm = plan(op, code, handle);
    if (!comm)
        return;
    uint64_t own = block_at(parts, comm->member.rank);
    op->sent = total(parts, comm->member.size) - (in_place ? own : 0);
    op->received = (uint64_t)(comm_peers(comm) - in_place) * own;
}

void plan_scan(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, bool in_place,
               const struct blocks *block)
{
    struct comm *comm = plan(op, code, handle);
    if (!comm)
        return;
    int to_self = code == OTF2_COLLECTIVE_OP_SCAN && !in_place;
    op->sent = total(block, comm->member.size - comm->member.rank - 1 + to_self);
    op->received = total(block, comm->member.rank + to_self);
}

static struct neighbours *ask_neighbours(MPI_Comm handle, int rank)
{
    int topology = MPI_UNDEFINED, in = 0, out = 0, is_weighted;
    PMPI_Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(handle, &in);
        out = in *= 2;
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(handle, rank, &in);
        out = in;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(handle, &in, &out, &is_weighted);
    } else {
        return NULL;
    }
    struct neighbours *neighbours = calloc(1, sizeof *neighbours + (2 * ((size_t)in + out) + 1) * sizeof(int));
    if (!neighbours)
        return NULL;
    *neighbours = (struct neighbours){in, out};
    int *sources = neighbours->ranks, *destinations = sources + in, *weights = destinations + out;
    if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors(handle, in, sources, weights, out, destinations, weights + in);
        return neighbours;
    }
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors(handle, rank, in, sources);
    for (int i = 0; topology == MPI_CART && i < in; i += 2)
        PMPI_Cart_shift(handle, i / 2, 1, &sources[i], &sources[i + 1]);
    memcpy(destinations, sources, (size_t)in * sizeof *sources);
    return neighbours;
}

static uint64_t total_over(const struct blocks *blocks, const int *ranks, int count)
{
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        if (ranks[i] != MPI_PROC_NULL)
            sum += block_at(blocks, i);
    return sum;
}

void plan_neighbours(struct request_operation *op, OTF2_CollectiveOp code, MPI_Comm handle, const struct blocks *out,
                     const struct blocks *in)
{
    struct comm *comm = plan(op, code, handle);
    if (comm && !comm->neighbours)
        comm->neighbours = ask_neighbours(handle, comm->member.rank);
    if (!comm || !comm->neighbours)
        return;
    const struct neighbours *neighbours = comm->neighbours;
    op->received = total_over(in, neighbours->ranks, neighbours->in_count);
    op->sent = total_over(out, neighbours->ranks + neighbours->in_count, neighbours->out_count);
    op->sources = sources_of(handle, comm, in, neighbours->ranks, neighbours->in_count);
}
