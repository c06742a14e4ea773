/* The parts of analysis.json that say when: the steps and phases, each finding's course, and which part of the trace
 * was analysed. */
#include "analyzer/loop/course.h"
#include "analyzer/report/parts.h"

enum { MOST_BINS = 200 }; /* and one more for each gap */

static json_t *list_bins(const struct report_writer *report, const struct ana_loop *loop)
{
    const struct ana_loop_step *all = loop->steps.items;
    size_t size = (loop->steps.count + MOST_BINS - 1) / MOST_BINS;
    json_t *bins = json_array();
    for (size_t first = 0, end = 0; first < loop->steps.count; first = end) {
        while (end < min_u64(first + size, loop->steps.count) && all[end].number - all[first].number == end - first)
            end++;
        double each = (double)(all[end - 1].end - all[first].begin) / (double)(end - first);
        json_array_append_new(bins, json_pack("[IIo]", (json_int_t)all[first].number, (json_int_t)all[end - 1].number,
                                              report_seconds(report, each)));
    }
    return bins;
}

static json_t *list_phases(const struct report_writer *report, const struct ana_loop *loop)
{
    static const char *const names[] = {"set-up", "steady", "final"};
    const uint64_t edges[] = {0, loop->begin, loop->end, report->trace->length};
    json_t *phases = json_array();
    for (size_t i = 0; i < LENGTH(names); i++)
        if (edges[i] < edges[i + 1])
            json_array_append_new(phases, json_pack("{ss so so}", "name", names[i], "begin",
                                                    report_seconds(report, (double)edges[i]), "end",
                                                    report_seconds(report, (double)edges[i + 1])));
    return phases;
}

static json_t *describe_course(const struct report_writer *report, const struct ana_course *course, bool moves)
{
    static const char *const names[ANA_COURSE_KINDS] = {
        [ANA_THROUGHOUT] = "throughout", [ANA_GROWING] = "growing",   [ANA_SHRINKING] = "shrinking",
        [ANA_IN_WINDOW] = "window",      [ANA_PERIODIC] = "periodic", [ANA_IN_SET_UP] = "set-up",
        [ANA_IN_FINAL] = "final"};
    bool is_in_loop = course->kind != ANA_IN_SET_UP && course->kind != ANA_IN_FINAL;
    json_t *when = json_pack("{ss sf sf sb}", "pattern", names[course->kind], "share", course->share, "share_of_steps",
                             course->share_of_steps, "moves", moves && is_in_loop);
    if (course->kind == ANA_GROWING || course->kind == ANA_SHRINKING)
        json_object_update_new(when, json_pack("{so so}", "from_seconds", report_seconds(report, course->from),
                                               "to_seconds", report_seconds(report, course->to)));
    else if (course->kind == ANA_IN_WINDOW)
        json_object_update_new(when, json_pack("{sb sI sI}", "is_estimated",
                                               course->is_rough || report->results->loop->gaps, "first_step",
                                               (json_int_t)course->first, "last_step", (json_int_t)course->last));
    else if (course->kind == ANA_PERIODIC)
        json_object_set_new(when, "period", json_integer((json_int_t)course->period));
    return when;
}

static void add_courses(const struct report_writer *report, json_t *findings)
{
    const struct ana_conclusions *conclusions = report->results->conclusions;
    for (size_t i = 0; i < conclusions->findings.count; i++) {
        const struct ana_losses *losses = &report->results->losses[i];
        struct ana_course course = ana_find_course(report->results->loop, losses);
        if (course.kind)
            json_object_set_new(json_array_get(findings, i), "when", describe_course(report, &course, losses->moves));
    }
}

void report_add_steps(const struct report_writer *report, json_t *analysis)
{
    const struct ana_loop *loop = report->results->loop;
    const struct pearl_part *part = &report->trace->part;
    uint32_t marker = ana_global_marker(report->trace, loop);
    if (report->is_root && loop->count)
        add_courses(report, json_object_get(json_object_get(analysis, "replay"), "findings"));
    if (report->is_root && loop->count)
        json_object_update_new(analysis, json_pack("{s{sI sb sb si so} so}", "steps", "count", (json_int_t)loop->count,
                                                   "is_estimated", loop->gaps > 0, "is_open", loop->is_open, "cnode",
                                                   (int)report->cnodes[marker], "bins", list_bins(report, loop),
                                                   "phases", list_phases(report, loop)));
    if (report->is_root && part->is_cut)
        json_object_set_new(analysis, "part",
                            json_pack("{so so so}", "from", report_seconds(report, (double)part->from), "to",
                                      report_seconds(report, (double)part->to), "trace_seconds",
                                      report_seconds(report, (double)part->whole_length)));
}
