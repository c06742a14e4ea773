#include "tools/square/scaling/scaling.h"
#include "tools/square/digest/digest.h"
#include "tools/square/scaling/doubts.h"
#include "tools/square/scaling/limits.h"
#include "tools/square/scaling/model.h"
#include "tools/square/scaling/noise.h"

#include <math.h>

/* Shares of the largest run */
#define LEAST_LIMIT 0.01
#define LEAST_DETAIL 0.001
#define NEARLY_IDEAL 0.05

static double speed_up(const struct series *series, const struct size *size, double seconds)
{
    return ratio(series_smallest(series)->seconds * (series->is_weak ? size->factor : 1), seconds);
}

static double mean_useful(const struct size *size)
{
    double sum = 0;
    for (size_t i = 0; i < size->count; i++)
        sum += size->runs[i].workers.useful;
    return sum / size->count;
}

/* A new reference. The run's own efficiencies are of all its threads, also those that only wait or help. */
static json_t *factors_of(const struct run *run)
{
    const struct working_threads *workers = &run->workers;
    if (workers->count == run->report->threads)
        return json_incref(json_object_get(run->digest, "efficiency"));
    double balance = ratio(workers->useful / workers->count, workers->most_useful);
    double communication = fmin(1, workers->most_useful / run->report->ranked_seconds);
    return json_pack("{sf sf sf}", "parallel", fmin(1, balance) * communication, "load_balance", fmin(1, balance),
                     "communication", communication);
}

/* Over the computation, without what the waiting in MPI and in barriers counts. */
static double mean_count(const struct size *size, enum metric_id counter)
{
    double sum = 0;
    for (size_t i = 0; i < size->count; i++) {
        struct report *report = size->runs[i].report;
        if (!report_has(report, counter))
            return 0;
        for (uint32_t path = 0; path < report->cube->path_count; path++)
            sum += report_totals(report, METRIC_comp)[path] > 0 ? report_totals(report, counter)[path] : 0;
    }
    return sum / size->count;
}

/* POP's factors: those that all repeats have, and those that compare the size with the smallest. */
static json_t *efficiency_of(const struct series *series, const struct size *size)
{
    static const char *const keys[] = {"parallel", "load_balance", "communication", "serialisation", "transfer"};
    const struct size *smallest = series_smallest(series);
    json_t *efficiency = json_object();
    for (size_t k = 0; k < LENGTH(keys); k++) {
        double sum = 0;
        size_t known = 0;
        for (size_t i = 0; i < size->count; i++) {
            json_t *factors = factors_of(&size->runs[i]);
            sum += number_at(factors, keys[k]);
            known += json_object_get(factors, keys[k]) != NULL;
            json_decref(factors);
        }
        if (known == size->count)
            json_object_set_new(efficiency, keys[k], json_real(sum / size->count));
    }
    double growth = size->factor * size->ideal;
    double computation = ratio(growth * mean_useful(smallest), mean_useful(size));
    double instructions =
        ratio(growth * mean_count(smallest, METRIC_PAPI_TOT_INS), mean_count(size, METRIC_PAPI_TOT_INS));
    double cycles = ratio(growth * mean_count(smallest, METRIC_PAPI_TOT_CYC), mean_count(size, METRIC_PAPI_TOT_CYC));
    const struct {
        const char *key;
        double value;
    } scalings[] = {{"computation", computation},
                    {"global", computation * number_at(efficiency, "parallel")},
                    {"instructions", instructions},
                    {"ipc", ratio(cycles, instructions)}};
    for (size_t i = 0; i < LENGTH(scalings); i++)
        if (scalings[i].value > 0)
            json_object_set_new(efficiency, scalings[i].key, json_real(scalings[i].value));
    return efficiency;
}

static json_t *describe_size(const struct series *series, const struct size *size)
{
    json_t *reports = json_array();
    double least = INFINITY, most = 0, whole = 0, ideal = size->ideal * series_smallest(series)->seconds;
    for (const struct run *run = size->runs; run < size->runs + size->count; run++) {
        json_array_append_new(reports, json_string(run->name));
        least = fmin(least, run->report->ranked_seconds);
        most = fmax(most, run->report->ranked_seconds);
        whole += run->report->seconds / size->count;
    }
    return json_pack("{sI sI ss sf sf sf sf sf sf sf sf sf sI so so}", "ranks", (json_int_t)size->ranks, "threads",
                     (json_int_t)size->threads, "size", size->words, "seconds", size->seconds, "speedup",
                     speed_up(series, size, size->seconds), "ideal_speedup", size->factor, "lost_seconds",
                     size->seconds - ideal, "run_seconds", whole, "least_seconds", least, "most_seconds", most,
                     "least_speedup", speed_up(series, size, most), "most_speedup", speed_up(series, size, least),
                     "repeats", (json_int_t)size->count, "reports", reports, "efficiency", efficiency_of(series, size));
}

static const char *say_speed_up(const struct series *series)
{
    const struct size *smallest = series_smallest(series), *largest = series_largest(series), *fastest = smallest;
    const char *way = say("From %s to %s", smallest->words, largest->words);
    if (series->is_weak)
        return say("%s the time goes from %s to %s: an efficiency of %s.", way, say_seconds(smallest->seconds),
                   say_seconds(largest->seconds), say_percent(smallest->seconds / largest->seconds));
    ARRAY_EACH (size, &series->sizes)
        fastest = size->seconds < fastest->seconds ? size : fastest;
    return say("%s the speed-up is %.2f of an ideal %.4g%s.", way, speed_up(series, largest, largest->seconds),
               largest->factor,
               fastest->seconds < (1 - NEARLY_IDEAL) * largest->seconds ? say("; it is fastest on %s", fastest->words)
                                                                        : "");
}

static const char *say_cause(const struct series *series, const json_t *digest)
{
    double lost = number_at(digest, "lost_seconds"), small = NEARLY_IDEAL * series_largest(series)->seconds;
    const json_t *first = json_array_get(json_object_get(digest, "limits"), 0),
                 *names = json_object_get(first, "callpath");
    const char *name = say_name(text_of(json_array_get(names, json_array_size(names) - 1)), 48);
    double seconds = number_at(first, "seconds");
    const char *hidden = seconds >= small ? say(" Still, %s loses %s.", name, say_seconds(seconds)) : "";
    if (doubts_starved_seconds(series_smallest(series)) > 0 ||
        doubts_starved_seconds(series_largest(series)) > fmax(0, lost / 2))
        return "Too few cores were free, so this shows the machine more than the program.";
    if (fabs(lost) < small)
        return say("That is nearly ideal.%s", hidden);
    if (fabs(lost) <= number_at(digest, "noise_seconds"))
        return say("The repeats differ too much to tell that from ideal.%s", hidden);
    if (lost < 0)
        return say("That is better than ideal, as when the data come to fit in the caches.%s", hidden);
    if (!strcmp(text_at(first, "kind"), "unmatched"))
        return say("The main limit lies somewhere in %s, whose callees differ between the runs.", name);
    if (seconds < lost / 4 || !strcmp(text_at(first, "kind"), "callees"))
        return say("No single call path explains the %s that are lost.", say_seconds(lost));
    if (seconds > lost * (1 + NEARLY_IDEAL))
        return say("The main limit is %s: it loses %s, of which others win back %s.", name, say_seconds(seconds),
                   say_seconds(seconds - lost));
    return say("The main limit is %s, with %s of the %s that are lost.", name, say_seconds(fmin(seconds, lost)),
               say_seconds(lost));
}

json_t *scaling_make(const struct series *series, bool in_detail, struct error *err)
{
    const struct size *largest = series_largest(series);
    json_t *runs = json_array();
    ARRAY_EACH (size, &series->sizes)
        json_array_append_new(runs, describe_size(series, size));
    double *seconds = xcalloc(series->runs.count, sizeof *seconds);
    for (size_t i = 0; i < series->runs.count; i++)
        seconds[i] = series->runs.items[i].report->ranked_seconds;
    json_t *digest = json_pack(
        "{si ss ss ss ss so sf sf}", "format", DIGEST_FORMAT, "command", text_at(largest->typical->digest, "command"),
        "scaling", series->is_weak ? "weak" : "strong", "unit", series_unit(series), "report", largest->typical->name,
        "runs", runs, "lost_seconds", loss_at(series, largest, seconds), "noise_seconds", noise_of(series, seconds));
    free(seconds);
    json_object_update_new(digest, limits_find(series, (in_detail ? LEAST_DETAIL : LEAST_LIMIT) * largest->seconds));
    const char *objection = NULL;
    ARRAY_EACH (size, &series->sizes)
        objection = doubts_starved_seconds(size) > 0 ? "too few cores were free" : objection;
    json_object_update_new(digest, json_pack("{ss so* so}", "verdict",
                                             say("%s %s", say_speed_up(series), say_cause(series, digest)), "model",
                                             model_fit(series, objection), "caveats", doubts_find(series, digest)));
    ARRAY_EACH (run, &series->runs)
        if (!cube_check(run->report->cube, err)) {
            json_decref(digest);
            return NULL;
        }
    return digest;
}
