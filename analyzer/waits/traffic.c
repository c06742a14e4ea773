#include "analyzer/waits/traffic.h"

struct ana_rank_pair *ana_traffic_between(struct ana_traffic *traffic, uint32_t sender, uint32_t receiver)
{
    const uint64_t *number = map_find(&traffic->indices, pearl_pair(sender, receiver));
    if (number)
        return &traffic->pairs.items[*number];
    *map_at(&traffic->indices, pearl_pair(sender, receiver)) = traffic->pairs.count;
    array_push(&traffic->pairs, (struct ana_rank_pair){.sender = sender, .receiver = receiver});
    return array_last(&traffic->pairs);
}

void ana_traffic_free(struct ana_traffic *traffic)
{
    array_free(&traffic->pairs);
    map_free(&traffic->indices);
}
