/* messages.h - counts messages and their bytes, and shows each to the users' patterns. Nothing here is collective. */
#ifndef ANALYZER_WAITS_MESSAGES_H
#define ANALYZER_WAITS_MESSAGES_H
#include "analyzer/waits/collector.h"
#include "analyzer/waits/traffic.h"
#include "pearl/match/messages.h"

struct ana_message_sink *ana_open_messages(struct ana_collector *collector);
void ana_see_message(struct ana_message_sink *sink, const struct pearl_message *message);
/* Frees the sink. The caller frees the traffic, which has no waiting yet. */
struct ana_traffic ana_close_messages(struct ana_message_sink *sink);
#endif
