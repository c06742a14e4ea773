/* The transport over MPI. Its calls are bound to the library that scout has loaded. */
#include "common/transport.h"

#include <mpi.h>
#include <otf2/otf2.h>

/* OTF2's header has the callbacks, and calls these two. */
static __typeof__(OTF2_Archive_SetCollectiveCallbacks) *set_archive_callbacks;
static __typeof__(OTF2_Reader_SetCollectiveCallbacks) *set_reader_callbacks;
#define OTF2_Archive_SetCollectiveCallbacks set_archive_callbacks
#define OTF2_Reader_SetCollectiveCallbacks set_reader_callbacks
#include <otf2/OTF2_MPI_Collectives.h>

enum { PIECE = 1 << 30 }; /* MPI counts are ints */

typedef ARRAY(MPI_Request) request_array;

static MPI_Comm scopes[TRANSPORT_LEADERS + 1];

static void start(struct communicator *world)
{
    int provided, rank_on_host, size_on_host;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    scopes[TRANSPORT_ALL] = MPI_COMM_WORLD;
    MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &scopes[TRANSPORT_HOST]);
    MPI_Comm_rank(scopes[TRANSPORT_HOST], &rank_on_host);
    MPI_Comm_size(scopes[TRANSPORT_HOST], &size_on_host);
    world->others_on_host = size_on_host - 1;
    world->leads_host = !rank_on_host;
    MPI_Comm_split(MPI_COMM_WORLD, rank_on_host ? MPI_UNDEFINED : 0, 0, &scopes[TRANSPORT_LEADERS]);
}

static void end(void)
{
    MPI_Finalize();
}

static int piece_at(size_t done, size_t count)
{
    return count - done < PIECE ? (int)(count - done) : PIECE;
}

static void reduce(enum reduction operation, enum transport_type type, void *values, size_t count)
{
    MPI_Op operations[] = {[REDUCE_SUM] = MPI_SUM, [REDUCE_MIN] = MPI_MIN, [REDUCE_MAX] = MPI_MAX};
    MPI_Datatype types[] = {
        [TRANSPORT_UNSIGNED] = MPI_UINT64_T, [TRANSPORT_SIGNED] = MPI_INT64_T, [TRANSPORT_DOUBLE] = MPI_DOUBLE};
    for (size_t done = 0; done < count; done += PIECE)
        MPI_Allreduce(MPI_IN_PLACE, (uint64_t *)values + done, piece_at(done, count), types[type],
                      operations[operation], MPI_COMM_WORLD);
}

static void broadcast(enum transport_scope scope, int root, void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += PIECE)
        MPI_Bcast((char *)bytes + done, piece_at(done, size), MPI_BYTE, root, scopes[scope]);
}

static void host_barrier(void)
{
    MPI_Barrier(scopes[TRANSPORT_HOST]);
}

static void start_send(request_array *requests, const byte_array *bytes, int peer)
{
    for (size_t done = 0; done < bytes->count; done += PIECE)
        MPI_Isend(bytes->items + done, piece_at(done, bytes->count), MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  array_add(requests));
}

static void start_receive(request_array *requests, byte_array *bytes, size_t count, int peer)
{
    bytes->count = count;
    if (count)
        array_reserve(bytes, count);
    for (size_t done = 0; done < count; done += PIECE)
        MPI_Irecv(bytes->items + done, piece_at(done, count), MPI_BYTE, peer, 0, MPI_COMM_WORLD, array_add(requests));
}

static void finish(request_array *requests)
{
    ARRAY_EACH (request, requests)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    array_free(requests);
}

/* The pieces of a buffer come in order, and the last one is short. */
static void send_buffer(request_array *requests, const struct rank_buffer *buffer, int tag)
{
    for (size_t done = 0; done <= buffer->bytes.count; done += PIECE)
        MPI_Issend(buffer->bytes.items + done, piece_at(done, buffer->bytes.count), MPI_BYTE, buffer->rank, tag,
                   MPI_COMM_WORLD, array_add(requests));
}

static void receive_any_buffer(rank_buffers *incoming, int tag)
{
    int has_come, count;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return;
    struct rank_buffer buffer = {status.MPI_SOURCE, {0}};
    for (;; MPI_Probe(buffer.rank, tag, MPI_COMM_WORLD, &status)) {
        MPI_Get_count(&status, MPI_BYTE, &count);
        array_reserve(&buffer.bytes, buffer.bytes.count + (size_t)count + (size_t)count / 8); /* it is used again */
        MPI_Recv(buffer.bytes.items + buffer.bytes.count, count, MPI_BYTE, buffer.rank, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        buffer.bytes.count += (size_t)count;
        if (count < PIECE)
            break;
    }
    array_push(incoming, buffer);
}

static void receive_until(MPI_Request *request, rank_buffers *incoming, int tag)
{
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;)
        receive_any_buffer(incoming, tag);
}

/* A sparse exchange by non-blocking consensus: a rank joins the reduction once its synchronous sends were received, so
 * the reduction ends when all have been. */
static bool exchange(const rank_buffers *outgoing, rank_buffers *incoming, bool busy)
{
    static unsigned round;
    int tag = 1 + (int)(round++ % 2); /* a partner may be a round ahead */
    request_array requests = {0};
    ARRAY_EACH (buffer, outgoing)
        send_buffer(&requests, buffer, tag);
    ARRAY_EACH (request, &requests)
        receive_until(request, incoming, tag);
    int any_busy = busy;
    MPI_Iallreduce(MPI_IN_PLACE, &any_busy, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, array_add(&requests));
    receive_until(array_last(&requests), incoming, tag);
    array_free(&requests);
    return any_busy;
}

static void scatter(const struct communicator *world, const byte_array *arrays, byte_array *own)
{
    uint64_t count = 0, *counts = xcalloc(arrays ? world->size : 1, sizeof *counts);
    for (int peer = 0; arrays && peer < world->size; peer++)
        counts[peer] = arrays[peer].count;
    MPI_Scatter(counts, 1, MPI_UINT64_T, &count, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    request_array requests = {0};
    for (int peer = 1; arrays && peer < world->size; peer++)
        start_send(&requests, &arrays[peer], peer);
    if (!arrays)
        start_receive(&requests, own, count, 0);
    finish(&requests);
    free(counts);
}

static void gather(const struct communicator *world, const byte_array *own, byte_array *arrays)
{
    uint64_t count = own->count, *counts = xcalloc(arrays ? world->size : 1, sizeof *counts);
    MPI_Gather(&count, 1, MPI_UINT64_T, counts, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    request_array requests = {0};
    for (int peer = 1; arrays && peer < world->size; peer++)
        start_receive(&requests, &arrays[peer], counts[peer], peer);
    if (!arrays)
        start_send(&requests, own, 0);
    finish(&requests);
    free(counts);
}

static void share_archive(void *archive, void *setter)
{
    set_archive_callbacks = setter;
    OTF2_MPI_Archive_SetCollectiveCallbacks(archive, MPI_COMM_WORLD, MPI_COMM_NULL);
}

__attribute__((visibility("default"))) const struct transport tarry_transport = {
    start, end, reduce, broadcast, host_barrier, exchange, scatter, gather, share_archive};
