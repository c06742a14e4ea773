/* The part of analysis.json that the replay has concluded: findings, remedies and gains. On rank 0 alone. */
#include "analyzer/report/parts.h"
#include "cube_writer/json.h"

#include <math.h>

enum { MOST_TURNS = 8 };

/* The metric that holds the time which a proposal is about. */
static enum metric_id metric_of(const struct report_writer *report, const struct ana_proposal *proposal, uint32_t path)
{
    const struct ana_survey *survey = &report->results->conclusions->survey;
    if (proposal->kind == FINDING_KERNEL)
        return METRIC_comp_kernel;
    if (proposal->kind != FINDING_OPENMP || survey->metrics[path] != METRIC_comp)
        return metric_for_call(survey->metrics[path], ana_region_at(survey, path)->properties.kind);
    return survey->sums[path].parts[TIME_IN_OPENMP] > survey->sums[path].management ? METRIC_comp_openmp
                                                                                    : METRIC_omp_management;
}

static json_t *list_causes(const struct report_writer *report, const struct ana_proposal *proposal, double gain)
{
    json_t *causes = json_array();
    ARRAY_EACH (cause, &proposal->causes) {
        uint32_t unit = proposal->units ? proposal->units[cause->path] : cause->path;
        json_array_append_new(
            causes, json_pack("{si ss so so*}", "cnode", (int)report->cnodes[cause->path], "metric",
                              metric_table[metric_of(report, proposal, cause->path)].name, "gain_seconds",
                              report_seconds(report, cause->share * gain), "within",
                              unit == cause->path ? NULL : json_pack("{si}", "cnode", (int)report->cnodes[unit])));
    }
    return causes;
}

static json_t *describe_pieces(const struct report_writer *report, const struct ana_pieces *pieces)
{
    return !pieces->count
               ? NULL
               : json_pack("{sI sI so sI sb sb}", "count", (json_int_t)pieces->count, "workers",
                           (json_int_t)pieces->workers, "longest_seconds",
                           report_seconds(report, (double)pieces->longest), "rank", (json_int_t)pieces->process,
                           "dependences", pieces->have_dependences, "pooled", pieces->are_pooled);
}

static json_t *describe_remedy(const struct report_writer *report, const struct ana_proposal *proposal)
{
    uint32_t path =
        proposal->path == PEARL_NONE && proposal->causes.count ? proposal->causes.items->path : proposal->path;
    return json_pack("{ss ss so sb so* so* so* so*}", "remedy", remedies[proposal->remedy].key, "kind",
                     finding_kinds[proposal->kind].key, "gain_seconds", report_seconds(report, proposal->gain),
                     "gain_is_bound", proposal->is_bound, "cnode",
                     path == PEARL_NONE ? NULL : json_integer(report->cnodes[path]), "places",
                     proposal->places > 1 ? json_integer(proposal->places) : NULL, "pieces",
                     describe_pieces(report, &proposal->pieces), "gain_alone_seconds",
                     proposal->gain_alone < 0 ? NULL : report_seconds(report, proposal->gain_alone));
}

static json_t *describe_turns(const index_array *turns)
{
    if (turns->count < 2)
        return NULL;
    json_t *first = json_array();
    for (size_t i = 0; i < min_u64(turns->count, MOST_TURNS); i++)
        json_array_append_new(first, json_integer(turns->items[i]));
    return json_pack("{so sI sI}", "first", first, "last", (json_int_t)*array_last(turns), "count",
                     (json_int_t)turns->count);
}

static json_t *describe_finding(const struct report_writer *report, const struct ana_finding *finding)
{
    json_t *offered = json_array();
    for (size_t i = 0; i < finding->count; i++) {
        json_t *remedy = describe_remedy(report, finding->remedies[i]);
        if (finding->remedies[i] != finding->diagnosis && finding->remedies[i]->remedy == REMEDY_BALANCE)
            json_object_set_new(remedy, "causes",
                                list_causes(report, finding->remedies[i], finding->remedies[i]->gain));
        json_array_append_new(offered, remedy);
    }
    return json_pack("{ss so so sb sb so*}", "kind", finding_kinds[finding->diagnosis->kind].key, "causes",
                     list_causes(report, finding->diagnosis, finding->remedies[0]->gain), "remedies", offered, "recurs",
                     finding->recurs, "is_jitter", finding->is_jitter, "turns", describe_turns(&finding->turns));
}

static json_t *describe_speed_up(const struct report_writer *report, struct ana_speed_up speed_up)
{
    return speed_up.path == PEARL_NONE ? NULL
                                       : json_pack("{si so}", "cnode", (int)report->cnodes[speed_up.path],
                                                   "gain_seconds", report_seconds(report, speed_up.gain));
}

static json_t *describe_answer(const struct report_writer *report, const struct ana_answer *answer)
{
    json_t *bottleneck = answer->bottleneck ? describe_remedy(report, answer->bottleneck) : NULL;
    json_object_del(bottleneck, "gain_seconds"); /* which is that in the recorded run */
    if (bottleneck && answer->place != PEARL_NONE)
        json_object_set_new(bottleneck, "cnode", json_integer(report->cnodes[answer->place]));
    return json_pack("{so so so so* so*}", "changes", cube_json_text(answer->changes), "seconds",
                     report_seconds(report, answer->ticks), "gain_seconds", report_seconds(report, answer->gain),
                     "bottleneck", bottleneck, "hottest", describe_speed_up(report, answer->hottest));
}

json_t *report_conclusions(const struct report_writer *report)
{
    const struct ana_conclusions *conclusions = report->results->conclusions;
    json_t *findings = json_array(), *tried = json_array(), *speed_ups = json_array(), *answers = json_array();
    ARRAY_EACH (finding, &conclusions->findings)
        json_array_append_new(findings, describe_finding(report, finding));
    ARRAY_EACH (proposal, &conclusions->plan.proposals)
        if ((*proposal)->remedy == REMEDY_REMOVE_BARRIER || (*proposal)->remedy == REMEDY_WAIT_LATER)
            json_array_append_new(tried, describe_remedy(report, *proposal));
    ARRAY_EACH (speed_up, &conclusions->speed_ups)
        json_array_append_new(speed_ups, describe_speed_up(report, *speed_up));
    ARRAY_EACH (answer, &conclusions->answers)
        json_array_append_new(answers, describe_answer(report, answer));
    return json_pack("{so so so so so so* so}", "judged_seconds", report_seconds(report, conclusions->judged),
                     "findings", findings, "gain_together_seconds", report_seconds(report, conclusions->gain_together),
                     "tried", tried, "speed_ups", speed_ups, "pool", describe_pieces(report, &conclusions->plan.pool),
                     "what_if", answers);
}
