/* The communication matrix of analysis.json. Where there are too many pairs, neighbouring ranks are summed in bins. */
#include "analyzer/report/parts.h"
#include "common/sort.h"

#include <math.h>

enum { MOST_PAIRS = 100000, BINNED_SIDE = 316 };

static uint64_t pair_key(const void *item, const void *unused)
{
    (void)unused;
    const struct ana_rank_pair *pair = item;
    return pearl_pair(pair->sender, pair->receiver);
}

/* Sorts the pairs and merges equal ones. */
static void merge_pairs(byte_array *bytes)
{
    struct ana_rank_pair *pairs = (struct ana_rank_pair *)bytes->items;
    size_t count = bytes->count / sizeof *pairs;
    stable_sort(pairs, count, sizeof *pairs, pair_key, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || pair_key(&pairs[kept - 1], NULL) != pair_key(&pairs[i], NULL)) {
            pairs[kept++] = pairs[i];
            continue;
        }
        pairs[kept - 1].messages += pairs[i].messages;
        pairs[kept - 1].bytes += pairs[i].bytes;
        pairs[kept - 1].receiver_waiting += pairs[i].receiver_waiting;
        pairs[kept - 1].sender_waiting += pairs[i].sender_waiting;
    }
    bytes->count = kept * sizeof *pairs;
}

json_t *report_matrix(const struct report_writer *report)
{
    uint64_t count = report->results->traffic->pairs.count;
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, &count, 1);
    uint32_t bin = count > MOST_PAIRS ? (uint32_t)(report->defs->processes.count + BINNED_SIDE - 1) / BINNED_SIDE : 1;
    byte_array own = {0};
    ARRAY_EACH (pair, &report->results->traffic->pairs) {
        struct ana_rank_pair binned = *pair;
        binned.sender -= pair->sender % bin;
        binned.receiver -= pair->receiver % bin;
        array_append(&own, &binned, sizeof binned);
    }
    merge_pairs(&own);
    byte_array all = communicator_concatenate(report->trace->world, &own);
    if (!report->is_root)
        return NULL;
    merge_pairs(&all);
    json_t *pairs = json_array();
    for (size_t i = 0; i < all.count / sizeof(struct ana_rank_pair); i++) {
        const struct ana_rank_pair *pair = (const struct ana_rank_pair *)all.items + i;
        json_array_append_new(pairs,
                              json_pack("[iiIIoo]", (int)pair->sender, (int)pair->receiver,
                                        (json_int_t)llround(pair->messages), (json_int_t)pair->bytes,
                                        report_seconds(report, (double)(pair->receiver_waiting + pair->sender_waiting)),
                                        report_seconds(report, (double)pair->sender_waiting)));
    }
    array_free(&all);
    return json_pack("{si so}", "bin", (int)bin, "pairs", pairs);
}
