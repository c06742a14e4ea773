/* builtin.h - the patterns that look at one message, or at one rank's part in a collective operation, as a user's do.
 * analyzer/waits/patterns.c says which metric each of them fills. */
#ifndef ANALYZER_WAITS_PATTERNS_BUILTIN_H
#define ANALYZER_WAITS_PATTERNS_BUILTIN_H
#include <tarry/pattern.h>

void pattern_late_sender(struct tarry_sink *sink, const struct tarry_message *message);
void pattern_late_receiver(struct tarry_sink *sink, const struct tarry_message *message);
void pattern_polling_message(struct tarry_sink *sink, const struct tarry_message *message);
void pattern_polling_collective(struct tarry_sink *sink, const struct tarry_collective *collective);
void pattern_collective_wait(struct tarry_sink *sink, const struct tarry_collective *collective);
void pattern_collective_completion(struct tarry_sink *sink, const struct tarry_collective *collective);
#endif
