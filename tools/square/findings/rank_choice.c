#include "tools/square/findings/rank_choice.h"

#include <math.h>

#define NOTABLE_SHARE 0.25 /* of the largest value, or of the largest excess, from which a rank is named */

unsigned criteria_for(const struct report *report, enum finding_kind kind, uint32_t path)
{
    bool in_team = report->in_parallel[path];
    if (kind == FINDING_ONE_THREAD)
        return 0;
    bool by_thread = kind == FINDING_THREADS || (kind == FINDING_LOCK && report->threads > report->ranks);
    return (finding_kinds[kind].is_uneven ? ABOVE_MEAN : 0) | (in_team ? IN_TEAM | PER_THREAD : 0) |
           (by_thread ? BY_THREAD : 0);
}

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

static double *per_process(const struct report *report, const double *row, unsigned criteria)
{
    double *values = report_by_process(report, row);
    const uint32_t *sharers = criteria & IN_TEAM ? report->team_sizes : report->process_threads;
    for (uint32_t i = 0; i < report->cube->process_count && criteria & PER_THREAD; i++)
        values[i] = ratio(values[i], sharers[i]);
    return values;
}

struct rank_choice choose_ranks(const struct report *report, const double *row, unsigned criteria)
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

    struct rank_choice choice = {.criteria = criteria};
    bool *chosen = choice.chosen = xcalloc(count, sizeof *chosen);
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
    free(by_process);
    return choice;
}

void rank_choice_free(struct rank_choice *choice)
{
    free(choice->hosts);
    free(choice->chosen);
    json_decref(choice->ranks);
    json_decref(choice->threads);
}

double rank_choice_mean(const struct report *report, const struct rank_choice *choice, const double *row)
{
    double *by_process = per_process(report, row, choice->criteria), sum = 0;
    const double *values = choice->threads ? row : by_process;
    for (uint32_t i = 0; i < (choice->threads ? report->cube->location_count : report->cube->process_count); i++)
        sum += choice->chosen[i] ? values[i] : 0;
    free(by_process);
    return ratio(sum, choice->size);
}

const char *say_underloaded(const struct report *report, const double *row, unsigned criteria)
{
    uint32_t count = report->cube->process_count;
    double *spare = per_process(report, row, criteria);
    for (uint32_t i = 0; i < count; i++)
        spare[i] = -spare[i];
    json_t *ranks = report_ranks_above(report, spare, ratio(sum_of(spare, count), report->ranks));
    const char *name = json_array_size(ranks) > 3 || !json_array_size(ranks) ? "the others" : say_ranges("rank", ranks);
    json_decref(ranks);
    free(spare);
    return name;
}

double *work_of(const struct report *report, const cause_array *causes)
{
    struct cube *cube = report->cube;
    double *row = xcalloc(cube->location_count, sizeof *row);
    ARRAY_EACH (cause, causes)
        cube_accumulate(cube, cube_metric(cube, cause->metric), cause->path, 1, row);
    return row;
}
