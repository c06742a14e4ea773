#include "analyzer/stretches.h"

#include "analyzer/coverage.h"

#include <jansson.h>

/* A pair that is empty or out of order is left out. */
static byte_array read_pairs(const char *anchor)
{
    char *path = ana_find_run(anchor);
    json_t *run = path ? json_load_file(path, 0, NULL) : NULL, *pair;
    byte_array bytes = {0};
    json_int_t latest = 0;
    size_t index;
    json_array_foreach (json_object_get(run, "stretches"), index, pair) {
        json_int_t from, to;
        if (json_unpack(pair, "[II]", &from, &to) != 0 || from < latest || to <= from)
            continue;
        struct stretch stretch = {(uint64_t)from, (uint64_t)to};
        array_append(&bytes, &stretch, sizeof stretch);
        latest = to;
    }
    json_decref(run);
    free(path);
    return bytes;
}

struct stretches stretches_read(const struct communicator *world, const char *anchor)
{
    byte_array bytes = world->rank ? (byte_array){0} : read_pairs(anchor);
    communicator_broadcast(world, 0, &bytes);
    return (struct stretches){bytes.count / sizeof(struct stretch), (struct stretch *)bytes.items};
}
