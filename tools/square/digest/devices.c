/* What the devices did, and where the hosts waited for them, in a line. */
#include "tools/square/digest/digest.h"
#include "tools/square/findings/findings.h"

#include <math.h>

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
    waiting = fmax(waiting, sum_of(seconds, report->cube->region_count)); /* a long run scales the two apart */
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

/* Such as building kernels, or making a context: their seconds per rank, and the name of the longest. */
static double other_calls(struct report *report, const char **longest)
{
    double *seconds = by_region(report, METRIC_cuda_time, false),
           *opencl = by_region(report, METRIC_opencl_time, false);
    double *waiting = by_region(report, METRIC_gpu_wait, false);
    for (uint32_t i = 0; i < report->cube->region_count; i++)
        seconds[i] += opencl[i] - waiting[i];
    uint32_t *order = order_by_size(seconds, report->cube->region_count);
    double each = ratio(sum_of(seconds, report->cube->region_count), report->ranks);
    *longest = each > 0 ? say_name(report->cube->regions[order[0]].name, 32) : "";
    free(order);
    free(waiting);
    free(opencl);
    free(seconds);
    return each;
}

static const char *say_other_calls(struct report *report)
{
    const char *longest;
    double each = other_calls(report, &longest);
    return each < leading_gain(report)
               ? ""
               : say("; calls take %s%s, most in %s", say_seconds(each),
                     report_total(report, METRIC_gpu_wait) > 0 ? " apart from that" : "", longest);
}

const char *say_loss_at_devices(struct report *report, const json_t *efficiency, double tolerated)
{
    const json_t *devices = json_object_get(efficiency, "devices");
    if (!devices)
        return NULL;
    const char *longest;
    double in_calls = ratio(other_calls(report, &longest), report->ranked_seconds);
    double uneven = number_at(devices, "parallel") * (ratio(1, number_at(devices, "load_balance")) - 1);
    if (fmax(in_calls, uneven) <= tolerated)
        return NULL;
    return in_calls > uneven
               ? say("Calls to devices take %s of the run apart from waiting, most in %s.", say_percent(in_calls),
                     longest)
               : say("The devices have uneven work: the busiest computes for %s of the run more than the mean.",
                     say_percent(uneven));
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
