#include "analyzer/waits/statistics.h"

struct ana_statistics *ana_statistics_create(void)
{
    return xcalloc(1, sizeof(struct ana_statistics));
}

void ana_statistics_free(struct ana_statistics *statistics)
{
    for (int pattern = 0; pattern < METRIC_COUNT; pattern++)
        array_free(&statistics->samples[pattern]);
    array_free(&statistics->entries);
    map_free(&statistics->indices);
    free(statistics);
}

struct ana_path_statistics *ana_statistics_of(struct ana_statistics *statistics, uint32_t pattern, uint32_t global_path)
{
    const uint64_t *number = map_find(&statistics->indices, pearl_pair(pattern, global_path));
    if (number)
        return &statistics->entries.items[*number];
    *map_at(&statistics->indices, pearl_pair(pattern, global_path)) = statistics->entries.count;
    array_push(&statistics->entries, (struct ana_path_statistics){.pattern = pattern, .path = global_path});
    return array_last(&statistics->entries);
}

void ana_keep_worse(struct ana_instance *kept, struct ana_instance candidate)
{
    if (candidate.value != kept->value   ? candidate.value > kept->value
        : candidate.enter != kept->enter ? candidate.enter < kept->enter
                                         : candidate.location < kept->location)
        *kept = candidate;
}

struct ana_path_statistics *ana_count(struct ana_statistics *statistics, struct ana_values *values, uint32_t pattern,
                                      uint32_t enter_event, struct ana_instance instance)
{
    struct ana_location_values *location = ana_values_at(values, instance.location);
    uint32_t path = pearl_path_at(&location->trace->timeline, enter_event);
    ana_column(location, pattern)[path] += (double)instance.value;
    if (pattern < METRIC_COUNT && !metric_table[pattern].delay)
        *array_add(&statistics->samples[pattern]) = instance.value;
    struct ana_path_statistics *entry =
        ana_statistics_of(statistics, pattern, location->trace->process->global_path[path]);
    entry->total += instance.value;
    entry->count++;
    ana_keep_worse(&entry->worst, instance);
    return entry;
}
