/* Assembles analysis.json, as doc/report-format.md describes it, from the parts that the files beside this one make. */
#include "analyzer/report/parts.h"
#include "cube_writer/json.h"
#include "pearl/scale.h"

#include <math.h>

enum { FORMAT = 1, MOST_DAMAGED_FILES = 1000 };

json_t *report_seconds(const struct report_writer *report, double ticks)
{
    return json_real(pearl_seconds(report->defs, round(ticks)));
}

static json_t *list_patterns(const struct report_writer *report)
{
    const struct ana_patterns *patterns = report->results->patterns;
    json_t *list = json_array();
    for (uint32_t i = 0; i < patterns->count; i++) {
        const struct ana_pattern *pattern = &patterns->all[i];
        uint64_t count = 0;
        uint64_t total = 0;
        ARRAY_EACH (entry, &report->results->ranking->all)
            if (entry->pattern == i) {
                count += report_instances(report, entry->path, entry->count);
                total += pattern->is.unit == TARRY_TICKS ? entry->total : 0;
            }
        if (count)
            json_array_append_new(
                list, json_pack("{ss so so so sI so ss so sb}", "metric", pattern->is.name, "title",
                                cube_json_text(pattern->is.title), "meaning", cube_json_text(pattern->is.meaning),
                                "advice", cube_json_text(pattern->is.advice), "instances", (json_int_t)count, "seconds",
                                report_seconds(report, (double)total), "role",
                                pattern->delay     ? "wait"
                                : pattern->is_part ? "part"
                                                   : "other",
                                "parent", cube_json_text(pattern->is.parent ? pattern->is.parent : ""), "user",
                                pattern->is_users));
    }
    return list;
}

static void add_problem(json_t *list, const char *kind, uint64_t count, const char *text)
{
    json_array_append_new(
        list, json_pack("{ss sI so}", "kind", kind, "count", (json_int_t)count, "text", cube_json_text(text)));
}

static json_t *list_problems(const struct pearl_problems *problems)
{
    json_t *list = json_array();
    size_t named = min_u64(problems->damaged_files.count, MOST_DAMAGED_FILES);
    for (size_t i = 0; i < named; i++)
        add_problem(list, "damaged_files", 1, problems->damaged_files.items[i]);
    if (named < problems->damaged_files.count)
        add_problem(list, "damaged_files", problems->damaged_files.count - named,
                    "More files are damaged; scout's messages name them.");
    for (int kind = 0; kind < PEARL_PROBLEM_KINDS; kind++) {
        if (!problems->of[kind].count)
            continue;
        char *sentence = pearl_problem_sentence(problems, kind);
        add_problem(list, pearl_problem_name(kind), problems->of[kind].count, sentence);
        free(sentence);
    }
    return list;
}

static json_t *list_incomplete_ranks(const struct report_writer *report)
{
    byte_array own = {0};
    ARRAY_EACH (process, &report->trace->processes)
        if (process->is_incomplete)
            array_append(&own, &process->rank, sizeof process->rank);
    byte_array all = communicator_concatenate(report->trace->world, &own);
    json_t *ranks = report->is_root ? json_array() : NULL;
    for (size_t i = 0; ranks && i < all.count / sizeof(uint32_t); i++)
        json_array_append_new(ranks, json_integer(((const uint32_t *)all.items)[i]));
    array_free(&all);
    return ranks;
}

json_t *report_analysis(const struct report_writer *report)
{
    const struct ana_results *results = report->results;
    const struct pearl_trace *trace = report->trace;
    uint64_t begin = results->window->last_init_leave;
    uint64_t end = results->window->finalized ? max_u64(begin, results->window->last_finalize_enter) : trace->length;
    json_t *efficiency = report_efficiency(report);
    json_t *waits = report_waits(report);
    report_add_worst_waits(report, waits);
    json_t *matrix = report_matrix(report);
    json_t *over_time = report_waiting_over_time(report);
    json_t *incomplete = list_incomplete_ranks(report);
    if (!report->is_root)
        return NULL;
    json_int_t threads = report->defs->cpu_thread_count;
    json_t *window = json_pack("{so so so so}", "begin", report_seconds(report, (double)begin), "end",
                               report_seconds(report, (double)end), "init_seconds",
                               report_seconds(report, (double)results->window->init_ticks), "finalize_seconds",
                               report_seconds(report, (double)results->window->finalize_ticks));
    json_t *clocks =
        json_pack("{sI so sb sI}", "violations", (json_int_t)results->clocks->recorded.count, "worst_seconds",
                  report_seconds(report, (double)results->clocks->recorded.worst), "corrected",
                  results->clocks->corrected, "remaining", (json_int_t)results->clocks->remaining.count);
    return json_pack("{si so sI sI sI so so* so so so so so so so so sb so so*}", "format", FORMAT, "seconds",
                     report_seconds(report, (double)pearl_scaled_length(trace)), "processes",
                     (json_int_t)report->defs->processes.count, "threads", threads, "events",
                     (json_int_t)trace->event_count, "window", window, "efficiency", efficiency, "patterns",
                     list_patterns(report), "waits", waits, "unattributed_seconds",
                     report_seconds(report, results->delay_costs->unattributed), "matrix", matrix, "waiting_over_time",
                     over_time, "clocks", clocks, "problems", list_problems(&trace->problems), "incomplete_ranks",
                     incomplete, "ends_early", trace->ends_early, "replay", report_conclusions(report), "scaling",
                     report_scaling(report));
}
