/* messages.h - the search in point-to-point communication: matches the messages, shows each to the patterns, and
 * counts messages and bytes. */
#ifndef ANALYZER_WAITS_MESSAGES_H
#define ANALYZER_WAITS_MESSAGES_H
#include "analyzer/waits/collector.h"
#include "analyzer/waits/traffic.h"
#include "analyzer/waits/wrong_order.h"
#include "pearl/violations.h"

struct ana_message_results {
    struct ana_traffic traffic; /* with no waiting yet */
    ana_send_times send_times;
    struct pearl_violations violations; /* this rank's */
};

/* Collective. The caller frees the result. */
struct ana_message_results ana_find_in_messages(struct ana_collector *collector);
void ana_message_results_free(struct ana_message_results *results);
#endif
