/* What the devices did, and where the hosts waited for them, in a line. */
#include "tools/square/digest/digest.h"
#include "tools/square/findings/findings.h"

#define NAMED_OPERATIONS 3

/* Sums over the call paths of each region. The caller frees the result. */
static double *by_region(struct report *report, enum metric_id metric, bool of_operations)
{
    double *sums = xcalloc(report->cube->region_count, sizeof *sums);
    for (uint32_t path = 0; path < report->cube->path_count; path++)
        if ((region_model(report_region(report, path)->properties.kind) == MODEL_DEVICE) == of_operations)
            sums[report->cube->paths[path].region] += report_totals(report, metric)[path];
    return sums;
}

static const char *say_awaited(struct report *report, double waiting)
{
    double *seconds = by_region(report, METRIC_delay_gpu, true);
    uint32_t *order = order_by_size(seconds, report->cube->region_count), count = 0;
    const char *text = "";
    for (; count < report->cube->region_count && seconds[order[count]] > 0; count++)
        if (count < NAMED_OPERATIONS)
            text = say("%s%s%s (%s)", text, count ? ", " : ", for ",
                       say_name(report->cube->regions[order[count]].name, 32),
                       say_percent(ratio(seconds[order[count]], waiting)));
    free(order);
    free(seconds);
    return count > NAMED_OPERATIONS ? say("%s and %u more", text, count - NAMED_OPERATIONS) : text;
}

static const char *say_waiting(struct report *report)
{
    double waiting = report_total(report, METRIC_gpu_wait);
    if (waiting <= 0)
        return "";
    double *seconds = by_region(report, METRIC_gpu_wait, false);
    uint32_t *order = order_by_size(seconds, report->cube->region_count);
    const char *text = say("; %s waits %s, %s of it in %s%s", report->ranks > 1 ? "a rank" : "the host",
                           say_seconds(ratio(waiting, report->ranks)), say_percent(ratio(seconds[order[0]], waiting)),
                           say_name(report->cube->regions[order[0]].name, 32), say_awaited(report, waiting));
    free(order);
    free(seconds);
    return text;
}

/* Such as building kernels, or making a context. */
static const char *say_other_calls(struct report *report)
{
    double *seconds = by_region(report, METRIC_cuda_time, false),
           *opencl = by_region(report, METRIC_opencl_time, false);
    double *waiting = by_region(report, METRIC_gpu_wait, false);
    for (uint32_t i = 0; i < report->cube->region_count; i++)
        seconds[i] += opencl[i] - waiting[i];
    uint32_t *order = order_by_size(seconds, report->cube->region_count);
    double each = ratio(sum_of(seconds, report->cube->region_count), report->ranks);
    const char *text = each < leading_gain(report)
                           ? ""
                           : say("; calls take %s%s, most in %s", say_seconds(each),
                                 report_total(report, METRIC_gpu_wait) > 0 ? " apart from that" : "",
                                 say_name(report->cube->regions[order[0]].name, 32));
    free(order);
    free(waiting);
    free(opencl);
    free(seconds);
    return text;
}

const char *say_devices(struct report *report)
{
    static const struct {
        enum metric_id metric;
        const char *words;
    } parts[] = {{METRIC_gpu_kernel, "kernels"},
                 {METRIC_gpu_copy, "copies"},
                 {METRIC_gpu_communication, "communication"},
                 {METRIC_gpu_idle, "idle"}};
    const char *text = "";
    for (size_t i = 0; i < LENGTH(parts); i++) {
        double seconds = ratio(report_total(report, parts[i].metric), report->ranks);
        double bytes =
            parts[i].metric == METRIC_gpu_copy ? ratio(report_total(report, METRIC_gpu_bytes), report->ranks) : 0;
        if (seconds > 0)
            text = say("%s%s%s %s%s", text, *text ? ", " : "", parts[i].words, say_seconds(seconds),
                       bytes > 0 ? say(" (%s)", say_bytes(bytes)) : "");
    }
    return *text ? say("%s%s%s%s", text, report->ranks > 1 ? " per rank" : "", say_waiting(report),
                       say_other_calls(report))
                 : "";
}
