/* wait_sites.h - each kind of waiting on each call path, and the part of it that given code causes.
 *
 * analysis.json links only the longest waits to their largest causes, and other tools' reports have no links.
 * The delay costs are whole, so what they hold beyond the links is shared among the waiting that has none. */
#ifndef SQUARE_FINDINGS_WAIT_SITES_H
#define SQUARE_FINDINGS_WAIT_SITES_H
#include "tools/square/report.h"

struct wait_site {
    enum metric_id metric;
    uint32_t path;
    double seconds;
    double unlinked;     /* the part with causes that no link names */
    const json_t *entry; /* in analysis.json, or NULL */
};
typedef ARRAY(struct wait_site) wait_site_array;

wait_site_array wait_sites_find(struct report *report);

/* By site, the seconds that the call paths marked in `is_cause` account for. The caller frees them. */
double *wait_sites_caused_by(struct report *report, const wait_site_array *sites, const bool *is_cause);

/* The seconds of waiting, over all locations, that a call path causes; 0 if the report does not say. */
double waiting_caused_by(struct report *report, uint32_t path);

static inline bool is_among_threads(enum metric_id metric)
{
    return model_is_threading(metric_model(metric));
}

static inline bool is_for_devices(enum metric_id metric)
{
    return metric_model(metric) == MODEL_DEVICE;
}
#endif
