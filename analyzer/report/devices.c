/* POP's efficiencies of the devices: their share of the run in kernels, as load balance times communication times
 * orchestration. The last is lost while even the busiest has nothing to do. */
#include "pearl/devices.h"
#include "analyzer/report/parts.h"
#include "pearl/scale.h"

#include <math.h>

enum device_figure { IN_KERNELS, BUSY, DEVICES, DEVICE_FIGURES };

/* Streams that work at the same time count once. */
static void measure(const struct pearl_trace *trace, const struct pearl_device *device, uint64_t *figures)
{
    uint64_t until[BUSY + 1] = {0};
    ARRAY_EACH (each, &device->operations)
        for (int figure = pearl_is_transfer(trace, (*each)->begin) ? BUSY : IN_KERNELS; figure <= BUSY; figure++) {
            uint64_t end = pearl_end_of(trace, *each), begin = max_u64(until[figure], pearl_begin_of(trace, *each));
            figures[figure] += pearl_scaled(trace, pearl_location(trace, (*each)->begin.location), (*each)->begin.event,
                                            excess_u64(end, begin));
            until[figure] = max_u64(until[figure], end);
        }
    figures[DEVICES] = 1;
}

json_t *report_device_efficiency(const struct report_writer *report)
{
    uint64_t sum[DEVICE_FIGURES] = {0}, most[DEVICE_FIGURES] = {0};
    ARRAY_EACH (device, report->results->conclusions->survey.evidence->devices) {
        uint64_t figures[DEVICE_FIGURES] = {0};
        if (!device->process->is_incomplete)
            measure(report->trace, device, figures);
        for (int i = 0; i < DEVICE_FIGURES; i++) {
            sum[i] += figures[i];
            most[i] = max_u64(most[i], figures[i]);
        }
    }
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, sum, DEVICE_FIGURES);
    communicator_reduce_u64(report->trace->world, REDUCE_MAX, most, DEVICE_FIGURES);
    if (!report->is_root || !most[IN_KERNELS])
        return NULL;
    double run_time = fmax(report->results->conclusions->judged, (double)most[BUSY]);
    double mean = (double)sum[IN_KERNELS] / (double)sum[DEVICES];
    return json_pack("{sI sf sf sf sf}", "count", (json_int_t)sum[DEVICES], "parallel", mean / run_time, "load_balance",
                     mean / (double)most[IN_KERNELS], "communication", (double)most[IN_KERNELS] / (double)most[BUSY],
                     "orchestration", (double)most[BUSY] / run_time);
}
