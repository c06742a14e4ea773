#include "common/team.h"

#include "common/launch.h"
#include "common/transport.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct team team_start(const char *library)
{
    struct team team = {.size = 1};
    if (!launch_is_rank())
        return team;
    struct error err;
    struct launch_place place = launch_place();
    team.transport = transport_load(library, &err);
    if (team.transport) {
        team.transport->start(&team);
        error_set(&err, "the MPI library does not fit the launcher");
    }
    /* Ranks that cannot find each other would all do the whole work, into the same files. */
    if (team.size == 1 && place.rank) {
        team_end(&team);
        exit(EXIT_SUCCESS);
    }
    if (team.size == 1 && place.ranks > 1)
        complain("%s, so one rank does all the work", err.message);
    return team;
}

void team_end(const struct team *team)
{
    if (team->transport)
        team->transport->end();
}

bool team_all_ok(const struct team *team, bool ok, struct error *err)
{
    if (team->size == 1)
        return ok;
    int64_t failing = ok ? team->size : team->rank;
    team->transport->reduce(TEAM_MIN, TRANSPORT_SIGNED, &failing, 1);
    if (failing < team->size)
        team->transport->broadcast(TRANSPORT_ALL, (int)failing, err, sizeof *err);
    return failing == team->size;
}

static void flip_signs(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= 1ULL << 63;
}

void team_reduce_u64(const struct team *team, enum team_operation operation, uint64_t *values, size_t count)
{
    /* Some releases of both MPI libraries compare unsigned numbers as signed, so give them signed ones. */
    size_t ordered = operation == TEAM_SUM ? 0 : count;
    flip_signs(values, ordered);
    if (team->size > 1)
        team->transport->reduce(operation, operation == TEAM_SUM ? TRANSPORT_UNSIGNED : TRANSPORT_SIGNED, values,
                                count);
    flip_signs(values, ordered);
}

void team_reduce_double(const struct team *team, enum team_operation operation, double *values, size_t count)
{
    if (team->size > 1)
        team->transport->reduce(operation, TRANSPORT_DOUBLE, values, count);
}

void team_broadcast(const struct team *team, int root, byte_array *bytes)
{
    if (team->size == 1)
        return;
    uint64_t count = bytes->count;
    team->transport->broadcast(TRANSPORT_ALL, root, &count, sizeof count);
    array_reserve(bytes, count);
    bytes->count = count;
    team->transport->broadcast(TRANSPORT_ALL, root, bytes->items, count);
}

/* On all hosts, or NULL on all. Only the leaders may write to it. */
static unsigned char *map_on_each_host(const struct team *team, size_t size)
{
    bool leads = team->leads_host;
    char name[64] = "";
    int file = -1;
    if (leads) {
        snprintf(name, sizeof name, "/tarry.%d.%d.%lld", team->rank, (int)getpid(), (long long)time(NULL));
        file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    }
    /* Without the reservation, a full /dev/shm would show as SIGBUS. */
    bool ok = !leads || (file >= 0 && posix_fallocate(file, 0, (off_t)size) == 0);
    team->transport->broadcast(TRANSPORT_HOST, 0, name, sizeof name);
    if (!leads)
        file = shm_open(name, O_RDONLY, 0);
    void *bytes = ok ? mmap(NULL, size, leads ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
    uint64_t failed = bytes == MAP_FAILED;
    team_reduce_u64(team, TEAM_MAX, &failed, 1);
    if (file >= 0)
        close(file);
    if (file >= 0 && leads)
        shm_unlink(name);
    if (failed && bytes != MAP_FAILED)
        munmap(bytes, size);
    return failed ? NULL : bytes;
}

struct team_table team_share(const struct team *team, byte_array *bytes)
{
    uint64_t size = team->rank ? 0 : bytes->count;
    team_reduce_u64(team, TEAM_SUM, &size, 1);
    unsigned char *mapped = team->size > 1 && size ? map_on_each_host(team, size) : NULL;
    if (!mapped) {
        team_broadcast(team, 0, bytes);
        struct team_table own = {bytes->items, size, false};
        *bytes = (byte_array){0};
        return own;
    }
    if (team->rank == 0)
        memcpy(mapped, bytes->items, size);
    array_free(bytes);
    if (team->leads_host)
        team->transport->broadcast(TRANSPORT_LEADERS, 0, mapped, size);
    team->transport->host_barrier();
    return (struct team_table){mapped, size, true};
}

void team_table_free(struct team_table *table)
{
    if (table->is_mapped)
        munmap((void *)table->bytes, table->size);
    else
        free((void *)table->bytes);
    *table = (struct team_table){0};
}

static void move(byte_array *to, byte_array *from)
{
    array_free(to);
    *to = *from;
    *from = (byte_array){0};
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct team_parcel *)left)->rank - ((const struct team_parcel *)right)->rank;
}

bool team_exchange(const struct team *team, team_parcels *outgoing, team_parcels *incoming, bool busy)
{
    incoming->count = 0;
    if (team->size == 1)
        return busy;
    bool any_busy = team->transport->exchange(outgoing, incoming, busy);
    ARRAY_EACH (parcel, outgoing)
        array_free(&parcel->bytes);
    outgoing->count = 0;
    array_sort(incoming, by_rank);
    return any_busy;
}

byte_array team_scatter(const struct team *team, byte_array *arrays)
{
    byte_array own = {0};
    if (team->size > 1)
        team->transport->scatter(team, arrays, &own);
    if (arrays)
        move(&own, &arrays[0]);
    team_free_arrays(team, arrays);
    return own;
}

byte_array *team_gather(const struct team *team, byte_array *own)
{
    byte_array *arrays = team->rank ? NULL : xcalloc(team->size, sizeof *arrays);
    if (team->size > 1)
        team->transport->gather(team, own, arrays);
    if (arrays)
        move(&arrays[0], own);
    array_free(own);
    return arrays;
}

byte_array team_concatenate(const struct team *team, byte_array *own)
{
    byte_array *all = team_gather(team, own);
    byte_array joined = {0};
    for (int rank = 0; all && rank < team->size; rank++) {
        array_append(&joined, all[rank].items, all[rank].count);
        array_free(&all[rank]);
    }
    free(all);
    return joined;
}

void team_free_arrays(const struct team *team, byte_array *arrays)
{
    for (int rank = 0; arrays && rank < team->size; rank++)
        array_free(&arrays[rank]);
    free(arrays);
}

char *team_share_text(const struct team *team, char *text)
{
    byte_array bytes = {0};
    if (team->rank == 0)
        array_append(&bytes, text, strlen(text) + 1);
    free(text);
    team_broadcast(team, 0, &bytes);
    return (char *)bytes.items;
}
