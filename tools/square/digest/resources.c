/* What the run used: one labelled line each for devices, counters, files and memory. */
#include "tools/square/digest/digest.h"

#define LISTED_COUNTERS 4
#define LISTED_FILES 2

static void add(json_t *lines, const char *label, const char *text)
{
    if (*text)
        json_array_append_new(lines, json_pack("{ss ss}", "label", label, "text", text));
}

static const char *append(const char *list, const char *separator, const char *item)
{
    return say("%s%s%s", list, *list ? separator : "", item);
}

static const char *say_mostly(struct report *report, enum metric_id metric)
{
    uint32_t path = report_largest(report, metric);
    if (path == CUBE_NONE)
        return "";
    uint32_t parent = report->cube->paths[path].links.parent;
    const struct cube_region *region = report_region(report, path);
    if (parent != CUBE_NONE && region->properties.is_api_call)
        region = report_region(report, parent);
    return say(", most in %s", say_name(region->name, 36));
}

static bool is_counter(const struct cube_metric *metric)
{
    if (metric->id && !metric_table[metric->id].is_counter)
        return false;
    return !metric->hidden && metric->type != CUBE_MINIMUM && metric->type != CUBE_MAXIMUM;
}

static bool is_pattern(const struct report *report, const char *metric)
{
    size_t i;
    const json_t *pattern;
    json_array_foreach (json_object_get(report->analysis, "patterns"), i, pattern)
        if (strcmp(text_at(pattern, "metric"), metric) == 0)
            return true;
    return false;
}

static const char *say_counters(struct report *report)
{
    const char *text = "";
    double instructions = report_total(report, METRIC_PAPI_TOT_INS), cycles = report_total(report, METRIC_PAPI_TOT_CYC);
    if (instructions > 0 && cycles > 0)
        text = say("%.2f instructions per cycle", instructions / cycles);
    size_t count = 0;
    for (uint32_t id = 0; id != CUBE_NONE; id = report->cube->metrics[id].links.next_sibling) {
        const struct cube_metric *metric = &report->cube->metrics[id];
        if (is_counter(metric) && !is_pattern(report, metric->name) && count++ < LISTED_COUNTERS)
            text = append(
                text, ", ",
                say("%s %s", say_within(metric->name, 40), say_amount(report_total_at(report, id), metric->unit)));
    }
    return count > LISTED_COUNTERS ? say("%s, and %zu more", text, count - LISTED_COUNTERS) : text;
}

static const char *say_files(struct report *report)
{
    double read = report_total(report, METRIC_io_bytes_read), written = report_total(report, METRIC_io_bytes_written);
    const char *text = "", *busiest = "";
    if (read + written > 0)
        text = say("%s read, %s written%s", say_bytes(read), say_bytes(written),
                   say_mostly(report, read > written ? METRIC_io_bytes_read : METRIC_io_bytes_written));
    const json_t *files = json_object_get(report->run, "files");
    for (size_t i = 0; i < json_array_size(files) && i < LISTED_FILES; i++) {
        const json_t *file = json_array_get(files, i);
        busiest = append(busiest, ", ",
                         say("%s (%s, %s)", say_place(text_at(file, "path"), 0),
                             say_bytes(number_at(file, "bytes_read") + number_at(file, "bytes_written")),
                             say_seconds(number_at(file, "seconds"))));
    }
    return *busiest ? append(text, "; ", say("busiest: %s", busiest)) : text;
}

static const char *say_memory(struct report *report)
{
    const json_t *processes = json_object_get(report->run, "processes"), *process, *largest = NULL;
    double sum = 0;
    size_t i;
    json_array_foreach (processes, i, process) {
        sum += number_at(process, "peak_memory_bytes");
        if (number_at(process, "peak_memory_bytes") > number_at(largest, "peak_memory_bytes"))
            largest = process;
    }
    const char *text = largest ? say("peak %s", say_bytes(number_at(largest, "peak_memory_bytes"))) : "";
    if (largest && json_array_size(processes) > 1)
        text = say("%s on rank %.0f, %s on average", text, number_at(largest, "rank"),
                   say_bytes(sum / json_array_size(processes)));
    double allocations = report_total(report, METRIC_memory_allocations);
    if (allocations > 0)
        text = append(text, "; ",
                      say("%s of %s in all%s", say_counted(allocations, "allocation"),
                          say_bytes(report_total(report, METRIC_memory_bytes_allocated)),
                          say_mostly(report, METRIC_memory_bytes_allocated)));
    return text;
}

json_t *digest_resources(struct report *report)
{
    json_t *lines = json_array();
    add(lines, "Devices", say_devices(report));
    add(lines, "Libraries", say_libraries(report));
    add(lines, "Counters", say_counters(report));
    add(lines, "File I/O", say_files(report));
    add(lines, "Memory", say_memory(report));
    double expected = number_at(report->run, "expected_trace_bytes");
    if (expected > 0)
        add(lines, "Trace", say("a trace of this run (scan -t) would take about %s", say_bytes(expected)));
    return lines;
}
