/* The waiting that the end of a failed run cut off. It is the only kind that a summary knows too. */
#include "tools/square/digest/digest.h"

double digest_unfinished_seconds(struct report *report)
{
    double seconds = 0;
    EACH_METRIC (id)
        seconds += metric_table[id].is_unfinished ? report_total(report, id) : 0;
    return seconds;
}

json_t *digest_unfinished_waits(struct report *report)
{
    uint32_t count = report->cube->path_count;
    double *seconds = xcalloc(count, sizeof *seconds);
    enum metric_id *metrics = xcalloc(count, sizeof *metrics);
    EACH_METRIC (id)
        for (uint32_t path = 0; metric_table[id].is_unfinished && report_has(report, id) && path < count; path++)
            if (report_totals(report, id)[path] > 0) {
                seconds[path] = report_totals(report, id)[path];
                metrics[path] = id;
            }
    uint32_t *order = order_by_size(seconds, count);
    json_t *waits = json_array();
    for (const uint32_t *path = order; path < order + count && metrics[*path]; path++)
        json_array_append_new(waits, json_pack("{ss sI sf}", "metric", metric_table[metrics[*path]].name, "cnode",
                                               (json_int_t)*path, "seconds", seconds[*path]));
    free(order);
    free(metrics);
    free(seconds);
    return waits;
}
