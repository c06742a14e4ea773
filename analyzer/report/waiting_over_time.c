/* The histogram of waiting in analysis.json: the fraction of time that each bin of ranks waits, in equal steps of
 * the run. */
#include "analyzer/report/parts.h"
#include "pearl/scale.h"

#include <math.h>

enum { MOST_ROWS = 256, STEPS = 100 };

json_t *report_waiting_over_time(const struct report_writer *report)
{
    const struct pearl_defs *defs = report->defs;
    size_t bin = (defs->processes.count + MOST_ROWS - 1) / MOST_ROWS;
    size_t rows = (defs->processes.count + bin - 1) / bin;
    uint64_t step = max_u64(1, (report->trace->length + STEPS - 1) / STEPS);
    uint64_t(*waiting)[STEPS + 1] = xcalloc(rows, sizeof *waiting); /* the last column counts threads */
    ARRAY_EACH (location, &report->results->waits->locations) {
        uint64_t *row = waiting[location->trace->process->rank / bin];
        row[STEPS] += defs->locations.items[location->number].type == PEARL_CPU_THREAD;
        ANA_EACH_WAIT (wait, location) {
            uint64_t begin = ana_wait_begin(location, wait);
            uint64_t end = pearl_spread_time(report->trace, begin + wait->ticks);
            begin = pearl_spread_time(report->trace, begin);
            for (uint64_t i = begin / step; i < STEPS && i * step < end; i++)
                row[i] += min_u64(end, (i + 1) * step) - max_u64(begin, i * step);
        }
    }
    communicator_reduce_u64(report->trace->world, REDUCE_SUM, (uint64_t *)waiting, rows * (STEPS + 1));
    json_t *list = report->is_root ? json_array() : NULL;
    for (size_t row = 0; list && row < rows; row++) {
        json_t *fractions = json_array();
        double available = (double)step * (double)max_u64(1, waiting[row][STEPS]);
        for (size_t i = 0; i < STEPS; i++)
            json_array_append_new(fractions,
                                  json_real(fmin(1, round(1e4 * (double)waiting[row][i] / available) / 1e4)));
        json_array_append_new(list, fractions);
    }
    free(waiting);
    return list ? json_pack("{si so si so}", "begin", 0, "end", report_seconds(report, (double)report->trace->length),
                            "bin", (int)bin, "rows", list)
                : NULL;
}
