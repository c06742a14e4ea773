#include "tools/square/findings/wait_sites.h"
#include "common/map.h"

#include <math.h>

/* From a call path to the index of the metric's entry for it. */
static struct map index_entries(const struct report *report, const json_t *entries, enum metric_id metric)
{
    struct map indices = {0};
    size_t i;
    const json_t *entry;
    json_array_foreach (entries, i, entry)
        if (strcmp(text_at(entry, "metric"), metric_table[metric].name) == 0)
            *map_at(&indices, report_path_of(report, entry)) = i;
    return indices;
}

/* NULL stands for all causes. */
static double linked_seconds(const struct report *report, const struct wait_site *site, const bool *is_cause)
{
    double seconds = 0;
    size_t i;
    const json_t *cause;
    json_array_foreach (json_object_get(site->entry, "causes"), i, cause) {
        uint32_t path = report_path_of(report, cause);
        if (path != CUBE_NONE && (!is_cause || is_cause[path]))
            seconds += number_at(cause, "seconds");
    }
    return seconds;
}

wait_site_array wait_sites_find(struct report *report)
{
    wait_site_array sites = {0};
    const json_t *entries = json_object_get(report->analysis, "waits");
    double *without_link = xcalloc(report->cube->path_count, sizeof *without_link);
    ARRAY_EACH (kind, &report->waits) {
        const double *totals = report_totals(report, *kind);
        struct map indices = index_entries(report, entries, *kind);
        for (uint32_t path = 0; path < report->cube->path_count; path++) {
            if (totals[path] <= 1e-9)
                continue;
            const uint64_t *index = map_find(&indices, path);
            struct wait_site site = {*kind, path, totals[path],
                                     .entry = index ? json_array_get(entries, *index) : NULL};
            site.unlinked = fmax(0, site.seconds - linked_seconds(report, &site, NULL));
            without_link[path] += site.unlinked;
            array_push(&sites, site);
        }
        map_free(&indices);
    }
    const double *unattributed = report_totals(report, METRIC_delay_unattributed);
    ARRAY_EACH (site, &sites)
        site->unlinked *= 1 - fmin(1, ratio(unattributed[site->path], without_link[site->path]));
    free(without_link);
    return sites;
}

/* Several kinds of waiting may share a metric of delay costs, so accounts are kept by that. */
double *wait_sites_caused_by(struct report *report, const wait_site_array *sites, const bool *is_cause)
{
    struct {
        double costs, unlinked;
    } accounts[DELAY_KIND_COUNT] = {0};
    for (size_t kind = 0; kind < DELAY_KIND_COUNT; kind++) {
        const double *costs = report_totals(report, delay_metrics[kind].total);
        for (uint32_t path = 0; path < report->cube->path_count; path++)
            accounts[kind].costs += is_cause[path] ? costs[path] : 0;
    }
    double *caused = xcalloc(sites->count, sizeof *caused);
    for (size_t i = 0; i < sites->count; i++) {
        enum delay_kind account = metric_table[sites->items[i].metric].delay;
        caused[i] = linked_seconds(report, &sites->items[i], is_cause);
        accounts[account].costs -= caused[i];
        accounts[account].unlinked += sites->items[i].unlinked;
    }
    for (size_t i = 0; i < sites->count; i++) {
        enum delay_kind account = metric_table[sites->items[i].metric].delay;
        double share = ratio(accounts[account].costs, accounts[account].unlinked);
        caused[i] += sites->items[i].unlinked * fmax(0, fmin(1, share));
    }
    return caused;
}

double waiting_caused_by(struct report *report, uint32_t path)
{
    return report_totals(report, METRIC_delay_mpi)[path] + report_totals(report, METRIC_delay_other)[path] +
           report_totals(report, METRIC_delay_ompbarrier_aggregate)[path] +
           report_totals(report, METRIC_delay_gpu)[path];
}
