#include "pearl/load/partition.h"

#include "common/search.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
    USUAL_RECORD_SIZE = 10,
    LARGEST_RECORD_SIZE = 256,
    COST_OF_A_FILE = 100, /* in events */
};

static bool file_size(const struct pearl_defs *defs, uint32_t location, const char *suffix, uint64_t *size)
{
    char *file = xformat("%s/%" PRIu64 ".%s", defs->stem, defs->locations.items[location].id, suffix);
    struct stat status;
    bool exists = stat(file, &status) == 0;
    *size = exists ? (uint64_t)status.st_size : 0;
    free(file);
    return exists;
}

/* Producers declare wrong counts, so one is believed only if the file's size allows it. */
static uint64_t expected_events(const struct pearl_defs *defs, uint32_t location)
{
    uint64_t size;
    file_size(defs, location, "evt", &size);
    uint64_t declared = defs->locations.items[location].declared_events;
    return declared <= size / 2 && declared >= size / LARGEST_RECORD_SIZE ? declared : size / USUAL_RECORD_SIZE;
}

/* Fills each rank with consecutive processes up to `most`, and returns how many ranks that takes. */
static uint32_t pack(const uint64_t *weights, size_t count, uint64_t most, struct pearl_partition *partitions)
{
    uint32_t ranks = 1;
    uint64_t load = 0;
    for (uint32_t process = 0; process < count; process++) {
        if (load && load + weights[process] > most) {
            if (partitions)
                partitions[ranks].first_process = process;
            ranks++;
            load = 0;
        }
        load += weights[process];
        if (partitions)
            partitions[ranks - 1].expected_events = load;
    }
    return ranks;
}

/* Each rank looks at the files of a range of processes. Rank 0 gets the weights of all. */
static byte_array weigh_processes(struct pearl_trace *trace, const bool *selected)
{
    const struct pearl_defs *defs = trace->defs;
    const struct communicator *world = trace->world;
    size_t count = defs->processes.count, rank = (size_t)world->rank, ranks = (size_t)world->size;
    byte_array weights = {0};
    uint64_t with_definitions = 0, size;
    for (size_t number = count * rank / ranks; number < count * (rank + 1) / ranks; number++) {
        const struct pearl_process_def *process = &defs->processes.items[number];
        uint64_t weight = 0;
        for (uint32_t thread = 0; thread < process->location_count; thread++) {
            uint32_t location = process->first_location + thread;
            if (!selected || selected[number])
                weight += expected_events(defs, location) + COST_OF_A_FILE;
            with_definitions = with_definitions || file_size(defs, location, "def", &size);
        }
        array_append(&weights, &weight, sizeof weight);
    }
    communicator_reduce_u64(world, REDUCE_MAX, &with_definitions, 1);
    trace->has_local_definitions = with_definitions;
    return communicator_concatenate(world, &weights);
}

static void divide(const struct pearl_trace *trace, const uint64_t *weights, byte_array *table)
{
    size_t count = trace->defs->processes.count, ranks = (size_t)trace->world->size;
    uint64_t largest = 1;
    uint64_t total = 1;
    for (size_t process = 0; process < count; process++) {
        largest = max_u64(largest, weights[process]);
        total += weights[process];
    }
    uint64_t capacity = FIRST_WHERE(tried, largest, total, pack(weights, count, tried, NULL) <= ranks);
    array_extend(table, (ranks + 1) * sizeof(struct pearl_partition));
    struct pearl_partition *partitions = (struct pearl_partition *)table->items;
    for (size_t rank = pack(weights, count, capacity, partitions); rank <= ranks; rank++)
        partitions[rank].first_process = (uint32_t)count;
}

void pearl_partition_processes(struct pearl_trace *trace, const bool *selected)
{
    const struct communicator *world = trace->world;
    byte_array weights = weigh_processes(trace, selected), table = {0};
    if (world->rank == 0)
        divide(trace, (const uint64_t *)weights.items, &table);
    array_free(&weights);
    trace->partitions = communicator_share(world, &table);
}
