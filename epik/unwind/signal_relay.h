/* signal_relay.h - keeps the program's signal handlers off the sampler's stack.
 *
 * The kernel calls a trampoline, the relay, in place of each handler. A signal that interrupts a sample is queued
 * again for the same thread, and arrives once the sample is over; blocking it instead would hand it to another
 * thread. A frame that the kernel has put on the sampler's stack, because the handler asks for a signal stack, is
 * moved to where it would be without Tarry. */
#ifndef EPIK_UNWIND_SIGNAL_RELAY_H
#define EPIK_UNWIND_SIGNAL_RELAY_H
#include <signal.h>
#include <stdbool.h>

/* Set where the program's calls of sigaction and sigaltstack reach the interposers. Otherwise nothing is relayed. */
extern bool relay_is_possible;

void relay_start(void); /* for the handlers that are there, and from now on */

/* What the program last set, to be read before it sets another. */
sighandler_t relay_handler_of(int signal);
int relay_added_flags(int signal); /* which the program must not see */
/* After the program has set or read an action. `reported` is the earlier handler as the kernel has it, and `known` the
 * result of relay_handler_of(). Returns the earlier handler as the program must see it. */
sighandler_t relay_action_changed(int signal, bool was_set, sighandler_t reported, sighandler_t known);
#endif
