/* clocks.h - corrects timestamps so that no effect precedes its cause, with the controlled logical clock.
 *
 * The forward pass replays all locations in happened-before order, and moves an event that is too early to just
 * after its causes. The location's clock then returns slowly to the recorded time (forward amortisation). The
 * backward pass spreads each jump over the events before it (backward amortisation, amortisation.h). */
#ifndef PEARL_CLOCKS_H
#define PEARL_CLOCKS_H
#include "pearl/graph.h"

enum pearl_correction { PEARL_CORRECT_IF_NEEDED, PEARL_CORRECT_ALWAYS, PEARL_CORRECT_NEVER };

/* Collective. Changes the timelines in place. It uses up the edges of a graph from pearl_graph_build_for_clocks(). */
void pearl_correct_clocks(struct pearl_graph *graph);

/* The ticks of a violation from which timestamps are corrected. */
static inline uint64_t pearl_refused_violation(const struct pearl_defs *defs, enum pearl_correction correction)
{
    return correction == PEARL_CORRECT_NEVER ? UINT64_MAX
           : correction == PEARL_CORRECT_ALWAYS
               ? 0
               : 1 + (uint64_t)(PEARL_TOLERATED_VIOLATION_SECONDS * (double)defs->ticks_per_second);
}
#endif
