/* wrong_order.h - finds messages in wrong order: late senders during which a message that was received later had
 * been sent already. It scans each location's receives in the order of completion, and compares each with a stack
 * of the late senders before it that no message has overtaken yet. */
#ifndef ANALYZER_WAITS_WRONG_ORDER_H
#define ANALYZER_WAITS_WRONG_ORDER_H
#include "analyzer/waits/collector.h"

/* Not collective. The process's candidates must be the winners, in order. */
void ana_find_wrong_order(struct ana_collector *collector, const struct pearl_process *process);
#endif
