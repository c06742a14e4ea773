/* step_alignment.h - gives all processes the same steps in a long run's stretches. An edge may fall between their
 * calls, so that they cannot be paired by count. They are paired by time with those of the process that has most. */
#ifndef ANALYZER_FINDINGS_STEP_ALIGNMENT_H
#define ANALYZER_FINDINGS_STEP_ALIGNMENT_H
#include "analyzer/findings/steps.h"

/* Collective. Takes steps that each process has counted for itself, with UINT64_MAX after its last. */
void ana_align_steps(struct ana_plan *plan, struct ana_steps *steps);

/* Not collective. Whether a gap between stretches lies between two times of a process. */
bool ana_spans_gap(const struct pearl_trace *trace, const struct pearl_process *process, const uint64_t times[2]);
#endif
