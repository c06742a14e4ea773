/* The waiting call paths of analysis.json, each with the call paths and ranks that caused it. The delay links are
 * first summed over processes to choose the largest causes, and only those causes' links go to rank 0. */
#include "analyzer/report/parts.h"
#include "common/sort.h"
#include "cube_writer/json.h"

#include <math.h>

enum { MOST_CAUSES = 16, MOST_RANGES = 64, MOST_NAMED_RANKS = 8 };
enum { NOTABLE_PART = 10 }; /* of the mean wait */
#define ENOUGH_OF_A_CAUSE 0.9

typedef ARRAY(struct ana_delay_link) delay_link_array;

static uint64_t cause_key(const struct ana_delay_link *link)
{
    return pearl_pair(link->waiting_path, link->path);
}

/* Whole ticks decide, so that rounding, which varies with the number of ranks, does not. */
static int larger_first(double a, double b)
{
    return (round(a) < round(b)) - (round(a) > round(b));
}

static int by_size(const void *left, const void *right)
{
    const struct ana_delay_link *a = left;
    const struct ana_delay_link *b = right;
    if (a->waiting_path != b->waiting_path)
        return a->waiting_path < b->waiting_path ? -1 : 1;
    int order = larger_first(a->ticks, b->ticks);
    return order ? order : a->path < b->path ? -1 : 1;
}

static delay_link_array sum_over_ranks(const struct ana_delay_link *links, size_t count)
{
    delay_link_array sums = {0};
    struct map numbers = {0};
    array_reserve(&sums, 1);
    for (const struct ana_delay_link *link = links; count && link < links + count; link++) {
        uint64_t *number = map_at(&numbers, cause_key(link));
        if (!*number) {
            array_push(&sums, (struct ana_delay_link){.waiting_path = link->waiting_path, .path = link->path});
            *number = sums.count;
        }
        sums.items[*number - 1].ticks += link->ticks;
        sums.items[*number - 1].direct += link->direct;
    }
    map_free(&numbers);
    return sums;
}

/* Gives every rank the largest causes of each waiting call path, in order. */
static delay_link_array choose_causes(const struct report_writer *report)
{
    delay_link_array sums =
        sum_over_ranks(report->results->delay_costs->links.items, report->results->delay_costs->links.count);
    byte_array bytes = {0};
    array_append(&bytes, sums.items, sums.count * sizeof *sums.items);
    array_free(&sums);
    byte_array all = communicator_concatenate(report->trace->world, &bytes);
    sums = sum_over_ranks((struct ana_delay_link *)all.items, all.count / sizeof *sums.items);
    array_sort(&sums, by_size);
    for (size_t i = 0; i < sums.count; i++)
        if (round(sums.items[i].ticks) > 0 &&
            (i < MOST_CAUSES || sums.items[i - MOST_CAUSES].waiting_path != sums.items[i].waiting_path))
            array_append(&bytes, &sums.items[i], sizeof *sums.items);
    communicator_broadcast(report->trace->world, 0, &bytes);
    sums.count = 0;
    array_append(&sums, bytes.items, bytes.count / sizeof *sums.items);
    array_free(&bytes);
    array_free(&all);
    return sums;
}

/* What one process contributes to a chosen cause. */
struct cause_part {
    uint32_t cause, process;
    double ticks;
};

static int parts_by_size(const void *left, const void *right)
{
    const struct cause_part *a = left;
    const struct cause_part *b = right;
    if (a->cause != b->cause)
        return a->cause < b->cause ? -1 : 1;
    int order = larger_first(a->ticks, b->ticks);
    return order ? order : a->process < b->process ? -1 : 1;
}

static uint64_t process_key(const void *part, const void *unused)
{
    (void)unused;
    return ((const struct cause_part *)part)->process;
}

/* `ranks` are the cause's parts, the largest first. */
static json_t *describe_cause(const struct report_writer *report, const struct ana_delay_link *cause,
                              struct cause_part *ranks, size_t count)
{
    json_t *largest = json_array();
    for (size_t i = 0; i < min_u64(count, MOST_NAMED_RANKS); i++)
        json_array_append_new(largest,
                              json_pack("[io]", (int)ranks[i].process, report_seconds(report, ranks[i].ticks)));
    size_t needed = 0;
    for (double covered = 0; needed < count && covered < ENOUGH_OF_A_CAUSE * cause->ticks;)
        covered += ranks[needed++].ticks;
    stable_sort(ranks, needed, sizeof *ranks, process_key, NULL);
    rank_set causing = {0};
    for (size_t i = 0; i < needed; i++)
        rank_set_add(&causing, ranks[i].process);
    causing.count = min_u64(causing.count, MOST_RANGES);
    return json_pack("{si so so so so}", "cnode", (int)report->cnodes[cause->path], "seconds",
                     report_seconds(report, cause->ticks), "direct_seconds", report_seconds(report, cause->direct),
                     "ranks", cube_json_ranks(&causing), "by_rank", largest);
}

static json_t *describe_worst(const struct report_writer *report, const struct ana_instance *worst)
{
    const struct pearl_defs *defs = report->defs;
    json_t *object = json_pack(
        "{si si so so so}", "rank", (int)pearl_process_of(defs, worst->location), "thread",
        (int)pearl_thread_of(defs, worst->location), "enter", report_seconds(report, (double)worst->enter), "leave",
        report_seconds(report, (double)worst->leave), "seconds", report_seconds(report, (double)worst->value));
    if (worst->cause_location != PEARL_NONE) {
        json_object_set_new(object, "cause_rank", json_integer(pearl_process_of(defs, worst->cause_location)));
        json_object_set_new(object, "cause_thread", json_integer(pearl_thread_of(defs, worst->cause_location)));
        json_object_set_new(object, "cause_time", report_seconds(report, (double)(worst->enter + worst->value)));
    }
    return object;
}

/* Gives rank 0 the parts of the chosen causes, sorted by cause and size. */
static byte_array gather_parts(const struct report_writer *report, const delay_link_array *causes)
{
    struct map chosen = {0};
    ARRAY_EACH (cause, causes)
        *map_at(&chosen, cause_key(cause)) = (uint64_t)(cause - causes->items);
    byte_array bytes = {0};
    ARRAY_EACH (link, &report->results->delay_costs->links) {
        const uint64_t *cause = map_find(&chosen, cause_key(link));
        struct cause_part part = {cause ? (uint32_t)*cause : 0, link->process, link->ticks};
        if (cause)
            array_append(&bytes, &part, sizeof part);
    }
    map_free(&chosen);
    byte_array all = communicator_concatenate(report->trace->world, &bytes);
    if (all.count)
        qsort(all.items, all.count / sizeof(struct cause_part), sizeof(struct cause_part), parts_by_size);
    return all;
}

/* By waiting call path: how many of its waits are long enough to matter. The caller frees the result. */
static uint64_t *count_notable(const struct report_writer *report)
{
    const ana_path_statistics_array *longest = &report->results->ranking->longest;
    uint64_t *counts = xcalloc(longest->count + 1, sizeof *counts);
    struct map numbers = {0};
    ARRAY_EACH (entry, longest)
        *map_at(&numbers, pearl_pair(entry->pattern, entry->path)) = (uint64_t)(entry - longest->items);
    ARRAY_EACH (location, &report->results->waits->locations)
        ANA_EACH_WAIT (wait, location) {
            const uint64_t *number =
                wait->ticks
                    ? map_find(&numbers, pearl_pair(wait->pattern, ana_global_path(location->trace, wait->enter_event)))
                    : NULL;
            const struct ana_path_statistics *entry = number ? &longest->items[*number] : NULL;
            if (entry)
                counts[*number] +=
                    wait->ticks >= entry->total / report_instances(report, entry->path, entry->count) / NOTABLE_PART;
        }
    map_free(&numbers);
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, counts, longest->count);
    return counts;
}

json_t *report_waits(const struct report_writer *report)
{
    const struct ana_results *results = report->results;
    delay_link_array causes = choose_causes(report);
    byte_array bytes = gather_parts(report, &causes);
    struct cause_part *parts = (struct cause_part *)bytes.items;
    uint64_t *notable = count_notable(report);
    json_t *waits = report->is_root ? json_array() : NULL;
    for (size_t waiting_path = 0, cause = 0, part = 0; waits && waiting_path < results->ranking->longest.count;
         waiting_path++) {
        json_t *list = json_array();
        double listed = 0;
        for (; cause < causes.count && causes.items[cause].waiting_path == waiting_path; cause++) {
            size_t first = part;
            while (part < bytes.count / sizeof *parts && parts[part].cause == cause)
                part++;
            listed += causes.items[cause].ticks;
            json_array_append_new(list, describe_cause(report, &causes.items[cause], parts + first, part - first));
        }
        const struct ana_path_statistics *entry = &results->ranking->longest.items[waiting_path];
        json_array_append_new(
            waits, json_pack("{ss si so sI so so}", "metric", results->patterns->all[entry->pattern].is.name, "cnode",
                             (int)report->cnodes[entry->path], "seconds", report_seconds(report, (double)entry->total),
                             "instances", (json_int_t)report_instances(report, entry->path, entry->count), "causes",
                             list, "worst", describe_worst(report, &entry->worst)));
        if (results->patterns->all[entry->pattern].delay)
            json_object_set_new(json_array_get(waits, waiting_path), "notable_instances",
                                json_integer((json_int_t)report_instances(report, entry->path, notable[waiting_path])));
        if (report->options->root_causes && results->patterns->all[entry->pattern].delay)
            json_object_update_new(json_array_get(waits, waiting_path),
                                   json_pack("{so sb}", "unlisted_seconds",
                                             report_seconds(report, fmax(0, (double)entry->total - listed)),
                                             "chains_followed", waiting_path < ANA_FOLLOWED_PATHS));
    }
    free(notable);
    array_free(&bytes);
    array_free(&causes);
    return waits;
}
