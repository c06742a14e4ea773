#include "analyzer/waits/waits.h"

#include "common/progress.h"
#include "pearl/match/tiling.h"

void ana_waits_free(struct ana_waits *waits)
{
    ARRAY_EACH (location, &waits->locations) {
        array_free(&location->waits);
        array_free(&location->awaited);
        free(location->first_awaited);
    }
    array_free(&waits->locations);
    free(waits);
}

void ana_visit_waits(const struct ana_waits *waits, struct exchange *exchange, enum ana_direction direction,
                     ana_wait_visitor visit, void *context)
{
    struct pearl_list_sizes lists = {0};
    ARRAY_EACH (location, &waits->locations)
        pearl_add_list(&lists, location->waits.count);
    size_t tiles = pearl_plan_tiles(exchange, lists);
    for (size_t done = 0; done < tiles; done++) {
        progress_reach((double)done / (double)tiles);
        size_t tile = direction == ANA_FORWARDS ? done : tiles - 1 - done;
        ARRAY_EACH (location, &waits->locations) {
            size_t first = pearl_tile_start(location->waits.count, tile, tiles);
            size_t end = pearl_tile_start(location->waits.count, tile + 1, tiles);
            for (size_t i = 0; i < end - first; i++) {
                size_t wait = direction == ANA_FORWARDS ? first + i : end - 1 - i;
                ana_prefetch_wait(location, direction == ANA_FORWARDS ? wait + PEARL_PREFETCH_DISTANCE
                                                                      : wait - PEARL_PREFETCH_DISTANCE);
                visit(context, location, (uint32_t)wait);
                exchange_progress(exchange);
            }
        }
    }
}
