/* The streams of a summary. Whichever thread collected an operation has counted it, and the last are still in the
 * inbox. */
#include "convert/devices/devices.h"

#include "convert/summary/naming.h"

static int by_key(const void *left, const void *right)
{
    return compare_u64(((const struct profile_node *)left)->key, ((const struct profile_node *)right)->key);
}

static void add_values(struct naming *naming, const struct profile_node *total)
{
    const struct region *region = devices_region(&naming->process->public, (uint32_t)total->key);
    uint32_t path = naming_top_path(naming, &region->description);
    const struct summary_value values[] = {{COLUMN_VISITS, path, (double)total->count},
                                           {COLUMN_TIME, path, (double)total->sum * 1e-9},
                                           {COLUMN_SHORTEST, path, (double)total->least * 1e-9},
                                           {COLUMN_LONGEST, path, (double)total->most * 1e-9}};
    array_append(&naming->values, values, LENGTH(values));
}

void naming_add_streams(struct naming *naming)
{
    const struct device_work *work = naming->process->public.state[CONVERT_DEVICES];
    uint32_t number = naming->process->public.threads;
    ARRAY(struct profile_node) totals = {0};
    for (const struct summary_thread *thread = naming->threads; thread < naming->threads + number; thread++)
        for (size_t i = 0; thread->paths && i < profile_node_count(&thread->profile); i++)
            if (profile_nodes(&thread->profile)[i].kind == NODE_DEVICE)
                array_push(&totals, profile_nodes(&thread->profile)[i]);
    ARRAY_EACH (operation, &work->operations) {
        uint64_t key = profile_device_key(operation->device, operation->stream, operation->region);
        uint64_t ns = operation->end - operation->start;
        array_push(&totals, (struct profile_node){.key = key, .count = 1, .sum = ns, .least = ns, .most = ns});
    }
    array_sort(&totals, by_key);
    naming->values.count = 0;
    ARRAY_EACH (total, &totals) {
        add_values(naming, total);
        if (total < array_last(&totals) && total[1].key >> 32 == total->key >> 32)
            continue;
        struct thread_item item = {.thread = number++};
        devices_name_stream(work, total->key >> 48, (uint16_t)(total->key >> 32), item.stream);
        naming_add_item(naming, &item);
        naming->values.count = 0;
    }
    array_free(&totals);
}
