/* plan.h - the remedies that are worth a replay. A *proposal* is a remedy at one place, as changes to a scenario.
 * The files beside this one each propose those of one family. All ranks make the same proposals, and all functions
 * that take a plan are collective. */
#ifndef ANALYZER_FINDINGS_PLAN_H
#define ANALYZER_FINDINGS_PLAN_H
#include "analyzer/findings/survey.h"
#include "pearl/replay/replay.h"

struct ana_cause {
    uint32_t path;
    double share;
};
typedef ARRAY(struct ana_cause) ana_cause_array;

/* Work that is handed out piece by piece. */
struct ana_pieces {
    uint64_t count, longest;
    uint32_t workers, process;
    bool have_dependences;
    bool are_pooled; /* a rank's own pool of workers runs them */
};

/* Proposals of one family change the same time in different ways, so they are alternatives and cannot be combined. */
enum ana_family { ANA_ALONE, ANA_REBALANCING, ANA_HANDING_OUT, ANA_POOLING, ANA_FIRST_OTHER_FAMILY };

struct ana_proposal {
    enum remedy remedy;
    enum finding_kind kind;
    uint64_t family;
    struct pearl_scenario scenario;
    uint32_t path;           /* the place to change; PEARL_NONE for its largest cause */
    uint32_t places;         /* if it changes several call paths like that one, how many; else 0 or 1 */
    ana_cause_array causes;  /* the largest first; if empty, those of the waiting at `waits_at` */
    const uint32_t *units;   /* by call path: the one with which it is judged, as balance.c says; or NULL */
    const uint8_t *waits_at; /* by call path; NULL for all */
    struct ana_pieces pieces;
    bool is_bound;
    bool is_last_resort; /* it is never the first remedy of a finding */
    double gain;         /* in ticks, once it is replayed */
    double gain_alone;   /* of its first cause, if that needs the others; else negative */
};

struct ana_plan {
    const struct ana_survey *survey;
    ARRAY(struct ana_proposal *) proposals;
    ARRAY(struct pearl_change *) changes;
    ARRAY(void *) blocks;
    uint8_t *is_handed_out;  /* by call path: who gets this work is decided as the program runs */
    uint8_t *is_pool_task;   /* by call path: the same among the threads or workers of a rank */
    struct ana_pieces pool;  /* the largest that a master hands out to ranks; no pieces if there is none */
    struct ana_steps *steps; /* made when first needed */
};

/* These three are not collective. The plan owns what they return, which starts zeroed. */
struct ana_proposal *ana_propose(struct ana_plan *plan, enum remedy remedy, enum finding_kind kind,
                                 const struct pearl_change *change);
struct pearl_change *ana_new_change(struct ana_plan *plan, enum pearl_change_kind kind, bool is_local);
void *ana_allocate(struct ana_plan *plan, size_t count, size_t size);

/* Not collective. A change that drops some kinds of need on all call paths. */
struct pearl_change *ana_drop_everywhere(struct ana_plan *plan, enum pearl_change_kind kind, uint32_t need_kinds);

/* Adjustments may be added in any order, and are then sorted. These ticks are as the replay has them. */
static inline void ana_adjust_scaled(const struct ana_plan *plan, struct pearl_change *change, uint32_t location,
                                     uint32_t event, double ticks)
{
    if (ticks != 0)
        array_push(&change->locations[location - plan->survey->trace->first_location].adjustments,
                   (struct pearl_adjustment){event, (float)ticks});
}

/* The same for ticks as they were recorded. */
static inline void ana_adjust(const struct ana_plan *plan, struct pearl_change *change, uint32_t location,
                              uint32_t event, double ticks)
{
    const struct pearl_trace *trace = plan->survey->trace;
    double factor = pearl_mean_factor_at(trace, pearl_location(trace, location), event ? event - 1 : 0);
    ana_adjust_scaled(plan, change, location, event, factor * ticks);
}
void ana_sort_adjustments(const struct ana_plan *plan, struct pearl_change *change);

/* The call paths with a notable share of the amounts, the largest first. */
ana_cause_array ana_largest_causes(const double *amounts, size_t count);

/* Not collective. Whether Python's threads take turns for much of that work, so that dividing it anew gains nothing. */
bool ana_is_serialised_by_gil(const struct ana_survey *survey, uint64_t work);

void ana_plan_free(struct ana_plan *plan);

/* The families. Pools come first, as their work is not to be balanced. */
void ana_propose_for_pools(struct ana_plan *plan);
void ana_propose_for_worker_pools(struct ana_plan *plan);
void ana_propose_balance(struct ana_plan *plan);
void ana_propose_for_calls(struct ana_plan *plan);
void ana_propose_for_teams(struct ana_plan *plan);
void ana_propose_for_posix_threads(struct ana_plan *plan);
void ana_propose_for_gil(struct ana_plan *plan);
void ana_propose_for_serial_code(struct ana_plan *plan);
void ana_propose_for_costs(struct ana_plan *plan);
void ana_propose_for_idle_devices(struct ana_plan *plan);
void ana_propose_for_device_costs(struct ana_plan *plan);
#endif
