/* trace.stat: the distribution of each pattern's instances, and the most severe ones. The quartiles are exact: a
 * distributed radix selection finds them, so the samples stay on their ranks. */
#include "analyzer/report/parts.h"
#include "common/sort.h"

#include <inttypes.h>
#include <math.h>

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS, QUANTILES = 3, WANTED = 2 * QUANTILES, MOST_SEVERE = 5 };

static const enum metric_id listed[] = {
    METRIC_mpi_latesender,
    METRIC_mpi_latesender_wo,
    METRIC_mpi_latereceiver,
    METRIC_mpi_wait_nxn,
    METRIC_mpi_barrier_wait,
    METRIC_mpi_earlyreduce,
    METRIC_mpi_earlyscan,
    METRIC_mpi_latebroadcast,
    METRIC_mpi_barrier_completion,
    METRIC_mpi_nxn_completion,
    METRIC_omp_ebarrier_wait,
    METRIC_omp_ibarrier_wait,
    METRIC_omp_lock_contention_api,
    METRIC_omp_lock_contention_critical,
    METRIC_pthread_lock_contention_mutex_lock,
    METRIC_pthread_lock_contention_conditional,
};

struct sample_distribution {
    uint64_t count, sum, minimum, maximum;
    double variance, quartiles[QUANTILES];
};

/* Finds the samples at the given positions in the sorted order of all ranks' samples, a digit at a time. Those that
 * are still in question move to the front. */
static void select_samples(const struct communicator *world, tick_array *samples, uint64_t maximum,
                           const uint64_t positions[WANTED], uint64_t found[WANTED])
{
    uint64_t remaining[WANTED]; /* the positions among the samples that start with the digits found so far */
    memcpy(remaining, positions, sizeof remaining);
    memset(found, 0, WANTED * sizeof *found);
    size_t in_question = samples->count;
    int shift = 0;
    while (maximum >> shift >= DIGITS)
        shift += DIGIT_BITS;
    for (; shift >= 0; shift -= DIGIT_BITS) {
        uint64_t counts[WANTED][DIGITS] = {0};
        size_t kept = 0;
        for (size_t i = 0; i < in_question; i++) {
            uint64_t sample = samples->items[i];
            int first = 0;
            while (first < WANTED && sample >> shift >> DIGIT_BITS != found[first])
                first++;
            if (first < WANTED) {
                counts[first][sample >> shift & (DIGITS - 1)]++;
                samples->items[i] = samples->items[kept];
                samples->items[kept++] = sample;
            }
        }
        in_question = kept;
        communicator_reduce_u64(world, REDUCE_SUM, (uint64_t *)counts, (size_t)WANTED * DIGITS);
        for (int i = WANTED; i-- > 0;) {
            int first = 0;
            while (found[first] != found[i])
                first++;
            uint64_t digit = 0;
            for (; remaining[i] >= counts[first][digit]; digit++)
                remaining[i] -= counts[first][digit];
            found[i] = found[i] << DIGIT_BITS | digit;
        }
    }
}

static struct sample_distribution describe(const struct communicator *world, tick_array *samples)
{
    struct sample_distribution result = {.count = samples->count, .minimum = UINT64_MAX};
    communicator_reduce_u64(world, REDUCE_SUM, &result.count, 1);
    if (!result.count)
        return result;
    ARRAY_EACH (sample, samples) {
        result.sum += *sample;
        result.minimum = min_u64(result.minimum, *sample);
        result.maximum = max_u64(result.maximum, *sample);
    }
    communicator_reduce_u64(world, REDUCE_SUM, &result.sum, 1);
    communicator_reduce_u64(world, REDUCE_MIN, &result.minimum, 1);
    communicator_reduce_u64(world, REDUCE_MAX, &result.maximum, 1);
    double mean = (double)result.sum / (double)result.count;
    ARRAY_EACH (sample, samples)
        result.variance += ((double)*sample - mean) * ((double)*sample - mean);
    communicator_reduce_double(world, REDUCE_SUM, &result.variance, 1);
    result.variance /= (double)result.count;
    uint64_t positions[WANTED], around[WANTED];
    for (size_t i = 0; i < QUANTILES; i++) {
        positions[2 * i] = (result.count - 1) * (i + 1) / 4;
        positions[2 * i + 1] = min_u64(positions[2 * i] + 1, result.count - 1);
    }
    select_samples(world, samples, result.maximum, positions, around);
    for (size_t i = 0; i < QUANTILES; i++)
        result.quartiles[i] = (double)around[2 * i] + (double)((result.count - 1) * (i + 1) % 4) / 4 *
                                                          (double)(around[2 * i + 1] - around[2 * i]);
    return result;
}

static uint64_t most_severe_first(const void *entry, const void *unused)
{
    (void)unused;
    return UINT64_MAX - (*(const struct ana_path_statistics *const *)entry)->severe.value;
}

static void print_block(const struct report_writer *report, FILE *stream, uint32_t pattern,
                        const struct sample_distribution *found)
{
    double tick = pearl_seconds(report->defs, 1);
    fprintf(stream, "%-26s %9" PRIu64 " %.7f %.7f %.10f %.10f %.10f", report->results->patterns->all[pattern].is.name,
            found->count, tick * (double)found->sum / (double)found->count, tick * found->quartiles[1],
            tick * (double)found->minimum, tick * (double)found->maximum, tick * (double)found->sum);
    if (found->count >= 2)
        fprintf(stream, " %.10f", tick * tick * found->variance);
    if (found->count >= 5)
        fprintf(stream, " %.10f %.10f", tick * found->quartiles[0], tick * found->quartiles[2]);
    fputc('\n', stream);
    ARRAY(const struct ana_path_statistics *) entries = {0};
    ARRAY_EACH (entry, &report->results->ranking->all)
        if (entry->pattern == pattern && entry->severe.value)
            array_push(&entries, entry);
    stable_sort_array(&entries, most_severe_first, NULL);
    for (size_t i = 0; i < min_u64(entries.count, MOST_SEVERE); i++) {
        const struct ana_instance *severe = &entries.items[i]->severe;
        fprintf(stream, "- cnode %u enter: %.10f exit: %.10f duration: %.10f rank: %u\n",
                report->cnodes[entries.items[i]->path], tick * (double)severe->enter, tick * (double)severe->leave,
                tick * (double)severe->value, pearl_process_of(report->defs, severe->location));
    }
    fputc('\n', stream);
    array_free(&entries);
}

static bool has_instances(const struct report_writer *report, uint32_t pattern)
{
    ARRAY_EACH (entry, &report->results->statistics->entries)
        if (entry->pattern == pattern && entry->count)
            return true;
    return false;
}

static void add_waits(const struct report_writer *report, uint32_t pattern, tick_array *samples)
{
    ARRAY_EACH (location, &report->results->waits->locations)
        ARRAY_EACH (wait, &location->waits)
            if (wait->pattern == pattern && wait->ticks)
                array_push(samples, wait->ticks);
}

char *report_statistics(const struct report_writer *report)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = report->is_root ? open_memstream(&text, &size) : NULL;
    if (stream)
        fputs("PatternName               Count      Mean    Median      Minimum      Maximum      Sum     Variance    "
              "Quartil25    Quartil75\n",
              stream);
    for (size_t i = 0; i < LENGTH(listed); i++) {
        tick_array waits = {0};
        if (metric_table[listed[i]].delay && has_instances(report, listed[i]))
            add_waits(report, listed[i], &waits);
        struct sample_distribution found =
            describe(report->trace->world,
                     metric_table[listed[i]].delay ? &waits : &report->results->statistics->samples[listed[i]]);
        array_free(&waits);
        if (stream && found.count)
            print_block(report, stream, listed[i], &found);
    }
    if (stream)
        fclose(stream);
    return text;
}
