#include "tools/square/findings/sites.h"
#include "common/map.h"

#include <math.h>

/* From a call path to the index of the metric's entry for it. */
static struct map index_entries(const struct report *report, const json_t *entries, const char *metric)
{
    struct map indices = {0};
    size_t i;
    const json_t *entry;
    json_array_foreach (entries, i, entry)
        if (strcmp(text_at(entry, "metric"), metric) == 0)
            *map_at(&indices, report_path_of(report, entry)) = i;
    return indices;
}

/* NULL stands for all causes. */
static double linked_seconds(const struct report *report, const struct site *site, const bool *is_cause)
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

site_array sites_find(struct report *report)
{
    site_array sites = {0};
    const json_t *entries = json_object_get(report->analysis, "waits");
    double *without_link = xcalloc(report->cube->path_count, sizeof *without_link);
    ARRAY_EACH (kind, &report->waits) {
        const double *totals = report_totals(report, kind->metric);
        struct map indices = index_entries(report, entries, kind->metric);
        for (uint32_t path = 0; path < report->cube->path_count; path++) {
            if (totals[path] <= 1e-9)
                continue;
            const uint64_t *index = map_find(&indices, path);
            struct site site = {kind, path, totals[path], .entry = index ? json_array_get(entries, *index) : NULL};
            site.unlinked = fmax(0, site.seconds - linked_seconds(report, &site, NULL));
            without_link[path] += site.unlinked;
            array_push(&sites, site);
        }
        map_free(&indices);
    }
    const double *unattributed = report_totals(report, "delay_unattributed");
    ARRAY_EACH (site, &sites) {
        site->unexplained = site->unlinked * fmin(1, ratio(unattributed[site->path], without_link[site->path]));
        site->unlinked -= site->unexplained;
    }
    free(without_link);
    return sites;
}

/* Several kinds of waiting may share a metric of delay costs; the first of them stands for all. */
static size_t account_of(const struct report *report, const struct wait_kind *kind)
{
    size_t first = 0;
    while (strcmp(report->waits.items[first].delay, kind->delay) != 0)
        first++;
    return first;
}

double *sites_caused_by(struct report *report, const site_array *sites, const bool *is_cause)
{
    struct {
        double costs, unlinked;
    } *accounts = xcalloc(report->waits.count, sizeof *accounts);
    for (size_t i = 0; i < report->waits.count; i++) {
        const double *costs = report_totals(report, report->waits.items[i].delay);
        for (uint32_t path = 0; path < report->cube->path_count; path++)
            accounts[i].costs += is_cause[path] ? costs[path] : 0;
    }
    double *caused = xcalloc(sites->count, sizeof *caused);
    for (size_t i = 0; i < sites->count; i++) {
        size_t account = account_of(report, sites->items[i].kind);
        caused[i] = linked_seconds(report, &sites->items[i], is_cause);
        accounts[account].costs -= caused[i];
        accounts[account].unlinked += sites->items[i].unlinked;
    }
    for (size_t i = 0; i < sites->count; i++) {
        size_t account = account_of(report, sites->items[i].kind);
        double share = ratio(accounts[account].costs, accounts[account].unlinked);
        caused[i] += sites->items[i].unlinked * fmax(0, fmin(1, share));
    }
    free(accounts);
    return caused;
}

double waiting_caused_by(struct report *report, uint32_t path)
{
    return report_totals(report, "delay_mpi")[path] + report_totals(report, "delay_other")[path] +
           report_totals(report, "delay_ompbarrier_aggregate")[path];
}
