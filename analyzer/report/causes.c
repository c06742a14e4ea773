/* The waiting call paths, each with the call paths and ranks that caused it. */
#include "analyzer/report/parts.h"
#include "common/sort.h"
#include "cube_writer/json.h"

#include <math.h>

enum { MOST_CAUSES = 16, MOST_RANGES = 64, MOST_NAMED_RANKS = 8 };
#define ENOUGH_OF_A_CAUSE 0.9

typedef ARRAY(struct ana_link) link_array;

static uint64_t cause_key(const struct ana_link *link)
{
    return pearl_pair(link->victim, link->path);
}

/* Whole ticks decide, so that rounding, which varies with the number of ranks, does not. */
static int by_size(const void *left, const void *right)
{
    const struct ana_link *a = left;
    const struct ana_link *b = right;
    if (a->victim != b->victim)
        return a->victim < b->victim ? -1 : 1;
    if (round(a->ticks) != round(b->ticks))
        return a->ticks > b->ticks ? -1 : 1;
    return pearl_pair(a->path, a->process) < pearl_pair(b->path, b->process) ? -1 : 1;
}

static link_array sum_over_ranks(const struct ana_link *links, size_t count)
{
    link_array sums = {0};
    struct map numbers = {0};
    array_reserve(&sums, 1);
    for (const struct ana_link *link = links; count && link < links + count; link++) {
        uint64_t *number = map_at(&numbers, cause_key(link));
        if (!*number) {
            array_push(&sums, (struct ana_link){.victim = link->victim, .path = link->path});
            *number = sums.count;
        }
        sums.items[*number - 1].ticks += link->ticks;
        sums.items[*number - 1].direct += link->direct;
    }
    map_free(&numbers);
    return sums;
}

/* Gives every rank the largest causes of each victim, in order. */
static link_array choose_causes(const struct report *report)
{
    link_array sums = sum_over_ranks(report->analysis->links.items, report->analysis->links.count);
    byte_array bytes = {0};
    array_append(&bytes, sums.items, sums.count * sizeof *sums.items);
    array_free(&sums);
    byte_array all = communicator_concatenate(report->trace->world, &bytes);
    sums = sum_over_ranks((struct ana_link *)all.items, all.count / sizeof *sums.items);
    array_sort(&sums, by_size);
    for (size_t i = 0; i < sums.count; i++)
        if (round(sums.items[i].ticks) > 0 &&
            (i < MOST_CAUSES || sums.items[i - MOST_CAUSES].victim != sums.items[i].victim))
            array_append(&bytes, &sums.items[i], sizeof *sums.items);
    communicator_broadcast(report->trace->world, 0, &bytes);
    sums.count = 0;
    array_append(&sums, bytes.items, bytes.count / sizeof *sums.items);
    array_free(&bytes);
    array_free(&all);
    return sums;
}

static uint64_t process_key(const void *link, const void *unused)
{
    (void)unused;
    return ((const struct ana_link *)link)->process;
}

/* `ranks` are the cause's parts, the largest first. */
static json_t *describe_cause(const struct report *report, const struct ana_link *cause, struct ana_link *ranks,
                              size_t count)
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

static json_t *describe_worst(const struct report *report, const struct ana_instance *worst)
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

/* Gives rank 0 the parts of the chosen causes, with the cause's index as their `victim`, sorted by size. */
static byte_array gather_parts(const struct report *report, const link_array *causes)
{
    struct map chosen = {0};
    ARRAY_EACH (cause, causes)
        *map_at(&chosen, cause_key(cause)) = (uint64_t)(cause - causes->items);
    byte_array bytes = {0};
    ARRAY_EACH (link, &report->analysis->links) {
        const uint64_t *cause = map_find(&chosen, cause_key(link));
        struct ana_link part = {cause ? (uint32_t)*cause : 0, link->path, link->process, link->ticks, link->direct};
        if (cause)
            array_append(&bytes, &part, sizeof part);
    }
    map_free(&chosen);
    byte_array all = communicator_concatenate(report->trace->world, &bytes);
    if (all.count)
        qsort(all.items, all.count / sizeof(struct ana_link), sizeof(struct ana_link), by_size);
    return all;
}

json_t *report_waits(const struct report *report)
{
    const struct analysis *analysis = report->analysis;
    link_array causes = choose_causes(report);
    byte_array bytes = gather_parts(report, &causes);
    struct ana_link *parts = (struct ana_link *)bytes.items;
    json_t *waits = report->is_root ? json_array() : NULL;
    for (size_t victim = 0, cause = 0, part = 0; waits && victim < analysis->victims.count; victim++) {
        json_t *list = json_array();
        double listed = 0;
        for (; cause < causes.count && causes.items[cause].victim == victim; cause++) {
            size_t first = part;
            while (part < bytes.count / sizeof *parts && parts[part].victim == cause)
                part++;
            listed += causes.items[cause].ticks;
            json_array_append_new(list, describe_cause(report, &causes.items[cause], parts + first, part - first));
        }
        const struct ana_tally *tally = &analysis->victims.items[victim];
        json_array_append_new(
            waits, json_pack("{ss si so sI so so}", "metric", analysis->patterns->all[tally->pattern].is.name, "cnode",
                             (int)report->cnodes[tally->path], "seconds", report_seconds(report, (double)tally->total),
                             "instances", (json_int_t)tally->count, "causes", list, "worst",
                             describe_worst(report, &tally->worst)));
        if (report->options->root_causes && analysis->patterns->all[tally->pattern].delay)
            json_object_update_new(json_array_get(waits, victim),
                                   json_pack("{so sb}", "unlisted_seconds",
                                             report_seconds(report, fmax(0, (double)tally->total - listed)),
                                             "chains_followed", victim < ANA_FOLLOWED_VICTIMS));
    }
    array_free(&bytes);
    array_free(&causes);
    return waits;
}
