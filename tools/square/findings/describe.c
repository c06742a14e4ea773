/* Puts a finding into words and numbers: who is busy, who waits where, and for how long. */
#include "tools/square/findings/advice.h"
#include "tools/square/findings/callers.h"
#include "tools/square/findings/rank_choice.h"
#include "tools/square/lines.h"

#include <math.h>

#define MOST_CAUSES 16
#define MOST_SYMPTOMS 8
#define WHOLE_FROM 0.95 /* of the waiting in its calls, below which a finding's share is called a part */

struct waiters {
    struct rank_choice who;
    double part_of; /* what each waits in the same calls for any cause; 0 if that is hardly more */
};

static void name_ranks(json_t *object, const struct rank_choice *choice)
{
    json_object_set(object, "ranks", choice->ranks);
    if (choice->threads)
        json_object_set(object, "threads", choice->threads);
    json_object_update_new(object, json_pack("{sf ss}", "each_seconds", choice->each, "each_of",
                                             choice->criteria & (BY_THREAD | PER_THREAD) ? "thread" : "rank"));
}

static const char *say_each(const struct rank_choice *choice)
{
    bool is_team_mean = choice->criteria & PER_THREAD && !choice->threads;
    return say("%s%s", say_seconds(choice->each), is_team_mean ? " per thread" : choice->size > 1 ? " each" : "");
}

/* POSIX threads may reach one function by different call paths, so all of them count. */
static struct rank_choice choose_posix_threads(struct report *report, const struct blamed_caller *caller,
                                               unsigned criteria)
{
    struct cube *cube = report->cube;
    double *all = xcalloc(cube->location_count, sizeof *all);
    for (uint32_t path = 0; path < cube->path_count; path++)
        if (cube->paths[blamed_path(report, path)].region == cube->paths[caller->path].region)
            cube_accumulate(cube, cube_metric(cube, caller->parts.items->metric), path, 1, all);
    struct rank_choice choice = choose_ranks(report, all, criteria);
    free(all);
    return choice;
}

static json_t *describe_cause(struct report *report, const struct finding *finding, const struct blamed_caller *caller)
{
    struct cube *cube = report->cube;
    const struct cause *cause = caller->parts.items;
    double *row = work_of(report, &caller->parts), caused = 0;
    ARRAY_EACH (part, &caller->parts) {
        caused += idling_of(finding) ? report_totals(report, idling_of(finding))[part->path]
                                     : waiting_caused_by(report, part->path);
    }
    bool is_part = cause->metric == METRIC_comp_kernel || cause->metric == METRIC_comp_openmp;
    if (finding_kinds[finding->kind].is_cost && !is_part)
        ARRAY_EACH (wait, &report->waits)
            cube_accumulate(cube, cube_metric(cube, *wait), cause->path, -1, row);
    unsigned criteria = criteria_for(report, finding->kind, cause->path);
    struct rank_choice busy = finding->kind == FINDING_THREADS && !(criteria & IN_TEAM)
                                  ? choose_posix_threads(report, caller, criteria)
                                  : choose_ranks(report, row, criteria);
    const char *text = report->ranks > 1 || busy.threads ? say("%s: %s", busy.name, say_each(&busy)) : say_each(&busy);
    if (finding_kinds[finding->kind].is_uneven && busy.other_count && !is_handed_out(finding) && !is_pooled(finding))
        text = say("%s, the other%s: %s", text, busy.other_count > 1 ? say(" %zu on average", busy.other_count) : "",
                   say_seconds(busy.others));
    else if (is_part)
        text = say("%s in %s", text, cause->metric == METRIC_comp_kernel ? "the kernel" : "the runtime");
    else if (finding_kinds[finding->kind].is_cost && report_is_operation(report, cause->path))
        text = say(
            "%s; %s in all, of %s on average", text,
            say_counted(report_totals(report, METRIC_visits)[cause->path], "operation"),
            say_seconds(ratio(sum_of(row, cube->location_count), report_totals(report, METRIC_visits)[cause->path])));
    else if (finding_kinds[finding->kind].is_cost)
        text = say("%s%s; %s in all", text,
                   report->waits.count && !finding->is_of_unexplained ? " apart from waiting" : "",
                   say_counted(report_totals(report, METRIC_visits)[cause->path], "call"));

    double own = sum_of(row, cube->location_count), blocked = 0;
    ARRAY_EACH (part, &caller->parts)
        blocked += part->metric == METRIC_comp ? report_totals(report, METRIC_comp_blocked)[part->path] : 0;
    if (*say_blocked(blocked, own))
        text = say("%s; %s", text, say_blocked(blocked, own));

    json_t *object = report_describe_path(report, caller->path);
    const struct finding_kind_row *kind = &finding_kinds[finding->kind];
    if (finding->kind != FINDING_OPENMP)
        lines_add(report, report_region(report, caller->path),
                  !kind->is_uneven       ? LINES_WITH_CALLEES
                  : kind->is_among_ranks ? LINES_UNEVEN_RANKS
                                         : LINES_UNEVEN_THREADS,
                  object);
    if (blocked > 0)
        json_object_set_new(object, "blocked_seconds", json_real(blocked));
    json_object_update_new(object, json_pack("{ss sf sf sf ss}", "metric", metric_table[cause->metric].name, "seconds",
                                             caused, "own_seconds", own, "gain_seconds", caller->gain, "text", text));
    name_ranks(object, &busy);
    rank_choice_free(&busy);
    free(row);
    return object;
}

static bool waits_as_thread(const struct report *report, const struct symptom *symptom)
{
    return symptom->metric == METRIC_time_unexplained
               ? !region_communicates(report_region(report, symptom->path)->properties.kind)
               : is_among_threads(symptom->metric);
}

/* Adds the symptom's share of its wait to a row. The report does not say which waiter suffers from which cause;
 * but those who are overloaded do not wait for their own excess, so the others are charged first. */
static void add_waiting(struct report *report, const struct rank_choice *overloaded, const struct symptom *symptom,
                        double *row)
{
    const struct cube *cube = report->cube;
    double *wait = report_row(report, symptom->metric, symptom->path), sums[2] = {0};
    bool *busy = xcalloc(cube->location_count, sizeof *busy);
    for (uint32_t i = 0; i < cube->location_count; i++) {
        busy[i] = overloaded->hosts && !overloaded->threads && !waits_as_thread(report, symptom) &&
                  overloaded->hosts[cube->locations[i].process] > 0;
        sums[busy[i]] += wait[i];
    }
    double shares[] = {fmin(1, ratio(symptom->seconds, sums[0])), ratio(fmax(0, symptom->seconds - sums[0]), sums[1])};
    for (uint32_t i = 0; i < cube->location_count; i++)
        row[i] += shares[busy[i]] * wait[i];
    free(busy);
    free(wait);
}

/* A rank that is named as overloaded is not named as waiting too, though it may wait for one that is more so. */
static void drop_busy(const struct report *report, const struct rank_choice *busy, double *row)
{
    bool by_rank = busy->hosts && !busy->threads;
    for (uint32_t i = 0; i < report->cube->location_count && by_rank; i++)
        if (busy->hosts[report->cube->locations[i].process] > 0)
            row[i] = 0;
}

/* Those who have much of `row`, which holds their share of the symptoms like the first. */
static struct waiters choose_waiters(struct report *report, const double *row, const struct symptom *symptoms,
                                     size_t count)
{
    bool threads = count && waits_as_thread(report, symptoms);
    struct rank_choice who = choose_ranks(report, row, threads ? BY_THREAD : 0);
    double *all = xcalloc(report->cube->location_count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        if (waits_as_thread(report, &symptoms[i]) == threads)
            cube_accumulate(report->cube, cube_metric(report->cube, symptoms[i].metric), symptoms[i].path, 1, all);
    double whole = rank_choice_mean(report, &who, all);
    free(all);
    return (struct waiters){who, who.each < WHOLE_FROM * whole ? whole : 0};
}

static const char *say_waiting(const struct report *report, const struct symptom *symptom,
                               const struct waiters *waiters)
{
    const struct rank_choice *who = &waiters->who;
    bool of_devices = symptom->metric == METRIC_gpu_idle;
    const char *text = say("%s%s %s%s %s (%s of the run)",
                           !of_devices      ? ""
                           : who->size == 1 ? "that of "
                                            : "those of ",
                           who->name, of_devices || symptom->metric == METRIC_omp_idle_threads ? "idle" : "wait",
                           who->size == 1 ? "s" : "", say_each(who), say_percent(ratio(who->each, report->seconds)));
    return waiters->part_of > 0 ? say("%s for this, part of %s (%s)", text, say_seconds(waiters->part_of),
                                      say_percent(ratio(waiters->part_of, report->seconds)))
                                : text;
}

static json_t *describe_symptom(struct report *report, const struct symptom *symptom, const struct rank_choice *busy)
{
    uint32_t count = report->cube->location_count;
    double *row = xcalloc(count, sizeof *row);
    add_waiting(report, busy, symptom, row);
    if (!waits_as_thread(report, symptom))
        drop_busy(report, busy, row);
    if (sum_of(row, count) < symptom->seconds / 2) { /* here they mostly wait for each other */
        memset(row, 0, count * sizeof *row);
        add_waiting(report, busy, symptom, row);
    }
    struct waiters waiters = choose_waiters(report, row, symptom, 1);
    const char *counted = json_object_get(symptom->wait, "notable_instances") ? "notable_instances" : "instances";
    double instances = number_at(symptom->wait, counted), visits = report_totals(report, METRIC_visits)[symptom->path];
    const char *text = say("%s: %s", symptom->words, say_waiting(report, symptom, &waiters));
    json_t *object = report_describe_path(report, symptom->path);
    json_object_update_new(object, json_pack("{ss sf ss}", "metric", metric_table[symptom->metric].name, "seconds",
                                             symptom->seconds, "text", text));
    if (instances > 0 && instances <= visits && symptom->seconds > number_at(symptom->wait, "seconds") / 2)
        json_object_update_new(
            object, json_pack("{sI sI}", "instances", (json_int_t)instances, "visits", (json_int_t)fmin(visits, 9e18)));
    if (waiters.part_of > 0)
        json_object_set_new(object, "part_of_seconds", json_real(waiters.part_of));
    name_ranks(object, &waiters.who);
    rank_choice_free(&waiters.who);
    free(row);
    return object;
}

/* Over all symptoms like the first. */
static struct waiters all_waiters(struct report *report, const struct finding *finding, const struct rank_choice *busy)
{
    double *row = xcalloc(report->cube->location_count, sizeof *row);
    bool threads = finding->symptoms.count && waits_as_thread(report, finding->symptoms.items);
    ARRAY_EACH (symptom, &finding->symptoms)
        if (waits_as_thread(report, symptom) == threads)
            add_waiting(report, busy, symptom, row);
    if (!threads)
        drop_busy(report, busy, row);
    struct waiters waiters = choose_waiters(report, row, finding->symptoms.items, finding->symptoms.count);
    free(row);
    return waiters;
}

static const char *opening_of(const struct report *report, const struct finding *finding,
                              const struct rank_choice *busy, const struct waiters *all)
{
    const struct rank_choice *waiters = &all->who;
    const struct finding_kind_row *kind = &finding_kinds[finding->kind];
    const char *share = say_percent(ratio(waiters->each, report->seconds)), *story = story_of(report, finding);
    const char *who = say_capitalised(waiters->name), *plural = waiters->size == 1 ? "s" : "";
    if (story)
        return story;
    if (finding->kind == FINDING_SERIAL) /* a report with POSIX threads has no metric of idle ones */
        return waiters->size ? say("Serial code leaves threads idle for %s of the run", share) : kind->title;
    if (finding->kind == FINDING_STARVED)
        return say("Host code leaves devices idle for %s of the run", share);
    if (kind->is_cost)
        return say("The main loss is the c%s", kind->title + 1);
    if (!report->waits.count || !waiters->size)
        return busy->size
                   ? say("%s ha%s more work %s", say_capitalised(busy->name), busy->size == 1 ? "s" : "ve",
                         finding->kind == FINDING_OUTSIDE ? "before MPI_Init or after MPI_Finalize" : "than the others")
                   : kind->title;
    const char *reason = all->part_of > 0 ? " for one cause" : "";
    if (busy->size && !waiters->threads && !busy->threads)
        reason = say(" for %s%s", finding->kind == FINDING_DEVICE_KERNELS ? "the kernels of " : "", busy->name);
    else if (finding->kind == FINDING_EARLY_SYNC)
        reason = " for kernels, with other work at hand";
    else if (finding->kind == FINDING_LOCK)
        reason = finding->symptoms.items->metric == METRIC_omp_ordered_wait ? " for their turn" : " for a lock";
    const char *whole = all->part_of > 0
                            ? say(", part of %s in the same calls", say_percent(ratio(all->part_of, report->seconds)))
                            : "";
    return say("%s wait%s %s of the run%s%s", who, plural, share, reason, whole);
}

static bool is_in_doubt(const struct report *report, const struct finding *finding)
{
    return finding_kinds[finding->kind].is_cost && may_come_of_lost_cores(report, finding);
}

static const char *summary_of(const struct report *report, const struct finding *finding, const char *opening)
{
    const struct offered_remedy *first = finding->remedies.items;
    return say("%s. %s would save %s %s (%s).%s", opening, remedies[first->remedy].subject,
               first->is_bound ? "up to" : "about", say_seconds(first->gain),
               say_percent(ratio(first->gain, report->seconds)),
               is_in_doubt(report, finding)
                   ? " But the ranks lacked free cores, which makes calls slow; measure again on cores of their own."
                   : "");
}

static json_t *describe_remedies(struct report *report, const struct finding *finding)
{
    json_t *list = json_array();
    ARRAY_EACH (remedy, &finding->remedies) {
        json_t *object = remedy->path == CUBE_NONE ? json_pack("{s[] ss si}", "callpath", "file", "", "line", 0)
                                                   : report_describe_path(report, blamed_path(report, remedy->path));
        json_object_update_new(object, json_pack("{ss sf sb ss}", "remedy", remedies[remedy->remedy].key,
                                                 "gain_seconds", remedy->gain, "gain_is_bound", remedy->is_bound,
                                                 "text", advice_for(report, finding, remedy)));
        json_array_append_new(list, object);
    }
    return list;
}

/* Those who have too much of the causes' work; nobody unless that is uneven in sum. */
static struct rank_choice overloaded(const struct report *report, const struct finding *finding,
                                     const caller_array *callers)
{
    if (!finding_kinds[finding->kind].is_uneven || !callers->count)
        return (struct rank_choice){.name = ""};
    double *work = work_of(report, &finding->causes);
    struct rank_choice busy =
        choose_ranks(report, work, criteria_for(report, finding->kind, finding->causes.items->path));
    free(work);
    if (busy.each - busy.others >= gain_of(finding) / 2)
        return busy;
    rank_choice_free(&busy);
    return (struct rank_choice){.name = ""};
}

/* For waiting that is spread over more places than a reader is shown. */
static json_t *describe_all_waiting(const struct report *report, const struct finding *finding,
                                    const struct waiters *waiters)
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
    caller_array callers = callers_of(report, &finding->causes);
    for (size_t i = 0; i < callers.count && i < MOST_CAUSES; i++)
        json_array_append_new(causes, describe_cause(report, finding, &callers.items[i]));
    struct rank_choice busy = overloaded(report, finding, &callers);
    for (size_t i = 0; i < finding->symptoms.count && i < MOST_SYMPTOMS; i++)
        json_array_append_new(symptoms, describe_symptom(report, &finding->symptoms.items[i], &busy));
    struct waiters waiters = all_waiters(report, finding, &busy);
    json_t *offered = describe_remedies(report, finding);
    const char *advice = text_at(json_array_get(offered, 0), "text"), *futile = say_futile(report, finding);

    /* The head of a finding repeats its main symptom; where time itself is the cost, that is its main cause. */
    bool by_cause = finding_kinds[finding->kind].is_cost || !finding->symptoms.count;
    json_t *main = json_array_get(by_cause ? causes : symptoms, 0);
    json_t *object = json_pack(
        "{ss ss sf sb sb ss sf}", "kind", finding_kinds[finding->kind].key, "title", finding_kinds[finding->kind].title,
        "gain_seconds", gain_of(finding), "gain_is_bound", finding->remedies.items->is_bound, "noise", finding->noise,
        "metric", text_at(main, "metric"), "seconds", number_at(main, by_cause ? "own_seconds" : "seconds"));
    static const char *const repeated[] = {"callpath", "file", "line", "line_of", "ranks"};
    for (size_t i = 0; i < LENGTH(repeated); i++)
        json_object_set(object, repeated[i], json_object_get(main, repeated[i]));
    json_object_update_new(object,
                           json_pack("{ss ss* ss so sI so so}", "summary",
                                     summary_of(report, finding, opening_of(report, finding, &busy, &waiters)), "story",
                                     story_of(report, finding), "advice",
                                     futile ? say("%s; %s", advice, futile) : advice, "remedies", offered,
                                     "cause_count", (json_int_t)callers.count, "causes", causes, "symptoms", symptoms));
    if (finding->is_of_unexplained)
        json_object_set_new(object, "estimated", json_true());
    if (is_in_doubt(report, finding))
        json_object_set_new(object, "lacked_cores", json_true());
    if (waiters.who.size)
        json_object_set_new(object, "waiting", describe_all_waiting(report, finding, &waiters));
    const json_t *alone = json_object_get(finding->remedies.items->stored, "gain_alone_seconds");
    if (alone && callers.count > 1)
        json_object_set_new(object, "limit",
                            json_string(say("evening out just %s, with all that is uneven like it, would gain %s",
                                            say_name(report_region(report, callers.items->path)->name, 40),
                                            json_number_value(alone) < least_gain(report)
                                                ? "next to nothing"
                                                : say("only %s", say_seconds(json_number_value(alone))))));
    callers_free(&callers);
    rank_choice_free(&busy);
    rank_choice_free(&waiters.who);
    return object;
}
