/* A summary has a device's kernels and copies by name, and the trace by the call paths that launch them. */
#include "analyzer/scale/totals.h"
#include "pearl/devices.h"
#include "pearl/scale.h"

/* What the trace has on one call path of one stream, or of one region on a whole device. */
struct traced_share {
    struct ana_total cell;
    double ticks, visits;
};

struct share_table {
    struct map numbers; /* plus 1 */
    ARRAY(struct traced_share) shares;
};

static struct traced_share *share_at(struct share_table *table, uint32_t location, uint32_t what)
{
    uint64_t *number = map_at(&table->numbers, pearl_pair(location, what));
    *number = *number ? *number : table->shares.count + 1;
    array_extend(&table->shares, *number);
    return &table->shares.items[*number - 1];
}

static struct traced_share *whole_of(const struct pearl_trace *trace, struct share_table *wholes, uint32_t location,
                                     uint32_t path)
{
    return share_at(wholes, trace->defs->locations.items[location].device, trace->tree.paths.items[path].region);
}

static void add_operation(const struct pearl_trace *trace, const struct pearl_operation *operation,
                          struct share_table *parts, struct share_table *wholes)
{
    const struct pearl_location *stream = pearl_location(trace, operation->begin.location);
    uint32_t path = stream->process->global_path[pearl_path_at(&stream->timeline, operation->begin.event)];
    double weight = pearl_weight_at(trace, pearl_begin_of(trace, operation));
    double ticks = weight * (double)max_u64(1, pearl_end_of(trace, operation) - pearl_begin_of(trace, operation));
    struct traced_share *both[] = {share_at(parts, operation->begin.location, path),
                                   whole_of(trace, wholes, operation->begin.location, path)};
    for (size_t i = 0; i < LENGTH(both); i++) {
        both[i]->ticks += ticks;
        both[i]->visits += weight;
    }
    both[0]->cell = (struct ana_total){.location = operation->begin.location, .path = path, .traced_caller = path};
}

void ana_divide_device_totals(const struct pearl_trace *trace, struct ana_totals *totals)
{
    struct share_table parts = {0}, wholes = {0};
    ARRAY_EACH (process, &trace->processes)
        ARRAY_EACH (operation, &process->operations)
            add_operation(trace, operation, &parts, &wholes);
    size_t kept = 0;
    ARRAY_EACH (cell, &totals->cells) {
        struct traced_share *whole =
            pearl_is_stream(trace->defs, cell->location) && cell->path < trace->tree.paths.count
                ? whole_of(trace, &wholes, cell->location, cell->path)
                : NULL;
        if (!whole || whole->visits <= 0) {
            totals->cells.items[kept++] = *cell;
            continue;
        }
        whole->cell = (struct ana_total){whole->cell.ticks + cell->ticks, whole->cell.visits + cell->visits,
                                         .activity = cell->activity};
    }
    totals->cells.count = kept;
    ARRAY_EACH (part, &parts.shares) {
        const struct traced_share *whole = whole_of(trace, &wholes, part->cell.location, part->cell.path);
        part->cell.ticks = round(whole->cell.ticks * part->ticks / whole->ticks);
        part->cell.visits = round(whole->cell.visits * part->visits / whole->visits);
        part->cell.activity = whole->cell.activity;
        if (whole->cell.visits > 0)
            array_push(&totals->cells, part->cell);
    }
    array_free(&parts.shares);
    array_free(&wholes.shares);
    map_free(&parts.numbers);
    map_free(&wholes.numbers);
}
