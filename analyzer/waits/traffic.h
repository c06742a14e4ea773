/* traffic.h - the sparse communication matrix: messages, bytes and waiting for each pair of processes. A pair is
 * kept on the rank that holds its receiver. A zeroed matrix is empty. */
#ifndef ANALYZER_WAITS_TRAFFIC_H
#define ANALYZER_WAITS_TRAFFIC_H
#include "common/map.h"
#include "pearl/store.h"

struct ana_rank_pair {
    uint32_t sender, receiver;
    double messages; /* one of a long run's stretches stands for several */
    uint64_t bytes;
    uint64_t receiver_waiting, sender_waiting; /* ticks: for a late sender, and for a late receiver */
};

struct ana_traffic {
    ARRAY(struct ana_rank_pair) pairs;
    struct map indices; /* from (sender, receiver) */
};

/* Finds or adds a pair. It is valid until the next one is added. */
struct ana_rank_pair *ana_traffic_between(struct ana_traffic *traffic, uint32_t sender, uint32_t receiver);
void ana_traffic_free(struct ana_traffic *traffic);
#endif
