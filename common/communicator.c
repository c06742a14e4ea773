#include "common/communicator.h"

#include "common/launch.h"
#include "common/transport.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct communicator communicator_start(const char *library)
{
    struct communicator world = {.size = 1};
    if (!launch_is_rank())
        return world;
    struct error err;
    struct launch_place place = launch_place();
    world.transport = transport_load(library, &err);
    if (world.transport) {
        world.transport->start(&world);
        error_set(&err, "the MPI library does not fit the launcher");
    }
    /* Ranks that cannot find each other would all do the whole work, into the same files. */
    if (world.size == 1 && place.rank) {
        communicator_end(&world);
        exit(EXIT_SUCCESS);
    }
    if (world.size == 1 && place.ranks > 1)
        complain("%s, so one rank does all the work", err.message);
    return world;
}

void communicator_end(const struct communicator *world)
{
    if (world->transport)
        world->transport->end();
}

bool communicator_all_ok(const struct communicator *world, bool ok, struct error *err)
{
    if (world->size == 1)
        return ok;
    int64_t failing = ok ? world->size : world->rank;
    world->transport->reduce(REDUCE_MIN, TRANSPORT_SIGNED, &failing, 1);
    if (failing < world->size)
        world->transport->broadcast(TRANSPORT_ALL, (int)failing, err, sizeof *err);
    return failing == world->size;
}

static void flip_signs(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= 1ULL << 63;
}

void communicator_reduce_u64(const struct communicator *world, enum reduction operation, uint64_t *values, size_t count)
{
    /* Some releases of both MPI libraries compare unsigned numbers as signed, so give them signed ones. */
    size_t ordered = operation == REDUCE_SUM ? 0 : count;
    flip_signs(values, ordered);
    if (world->size > 1)
        world->transport->reduce(operation, operation == REDUCE_SUM ? TRANSPORT_UNSIGNED : TRANSPORT_SIGNED, values,
                                 count);
    flip_signs(values, ordered);
}

void communicator_reduce_double(const struct communicator *world, enum reduction operation, double *values,
                                size_t count)
{
    if (world->size > 1)
        world->transport->reduce(operation, TRANSPORT_DOUBLE, values, count);
}

void communicator_broadcast(const struct communicator *world, int root, byte_array *bytes)
{
    if (world->size == 1)
        return;
    uint64_t count = bytes->count;
    world->transport->broadcast(TRANSPORT_ALL, root, &count, sizeof count);
    array_reserve(bytes, count);
    bytes->count = count;
    world->transport->broadcast(TRANSPORT_ALL, root, bytes->items, count);
}

/* On all hosts, or NULL on all. Only the leaders may write to it. */
static unsigned char *map_on_each_host(const struct communicator *world, size_t size)
{
    bool leads = world->leads_host;
    char name[64] = "";
    int file = -1;
    if (leads) {
        snprintf(name, sizeof name, "/tarry.%d.%d.%lld", world->rank, (int)getpid(), (long long)time(NULL));
        file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    }
    /* Without the reservation, a full /dev/shm would show as SIGBUS. */
    bool ok = !leads || (file >= 0 && posix_fallocate(file, 0, (off_t)size) == 0);
    world->transport->broadcast(TRANSPORT_HOST, 0, name, sizeof name);
    if (!leads)
        file = shm_open(name, O_RDONLY, 0);
    void *bytes = ok ? mmap(NULL, size, leads ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
    uint64_t failed = bytes == MAP_FAILED;
    communicator_reduce_u64(world, REDUCE_MAX, &failed, 1);
    if (file >= 0)
        close(file);
    if (file >= 0 && leads)
        shm_unlink(name);
    if (failed && bytes != MAP_FAILED)
        munmap(bytes, size);
    return failed ? NULL : bytes;
}

struct shared_table communicator_share(const struct communicator *world, byte_array *bytes)
{
    uint64_t size = world->rank ? 0 : bytes->count;
    communicator_reduce_u64(world, REDUCE_SUM, &size, 1);
    unsigned char *mapped = world->size > 1 && size ? map_on_each_host(world, size) : NULL;
    if (!mapped) {
        communicator_broadcast(world, 0, bytes);
        struct shared_table own = {bytes->items, size, false};
        *bytes = (byte_array){0};
        return own;
    }
    if (world->rank == 0)
        memcpy(mapped, bytes->items, size);
    array_free(bytes);
    if (world->leads_host)
        world->transport->broadcast(TRANSPORT_LEADERS, 0, mapped, size);
    world->transport->host_barrier();
    return (struct shared_table){mapped, size, true};
}

void shared_table_free(struct shared_table *table)
{
    if (table->is_mapped)
        munmap((void *)table->bytes, table->size);
    else
        free((void *)table->bytes);
    *table = (struct shared_table){0};
}

static void move(byte_array *to, byte_array *from)
{
    array_free(to);
    *to = *from;
    *from = (byte_array){0};
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct rank_buffer *)left)->rank - ((const struct rank_buffer *)right)->rank;
}

bool communicator_exchange(const struct communicator *world, rank_buffers *outgoing, rank_buffers *incoming, bool busy)
{
    incoming->count = 0;
    if (world->size == 1)
        return busy;
    bool any_busy = world->transport->exchange(outgoing, incoming, busy);
    ARRAY_EACH (buffer, outgoing)
        array_free(&buffer->bytes);
    outgoing->count = 0;
    array_sort(incoming, by_rank);
    return any_busy;
}

byte_array communicator_scatter(const struct communicator *world, byte_array *arrays)
{
    byte_array own = {0};
    if (world->size > 1)
        world->transport->scatter(world, arrays, &own);
    if (arrays)
        move(&own, &arrays[0]);
    communicator_free_arrays(world, arrays);
    return own;
}

byte_array *communicator_gather(const struct communicator *world, byte_array *own)
{
    byte_array *arrays = world->rank ? NULL : xcalloc(world->size, sizeof *arrays);
    if (world->size > 1)
        world->transport->gather(world, own, arrays);
    if (arrays)
        move(&arrays[0], own);
    array_free(own);
    return arrays;
}

byte_array communicator_concatenate(const struct communicator *world, byte_array *own)
{
    byte_array *all = communicator_gather(world, own);
    byte_array joined = {0};
    for (int rank = 0; all && rank < world->size; rank++) {
        array_append(&joined, all[rank].items, all[rank].count);
        array_free(&all[rank]);
    }
    free(all);
    return joined;
}

void communicator_free_arrays(const struct communicator *world, byte_array *arrays)
{
    for (int rank = 0; arrays && rank < world->size; rank++)
        array_free(&arrays[rank]);
    free(arrays);
}

char *communicator_share_text(const struct communicator *world, char *text)
{
    byte_array bytes = {0};
    if (world->rank == 0)
        array_append(&bytes, text, strlen(text) + 1);
    free(text);
    communicator_broadcast(world, 0, &bytes);
    return (char *)bytes.items;
}
