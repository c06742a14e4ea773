#include "convert/coverage.h"

#include "cube_writer/json.h"

/* A trace is analysed up to the first stop, but a summary cannot be cut: there a stopped rank is incomplete. */
static json_t *list_incomplete_ranks(const struct conversion *conversion)
{
    const struct process_list *processes = &conversion->processes;
    bool *is_incomplete = xcalloc(processes->all.count, sizeof *is_incomplete);
    ARRAY_EACH (item, &conversion->gather.received)
        if (item->tag == GATHER_LACKS_EVENTS)
            is_incomplete[item->rank] = true;
    json_t *ranks = json_array();
    ARRAY_EACH (entry, &processes->all)
        if (is_incomplete[entry->rank] || (entry->head.head.stopped && (processes->run.is_summary || !entry->size)))
            json_array_append_new(ranks, json_integer(entry->rank));
    free(is_incomplete);
    return ranks;
}

static json_t *describe_extent(const struct conversion *conversion)
{
    const struct process_list *processes = &conversion->processes;
    uint64_t start = process_list_start_time(processes), end = 0, stop = UINT64_MAX;
    ARRAY_EACH (entry, &processes->all) {
        if (!*entry->name)
            continue;
        end = entry->exit_time > end ? entry->exit_time : end;
        if (entry->head.head.stopped && !processes->run.is_summary && entry->size && entry->end_time < stop)
            stop = entry->end_time;
    }
    json_t *coverage = json_pack("{sf so}", "run_seconds", end > start ? (double)(end - start) * 1e-9 : 0,
                                 "incomplete_ranks", list_incomplete_ranks(conversion));
    if (stop != UINT64_MAX)
        json_object_update_new(coverage,
                               json_pack("{sf sI}", "seconds", stop > start ? (double)(stop - start) * 1e-9 : 0,
                                         "until_ticks", (json_int_t)(stop & INT64_MAX)));
    return coverage;
}

/* What a later conversion might still find, as keys by which two conversions of the same journals can be compared. */
static json_t *describe_missing(const struct conversion *conversion)
{
    json_t *missing = json_object();
    ARRAY_EACH (item, &conversion->gather.received) {
        char *text = item->tag == GATHER_LACKS_EVENTS  ? xformat("events of rank %u", item->rank)
                     : item->tag == GATHER_LACKS_NAMES ? xformat("names of %s", (const char *)item->bytes)
                                                       : NULL;
        json_t *key = text ? cube_json_text(text) : NULL;
        if (key)
            json_object_set_new(missing, json_string_value(key), json_true());
        json_decref(key);
        free(text);
    }
    return missing;
}

void coverage_describe(const struct conversion *conversion, json_t *run)
{
    json_object_set_new(run, "coverage", describe_extent(conversion));
    json_object_set_new(run, "missing", describe_missing(conversion));
}

char *coverage_as_property(const struct conversion *conversion)
{
    enum { MOST_RANKS = 10000 }; /* the anchor file must fit into one chunk; run.json has them all */
    json_t *coverage = describe_extent(conversion), *ranks = json_object_get(coverage, "incomplete_ranks");
    while (json_array_size(ranks) > MOST_RANKS)
        json_array_remove(ranks, json_array_size(ranks) - 1);
    bool is_partial = json_array_size(ranks) || json_object_get(coverage, "until_ticks");
    char *text = is_partial ? json_dumps(coverage, JSON_COMPACT) : NULL;
    json_decref(coverage);
    return text;
}
