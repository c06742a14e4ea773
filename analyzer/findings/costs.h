/* costs.h - the time that calls take apart from waiting, as a part for each call and a part for each byte. */
#ifndef ANALYZER_FINDINGS_COSTS_H
#define ANALYZER_FINDINGS_COSTS_H
#include "analyzer/findings/plan.h"

/* Not collective. Gives the call paths of a kind of cost their weights in the two parts, which add up to the full one.
 */
void ana_split_costs(const struct ana_survey *survey, enum finding_kind kind, uint8_t *per_call, uint8_t *per_byte);

/* Not collective. Proposes that the time which the change weighs goes, if that is enough to matter. It is a bound. */
void ana_propose_without(struct ana_plan *plan, enum remedy remedy, enum finding_kind kind,
                         struct pearl_change *change);

static inline uint64_t ana_cost_family(enum finding_kind kind)
{
    return ANA_FIRST_OTHER_FAMILY + kind;
}
#endif
