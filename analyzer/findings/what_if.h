/* what_if.h - the user's own scenarios, as --what-if gives them. */
#ifndef ANALYZER_FINDINGS_WHAT_IF_H
#define ANALYZER_FINDINGS_WHAT_IF_H
#include "analyzer/findings/plan.h"

/* Finds what can be wrong with a question without a trace. */
bool ana_check_question(const char *question, struct error *err);

/* Collective. Adds the question's changes to the scenario. All ranks return the same. */
bool ana_read_question(struct ana_plan *plan, const char *question, struct pearl_scenario *scenario, struct error *err);

/* Not collective. All of MPI but its files takes no time. */
const struct pearl_change *ana_ideal_network(struct ana_plan *plan);
#endif
