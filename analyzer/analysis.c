/* The analysis's state, and its statistics per pattern and call path. */
#include "analyzer/analysis.h"

struct analysis *ana_create(struct pearl_trace *trace, const struct ana_patterns *patterns)
{
    struct analysis *analysis = xcalloc(1, sizeof *analysis);
    analysis->trace = trace;
    analysis->patterns = patterns;
    analysis->path_start.location = PEARL_NONE;
    analysis->locations = xcalloc(trace->locations.count, sizeof *analysis->locations);
    for (uint32_t i = 0; i < trace->locations.count; i++) {
        analysis->locations[i].trace = &trace->locations.items[i];
        analysis->locations[i].number = trace->first_location + i;
    }
    analysis->send_times = xcalloc(trace->processes.count, sizeof *analysis->send_times);
    exchange_open(&analysis->exchange, trace->world);
    ana_open_wait_boxes(analysis);
    return analysis;
}

void ana_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    ANA_EACH_LOCATION(location, analysis)
    {
        ARRAY_EACH (column, &location->columns)
            free(*column);
        array_free(&location->columns);
        array_free(&location->waits);
        array_free(&location->points);
    }
    for (size_t i = 0; i < analysis->trace->processes.count; i++)
        free(analysis->send_times[i]);
    ARRAY_EACH (subset, &analysis->subsets)
        array_free(subset);
    for (int pattern = 0; pattern < METRIC_COUNT; pattern++)
        array_free(&analysis->samples[pattern]);
    array_free(&analysis->subsets);
    array_free(&analysis->tallies);
    array_free(&analysis->victims);
    array_free(&analysis->all_tallies);
    array_free(&analysis->links);
    array_free(&analysis->pairs);
    map_free(&analysis->tally_numbers);
    map_free(&analysis->pair_numbers);
    exchange_close(&analysis->exchange);
    free(analysis->send_times);
    free(analysis->locations);
    free(analysis);
}

struct tarry_call ana_public_call(const struct pearl_trace *trace, const struct pearl_endpoint *endpoint)
{
    static const uint8_t kinds[REGION_KIND_COUNT] = {
        [REGION_MPI_SEND] = TARRY_SEND, [REGION_MPI_WAIT_ONE] = TARRY_WAIT,       [REGION_MPI_WAIT_MANY] = TARRY_WAIT,
        [REGION_MPI_TEST] = TARRY_TEST, [REGION_MPI_REQUEST_STATUS] = TARRY_TEST, [REGION_MPI_PROBE] = TARRY_PROBE,
    };
    const struct pearl_region *region = &trace->defs->regions.items[endpoint->region];
    return (struct tarry_call){region->name, endpoint->enter, endpoint->leave, endpoint->polling_since,
                               kinds[region->properties.kind]};
}

struct ana_pair *ana_pair(struct analysis *analysis, uint32_t sender, uint32_t receiver)
{
    const uint64_t *number = map_find(&analysis->pair_numbers, pearl_pair(sender, receiver));
    if (number)
        return &analysis->pairs.items[*number];
    *map_at(&analysis->pair_numbers, pearl_pair(sender, receiver)) = analysis->pairs.count;
    array_push(&analysis->pairs, (struct ana_pair){.sender = sender, .receiver = receiver});
    return array_last(&analysis->pairs);
}

struct ana_tally *ana_tally(struct analysis *analysis, uint32_t pattern, uint32_t global_path)
{
    const uint64_t *number = map_find(&analysis->tally_numbers, pearl_pair(pattern, global_path));
    if (number)
        return &analysis->tallies.items[*number];
    *map_at(&analysis->tally_numbers, pearl_pair(pattern, global_path)) = analysis->tallies.count;
    array_push(&analysis->tallies, (struct ana_tally){.pattern = pattern, .path = global_path});
    return array_last(&analysis->tallies);
}

void ana_keep_worse(struct ana_instance *kept, struct ana_instance candidate)
{
    if (candidate.value != kept->value   ? candidate.value > kept->value
        : candidate.enter != kept->enter ? candidate.enter < kept->enter
                                         : candidate.location < kept->location)
        *kept = candidate;
}

struct ana_tally *ana_count(struct analysis *analysis, uint32_t pattern, uint32_t cut, struct ana_instance instance)
{
    struct ana_location *location = ana_location(analysis, instance.location);
    uint32_t path = pearl_path_at(&location->trace->timeline, cut);
    ana_column(location, pattern)[path] += (double)instance.value;
    if (pattern < METRIC_COUNT)
        *array_add(&analysis->samples[pattern]) = instance.value;
    struct ana_tally *tally = ana_tally(analysis, pattern, location->trace->process->global_path[path]);
    tally->total += instance.value;
    tally->count++;
    ana_keep_worse(&tally->worst, instance);
    return tally;
}

static int compare_tallies(const void *left, const void *right)
{
    const struct ana_tally *a = left;
    const struct ana_tally *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return pearl_pair(a->pattern, a->path) < pearl_pair(b->pattern, b->path) ? -1 : 1;
}

void ana_rank_victims(struct analysis *analysis)
{
    const struct communicator *world = analysis->trace->world;
    byte_array bytes = {0};
    if (world->rank)
        array_append(&bytes, analysis->tallies.items, analysis->tallies.count * sizeof(struct ana_tally));
    byte_array *all = communicator_gather(world, &bytes);
    for (int rank = 1; all && rank < world->size; rank++)
        for (size_t i = 0; i < all[rank].count / sizeof(struct ana_tally); i++) {
            const struct ana_tally *theirs = (const struct ana_tally *)all[rank].items + i;
            struct ana_tally *tally = ana_tally(analysis, theirs->pattern, theirs->path);
            tally->total += theirs->total;
            tally->count += theirs->count;
            ana_keep_worse(&tally->worst, theirs->worst);
            ana_keep_worse(&tally->severe, theirs->severe);
        }
    if (all)
        array_append(&analysis->all_tallies, analysis->tallies.items, analysis->tallies.count);
    communicator_free_arrays(world, all);
    array_sort(&analysis->all_tallies, compare_tallies);
    ARRAY_EACH (tally, &analysis->all_tallies)
        if (tally->total && analysis->patterns->all[tally->pattern].is.unit == TARRY_TICKS &&
            bytes.count < ANA_MOST_VICTIMS * sizeof *tally)
            array_append(&bytes, tally, sizeof *tally);
    communicator_broadcast(world, 0, &bytes);
    array_append(&analysis->victims, bytes.items, bytes.count / sizeof(struct ana_tally));
    array_free(&bytes);
}

void ana_add_profile(struct analysis *analysis)
{
    tick_array ticks = {0};
    ANA_EACH_LOCATION(location, analysis)
    {
        ticks.count = 0;
        array_extend(&ticks, ana_path_count(location));
        pearl_add_profile(&location->trace->timeline, 0, UINT64_MAX, ticks.items);
        double *time = ana_column(location, METRIC_time);
        for (size_t path = 0; path < ticks.count; path++)
            time[path] = (double)ticks.items[path];
    }
    array_free(&ticks);
}
