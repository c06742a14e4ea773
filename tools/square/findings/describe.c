/* Puts a finding into words and numbers: who is busy, who waits where, and for how long. */
#include "tools/square/findings/advice.h"
#include "tools/square/findings/callers.h"

#include <math.h>

#define MOST_CAUSES 16
#define MOST_SYMPTOMS 8
#define NOTABLE_SHARE 0.25 /* of the largest value, or of the largest excess, from which a rank is named */

/* Some of the ranks, or some threads of the ranks, with their mean value and that of the rest. */
struct rank_choice {
    json_t *ranks, *threads; /* the second is NULL unless threads are meant */
    const char *name;
    double each, others;
    size_t size, other_count;
    double *hosts; /* by process: how many of its threads belong */
};

static json_t *thread_ranges(const struct cube *cube, const bool *chosen)
{
    double *numbers = xcalloc(cube->location_count, sizeof *numbers);
    for (uint32_t i = 0; i < cube->location_count; i++)
        numbers[i] = chosen[i] ? -cube->locations[i].thread : 1;
    uint32_t *order = order_by_size(numbers, cube->location_count);
    rank_set threads = {0};
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (chosen[order[i]])
            rank_set_add(&threads, cube->locations[order[i]].thread);
    free(order);
    free(numbers);
    return cube_json_ranks(&threads);
}

enum rank_criteria { ABOVE_MEAN = 1, BY_THREAD = 2, PER_THREAD = 4, IN_TEAM = 8 };

static double *per_process(const struct report *report, const double *row, unsigned criteria)
{
    double *values = report_by_process(report, row);
    const uint32_t *sharers = criteria & IN_TEAM ? report->team_sizes : report->process_threads;
    for (uint32_t i = 0; i < report->cube->process_count && criteria & PER_THREAD; i++)
        values[i] = ratio(values[i], sharers[i]);
    return values;
}

/* Those who have much of a row: compared with the mean, or else with nothing. */
static struct rank_choice choose_ranks(const struct report *report, const double *row, unsigned criteria)
{
    const struct cube *cube = report->cube;
    double *by_process = per_process(report, row, criteria);
    const double *values = criteria & BY_THREAD ? row : by_process;
    uint32_t count = criteria & BY_THREAD ? cube->location_count : cube->process_count;
    size_t members = !(criteria & BY_THREAD) ? report->ranks
                     : criteria & IN_TEAM    ? report->team_threads
                                             : report->threads;
    double sum = sum_of(values, count), base = criteria & ABOVE_MEAN ? ratio(sum, members) : 0;
    double floor = base + NOTABLE_SHARE * (largest_of(values, count) - base) - 1e-12, chosen_sum = 0;

    struct rank_choice choice = {0};
    bool *chosen = xcalloc(count, sizeof *chosen);
    double *hosts = choice.hosts = xcalloc(cube->process_count, sizeof *hosts);
    for (uint32_t i = 0; i < count; i++) {
        chosen[i] = values[i] > fmax(floor, 0) && (!(criteria & BY_THREAD) || cube->locations[i].type == CUBE_THREAD);
        hosts[criteria & BY_THREAD ? cube->locations[i].process : i] += chosen[i];
        chosen_sum += chosen[i] ? values[i] : 0;
        choice.size += chosen[i];
    }
    choice.ranks = report_ranks_above(report, hosts, 0);
    choice.name = say_ranges("rank", choice.ranks);
    if (criteria & BY_THREAD) {
        choice.threads = thread_ranges(cube, chosen);
        choice.name =
            say("%s%s", say_ranges("thread", choice.threads), report->ranks > 1 ? say(" of %s", choice.name) : "");
    }
    choice.other_count = members - choice.size;
    choice.each = ratio(chosen_sum, choice.size);
    choice.others = ratio(sum - chosen_sum, choice.other_count);
    free(chosen);
    free(by_process);
    return choice;
}

static void rank_choice_free(struct rank_choice *choice)
{
    free(choice->hosts);
    json_decref(choice->ranks);
    json_decref(choice->threads);
}

static void name_ranks(json_t *object, const struct rank_choice *choice)
{
    json_object_set(object, "ranks", choice->ranks);
    if (choice->threads)
        json_object_set(object, "threads", choice->threads);
}

static unsigned criteria_for(const struct finding *finding, const struct candidate *cause)
{
    bool by_thread = finding->kind == FINDING_THREADS || finding->kind == FINDING_LOCK;
    if (finding->kind == FINDING_ONE_THREAD)
        return 0;
    return (finding_kinds[finding->kind].is_uneven ? ABOVE_MEAN : 0) | (cause->in_parallel ? IN_TEAM : 0) |
           (by_thread         ? BY_THREAD
            : cause->threaded ? PER_THREAD
                              : 0);
}

static const char *say_each(const struct rank_choice *choice)
{
    return say("%s%s", say_seconds(choice->each), choice->size > 1 ? " each" : "");
}

static json_t *describe_cause(struct report *report, const struct finding *finding, const struct blamed_caller *caller)
{
    struct cube *cube = report->cube;
    const struct candidate *cause = caller->parts.items;
    double *row = xcalloc(cube->location_count, sizeof *row), caused = 0;
    ARRAY_EACH (part, &caller->parts) {
        cube_accumulate(cube, cube_metric(cube, part->metric), part->path, 1, row);
        caused += finding->kind == FINDING_SERIAL ? report_totals(report, METRIC_omp_idle_threads)[part->path]
                                                  : waiting_caused_by(report, part->path);
    }
    if (finding_kinds[finding->kind].is_cost)
        ARRAY_EACH (wait, &report->waits)
            cube_accumulate(cube, cube_metric(cube, *wait), cause->path, -1, row);
    struct rank_choice busy = choose_ranks(report, row, criteria_for(finding, cause));
    const char *text =
        report->ranks > 1 || busy.threads ? say("%s: %s", busy.name, say_each(&busy)) : say_seconds(busy.each);
    if (finding_kinds[finding->kind].is_uneven && busy.other_count)
        text = say("%s, the other%s: %s", text, busy.other_count > 1 ? say(" %zu on average", busy.other_count) : "",
                   say_seconds(busy.others));
    else if (finding_kinds[finding->kind].is_cost)
        text = say("%s%s; %s in all", text, report->waits.count ? " apart from waiting" : "",
                   say_counted(report_totals(report, METRIC_visits)[cause->path], "call"));

    json_t *object = report_describe_path(report, caller->path);
    json_object_update_new(object, json_pack("{ss sf sf sf ss}", "metric", metric_table[cause->metric].name, "seconds",
                                             caused, "own_seconds", sum_of(row, report->cube->location_count),
                                             "gain_seconds", caller->gain, "text", text));
    name_ranks(object, &busy);
    rank_choice_free(&busy);
    free(row);
    return object;
}

static bool waits_as_thread(const struct symptom *symptom)
{
    return is_among_threads(symptom->metric);
}

/* Adds the symptom's share of its wait to a row. The report does not say which waiter suffers from which cause;
 * but those who are overloaded do not wait for their own excess, so the others are charged first. */
static void add_waiting(struct report *report, const struct finding *finding, const struct symptom *symptom,
                        double *row)
{
    const struct cube *cube = report->cube;
    double *wait = report_row(report, symptom->metric, symptom->path), sums[2] = {0};
    bool *busy = xcalloc(cube->location_count, sizeof *busy);
    double most = finding_kinds[finding->kind].is_uneven ? largest_of(finding->work, cube->location_count) : 0;
    for (uint32_t i = 0; i < cube->location_count; i++) {
        busy[i] = most > 0 && finding->work[i] > 0.95 * most;
        sums[busy[i]] += wait[i];
    }
    double shares[] = {fmin(1, ratio(symptom->seconds, sums[0])), ratio(fmax(0, symptom->seconds - sums[0]), sums[1])};
    for (uint32_t i = 0; i < cube->location_count; i++)
        row[i] += shares[busy[i]] * wait[i];
    free(busy);
    free(wait);
}

/* A rank that is named as overloaded is not named as waiting too, though it may wait for one that is more so. */
static void drop_busy(const struct report *report, const struct finding *finding, const struct rank_choice *busy,
                      double *row)
{
    bool by_rank = finding_kinds[finding->kind].is_uneven && busy->hosts && !busy->threads;
    for (uint32_t i = 0; i < report->cube->location_count && by_rank; i++)
        if (busy->hosts[report->cube->locations[i].process] > 0)
            row[i] = 0;
}

static const char *say_waiting(const struct report *report, const struct symptom *symptom,
                               const struct rank_choice *waiters)
{
    return say("%s %s%s %s (%s of the run)", waiters->name,
               symptom->metric == METRIC_omp_idle_threads ? "idle" : "wait", waiters->size == 1 ? "s" : "",
               say_each(waiters), say_percent(ratio(waiters->each, report->seconds)));
}

static json_t *describe_symptom(struct report *report, const struct finding *finding, const struct symptom *symptom,
                                const struct rank_choice *busy)
{
    uint32_t count = report->cube->location_count;
    double *row = xcalloc(count, sizeof *row);
    add_waiting(report, finding, symptom, row);
    if (!waits_as_thread(symptom))
        drop_busy(report, finding, busy, row);
    if (sum_of(row, count) < symptom->seconds / 2) { /* here they mostly wait for each other */
        memset(row, 0, count * sizeof *row);
        add_waiting(report, finding, symptom, row);
    }
    struct rank_choice waiters = choose_ranks(report, row, waits_as_thread(symptom) ? BY_THREAD : 0);
    double instances = number_at(symptom->wait, "instances"),
           visits = report_totals(report, METRIC_visits)[symptom->path];
    const char *text = say("%s: %s", symptom->words, say_waiting(report, symptom, &waiters));
    json_t *object = report_describe_path(report, symptom->path);
    json_object_update_new(object, json_pack("{ss sf ss}", "metric", metric_table[symptom->metric].name, "seconds",
                                             symptom->seconds, "text", text));
    if (instances > 0 && instances <= visits && symptom->seconds > number_at(symptom->wait, "seconds") / 2)
        json_object_update_new(
            object, json_pack("{sI sI}", "instances", (json_int_t)instances, "visits", (json_int_t)fmin(visits, 9e18)));
    name_ranks(object, &waiters);
    rank_choice_free(&waiters);
    free(row);
    return object;
}

/* Over all symptoms like the first. */
static struct rank_choice all_waiters(struct report *report, const struct finding *finding,
                                      const struct rank_choice *busy)
{
    double *row = xcalloc(report->cube->location_count, sizeof *row);
    bool threads = finding->symptoms.count && waits_as_thread(finding->symptoms.items);
    ARRAY_EACH (symptom, &finding->symptoms)
        if (waits_as_thread(symptom) == threads)
            add_waiting(report, finding, symptom, row);
    if (!threads)
        drop_busy(report, finding, busy, row);
    struct rank_choice waiters = choose_ranks(report, row, threads ? BY_THREAD : 0);
    free(row);
    return waiters;
}

static const char *say_location(const struct report *report, uint32_t number)
{
    const struct cube_location *location = &report->cube->locations[number];
    const char *rank = say("rank %d", report->cube->processes[location->process].rank);
    return report->ranks == 1 ? say("thread %d", location->thread)
           : location->thread ? say("thread %d of %s", location->thread, rank)
                              : rank;
}

static const char *summary_of(const struct report *report, const struct finding *finding,
                              const struct rank_choice *busy, const struct rank_choice *waiters)
{
    const struct finding_kind_row *words = &finding_kinds[finding->kind];
    const char *share = say_percent(ratio(waiters->each, report->seconds)), *opening = words->title;
    const char *who = say_capitalised(waiters->name), *plural = waiters->size == 1 ? "s" : "";
    if (finding->kind == FINDING_SERIAL)
        opening =
            say("Serial code leaves threads idle for %s of the run", say_percent(ratio(busy->each, report->seconds)));
    else if (finding_kinds[finding->kind].is_cost)
        opening = say("The main loss is the c%s", words->title + 1);
    else if (!report->waits.count || !waiters->size)
        opening =
            finding_kinds[finding->kind].is_uneven
                ? say("%s ha%s more work %s", say_capitalised(busy->name), busy->size == 1 ? "s" : "ve",
                      finding->kind == FINDING_OUTSIDE ? "before MPI_Init or after MPI_Finalize" : "than the others")
                : opening;
    else if (finding_kinds[finding->kind].is_uneven && !waiters->threads && !busy->threads)
        opening = say("%s wait%s %s of the run for %s", who, plural, share, busy->name);
    else
        opening =
            say("%s wait%s %s of the run%s", who, plural, share, finding->kind == FINDING_LOCK ? " for a lock" : "");
    const char *gain = say("%s (%s)", say_seconds(finding->gain), say_percent(ratio(finding->gain, report->seconds)));
    if (finding->next_critical.gain_without > 0)
        return say("%s. %s would save only %s, as %s is nearly as busy.", opening, words->remedy, gain,
                   say_location(report, finding->next_critical.location));
    return say("%s. %s would save %s %s.", opening, words->remedy, is_gain_a_bound(finding->kind) ? "up to" : "about",
               gain);
}

/* The call path, none of the finding's, in which the next critical thread most exceeds the mean. */
static uint32_t next_critical_work(struct report *report, const struct finding *finding)
{
    struct cube *cube = report->cube;
    double *excess = xcalloc(cube->path_count, sizeof *excess);
    for (uint32_t path = 0; path < cube->path_count; path++) {
        double *row = report_row(report, METRIC_comp, path);
        excess[path] = row[finding->next_critical.location] - sum_of(row, cube->location_count) / report->threads;
        free(row);
    }
    ARRAY_EACH (cause, &finding->causes)
        excess[cause->path] = 0;
    uint32_t *order = order_by_size(excess, cube->path_count);
    uint32_t path = excess[order[0]] >= least_gain(report) ? order[0] : CUBE_NONE;
    free(order);
    free(excess);
    return path;
}

static const char *say_limit(struct report *report, const struct finding *finding)
{
    uint32_t path = next_critical_work(report, finding);
    return say("%s has nearly as much %s; relieving it too would gain up to %s",
               say_location(report, finding->next_critical.location),
               path == CUBE_NONE ? "other work and waiting"
                                 : say("other work, most in %s", say_name(report_region(report, path)->name, 40)),
               say_seconds(finding->next_critical.gain_without));
}

/* The ranks that have room for more work. */
static const char *say_underloaded(const struct report *report, const struct finding *finding)
{
    uint32_t count = report->cube->process_count;
    double *spare = per_process(report, finding->work, criteria_for(finding, finding->causes.items));
    for (uint32_t i = 0; i < count; i++)
        spare[i] = -spare[i];
    double mean = ratio(sum_of(spare, count), report->ranks);
    if (finding->next_critical.gain_without > 0 && report->ranks > 2)
        spare[report->cube->locations[finding->next_critical.location].process] = mean;
    json_t *ranks = report_ranks_above(report, spare, mean);
    const char *name = json_array_size(ranks) > 3 || !json_array_size(ranks) ? "the others" : say_ranges("rank", ranks);
    json_decref(ranks);
    free(spare);
    return name;
}

/* For waiting that is spread over more places than a reader is shown. */
static json_t *describe_all_waiting(const struct report *report, const struct finding *finding,
                                    const struct rank_choice *waiters)
{
    double seconds = 0;
    ARRAY_EACH (symptom, &finding->symptoms)
        seconds += symptom->seconds;
    return json_pack("{sf sI ss}", "seconds", seconds, "places", (json_int_t)finding->symptoms.count, "text",
                     say_waiting(report, finding->symptoms.items, waiters));
}

json_t *finding_describe(struct report *report, const struct finding *finding)
{
    json_t *causes = json_array(), *symptoms = json_array();
    caller_array callers = callers_of(report, finding);
    for (size_t i = 0; i < callers.count && i < MOST_CAUSES; i++)
        json_array_append_new(causes, describe_cause(report, finding, &callers.items[i]));
    struct rank_choice busy = {.name = ""};
    if (finding->causes.count)
        busy = choose_ranks(report, finding->work, criteria_for(finding, finding->causes.items));
    for (size_t i = 0; i < finding->symptoms.count && i < MOST_SYMPTOMS; i++)
        json_array_append_new(symptoms, describe_symptom(report, finding, &finding->symptoms.items[i], &busy));
    struct rank_choice waiters = all_waiters(report, finding, &busy);
    const char *advice = advice_for(report, finding, busy.name, finding->work ? say_underloaded(report, finding) : "");

    /* The head of a finding repeats its main symptom; where time itself is the cost, that is its main cause. */
    bool by_cause = finding_kinds[finding->kind].is_cost || !finding->symptoms.count;
    json_t *main = json_array_get(by_cause ? causes : symptoms, 0);
    json_t *object = json_pack(
        "{ss ss sf sb sb ss sf}", "kind", finding_kinds[finding->kind].key, "title", finding_kinds[finding->kind].title,
        "gain_seconds", finding->gain, "gain_is_bound", is_gain_a_bound(finding->kind), "noise", finding->noise,
        "metric", text_at(main, "metric"), "seconds", number_at(main, by_cause ? "own_seconds" : "seconds"));
    static const char *const repeated[] = {"callpath", "file", "line", "line_of", "ranks"};
    for (size_t i = 0; i < LENGTH(repeated); i++)
        json_object_set(object, repeated[i], json_object_get(main, repeated[i]));
    json_object_update_new(
        object, json_pack("{ss ss sI so so}", "summary", summary_of(report, finding, &busy, &waiters), "advice", advice,
                          "cause_count", (json_int_t)callers.count, "causes", causes, "symptoms", symptoms));
    if (waiters.size)
        json_object_set_new(object, "waiting", describe_all_waiting(report, finding, &waiters));
    if (finding->next_critical.gain_without > 0)
        json_object_set_new(object, "limit", json_string(say_limit(report, finding)));
    callers_free(&callers);
    rank_choice_free(&busy);
    rank_choice_free(&waiters);
    return object;
}
