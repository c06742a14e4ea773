/* Reads the findings that scout has stored in analysis.json. What a later release has added to them is left out. */
#include "tools/square/findings/findings.h"

#define WHOLE_SHARE 0.95

bool remedy_read(const struct report *report, const json_t *stored, struct offered_remedy *remedy)
{
    *remedy =
        (struct offered_remedy){remedy_named(text_at(stored, "remedy")), finding_kind_named(text_at(stored, "kind")),
                                report_path_of(report, stored),          number_at(stored, "gain_seconds"),
                                flag_at(stored, "gain_is_bound"),        stored};
    return remedy->remedy < REMEDY_COUNT && remedy->kind < FINDING_KIND_COUNT;
}

cause_array causes_read(const struct report *report, const json_t *stored)
{
    cause_array causes = {0};
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(stored, "causes"), i, entry) {
        const json_t *within = json_object_get(entry, "within");
        struct cause cause = {report_path_of(report, entry), metric_named(text_at(entry, "metric")),
                              number_at(entry, "gain_seconds"), report_path_of(report, within ? within : entry)};
        if (cause.path != CUBE_NONE && cause.within != CUBE_NONE && cause.metric && report->selected[cause.path])
            array_push(&causes, cause);
    }
    return causes;
}

/* A remedy of which only some causes are selected was not replayed, and gets their share of its gain. */
static void add_remedies(const struct report *report, struct finding *finding)
{
    double all = 0, selected = 0;
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(finding->stored, "causes"), i, entry)
        all += number_at(entry, "gain_seconds");
    ARRAY_EACH (cause, &finding->causes)
        selected += cause->gain;
    json_array_foreach (json_object_get(finding->stored, "remedies"), i, entry) {
        struct offered_remedy remedy;
        if (!remedy_read(report, entry, &remedy))
            continue;
        bool is_at_call = remedies[remedy.remedy].is_one_line && remedy.path != CUBE_NONE;
        if (!is_at_call && all > 0 && selected < WHOLE_SHARE * all && finding->causes.count) {
            remedy.gain *= selected / all;
            remedy.path = finding->causes.items->path;
            remedy.is_bound = true;
        }
        if (remedy.path == CUBE_NONE || report->selected[remedy.path] || (!is_at_call && finding->causes.count))
            array_push(&finding->remedies, remedy);
    }
}

finding_array findings_read(struct report *report)
{
    finding_array findings = {0};
    size_t i;
    const json_t *stored;
    json_array_foreach (json_object_get(replay_of(report), "findings"), i, stored) {
        struct finding finding = {.kind = finding_kind_named(text_at(stored, "kind")),
                                  .causes = causes_read(report, stored),
                                  .stored = stored};
        add_remedies(report, &finding);
        if (finding.kind < FINDING_KIND_COUNT && finding.remedies.count) {
            array_push(&findings, finding);
            continue;
        }
        array_free(&finding.causes);
        array_free(&finding.remedies);
    }
    return findings;
}
