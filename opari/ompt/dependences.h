/* dependences.h - the depend clauses of tasks and of doacross loops in LLVM's runtime, by interposing the entry points
 * that the compiler calls. OMPT's callback will not do: it does not tell when a sink began to wait, and once it is
 * registered, the runtime writes past an array for an undeferred task with mutexinoutset. */
#ifndef OPARI_OMPT_DEPENDENCES_H
#define OPARI_OMPT_DEPENDENCES_H
#include "opari/teams.h"

/* When a runtime starts, with an address in it. */
void dependences_note_runtime(const void *address);

/* For the callback that reports a new task. The runtime takes the wrapper for the site of one with dependences. */
const void *dependences_site(const void *reported);
void dependences_record(struct member *member);
#endif
