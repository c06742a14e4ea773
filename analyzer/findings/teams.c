/* Proposes to even out the work of the parallel regions in which threads wait most. Each stretch between two barriers
 * is evened out on its own, as a dynamic schedule would. Where it runs tasks, those are scheduled anew. */
#include "analyzer/findings/plan.h"
#include "analyzer/findings/schedule.h"
#include "common/sort.h"
#include "pearl/match/barriers.h"

#include <math.h>

#define ALONE_SHARE 0.1 /* of the busiest thread's work, below which the others count as idle */

enum { MOST_SCOPES = 4 };

/* What evening out would gain if nothing else held up the run. */
enum scope_figure { IN_STRETCHES, UNCUT, WHILE_ALONE, IN_TOTALS, WITH_TASKS, BY_ORDER, SCOPE_FIGURES };

struct team_scope {
    uint32_t path;
    struct pearl_change *even, *longest_first;
    uint64_t figures[SCOPE_FIGURES];
    struct ana_pieces worst;
    uint64_t worst_key;
};

struct team_search {
    struct ana_plan *plan;
    struct team_scope scopes[MOST_SCOPES];
    size_t count;
    index_array tasks; /* of the process: those that ran, by when they could start */
    const struct pearl_process *process;
    tick_array work, pieces;
};

static uint64_t time_at(const struct team_search *search, uint32_t location, uint32_t event)
{
    return pearl_time_of(search->plan->survey->trace, (struct pearl_event_id){location, event});
}

static uint64_t release_key(const void *index, const void *context)
{
    const struct team_search *search = context;
    const struct pearl_task *task = &search->process->tasks.items[*(const uint32_t *)index];
    return pearl_time_of(search->plan->survey->trace,
                         task->created.location == PEARL_NONE ? task->begin : task->created);
}

static uint64_t start_key(const void *index, const void *context)
{
    const struct team_search *search = context;
    return pearl_time_of(search->plan->survey->trace, search->process->tasks.items[*(const uint32_t *)index].begin);
}

/* An episode is the tasks from `first` on, until none is left to run. Returns its end, and what their order loses. */
static size_t judge_episode(struct team_search *search, struct team_scope *scope, size_t first, uint32_t workers,
                            uint64_t *gain)
{
    const struct pearl_process *process = search->process;
    const struct pearl_trace *trace = search->plan->survey->trace;
    const uint32_t *order = search->tasks.items;
    uint64_t begin = release_key(&order[first], search), until = begin, longest = 0, sum = 0;
    bool are_siblings = true;
    size_t end = first;
    for (; end < search->tasks.count && release_key(&order[end], search) <= until; end++) {
        const struct pearl_task *task = &process->tasks.items[order[end]];
        until = max_u64(until, pearl_time_of(trace, task->end));
        are_siblings &= task->parent == process->tasks.items[order[first]].parent;
    }
    index_array started = {0};
    array_append(&started, order + first, end - first);
    stable_sort_array(&started, start_key, search);
    search->pieces.count = 0;
    ARRAY_EACH (index, &started) {
        array_push(&search->pieces,
                   excess_u64(pearl_time_of(trace, process->tasks.items[*index].end), start_key(index, search)));
        longest = max_u64(longest, *array_last(&search->pieces));
        sum += *array_last(&search->pieces);
    }
    array_free(&started);
    if (are_siblings && !process->dependences.count)
        *gain += ana_gain_longest_first(&search->pieces, workers, 0);
    uint64_t key = 1 + excess_u64(until - begin, sum / workers);
    if (key > scope->worst_key) {
        scope->worst_key = key;
        scope->worst = (struct ana_pieces){end - first, longest, workers, process->rank,
                                           .have_dependences = process->dependences.count > 0};
    }
    return end;
}

/* Threads that run tasks wait between them, so the work is evened out by letting all be ready at the same time. */
static void even_out_tasks(struct team_search *search, struct team_scope *scope,
                           const struct pearl_team_barrier *barrier, size_t task, uint64_t begin, uint64_t mean)
{
    uint64_t gain = 0, most = excess_u64(barrier->ready, begin + mean);
    while (task < search->tasks.count && release_key(&search->tasks.items[task], search) <= barrier->ready)
        task = judge_episode(search, scope, task, (uint32_t)barrier->attendees.count, &gain);
    gain = min_u64(gain, most);
    const struct pearl_trace *trace = search->plan->survey->trace;
    double weight = pearl_weight_at(trace, begin);
    ARRAY_EACH (each, &barrier->attendees) {
        uint32_t location = each->member->location, idle = each->barrier->idle;
        double ahead = (double)(barrier->ready - time_at(search, location, idle));
        ana_adjust(search->plan, scope->even, location, idle, fmin(0, ahead - (double)most));
        ana_adjust(search->plan, scope->longest_first, location, idle, fmin(0, ahead - (double)gain));
    }
    scope->figures[WITH_TASKS] += pearl_times(most, weight);
    scope->figures[BY_ORDER] += pearl_times(gain, weight);
}

static struct team_scope *scope_of(struct team_search *search, const struct pearl_team_barrier *barrier)
{
    const struct ana_survey *survey = search->plan->survey;
    const struct pearl_attendee *first = barrier->attendees.items;
    uint32_t path = ana_global_path(pearl_location(survey->trace, first->member->location), first->barrier->enter);
    for (size_t i = 0; i < search->count && path != PEARL_NONE && first->member->outermost; i++)
        if (search->scopes[i].path == survey->scopes[path])
            return &search->scopes[i];
    return NULL;
}

static void on_barrier(void *context, const struct pearl_team_barrier *barrier)
{
    struct team_search *search = context;
    struct team_scope *scope = scope_of(search, barrier);
    if (!scope || barrier->attendees.count < 2)
        return;
    uint64_t sum = 0, most = 0, second = 0, recorded = 0, begin = UINT64_MAX;
    bool is_cut = false; /* by a gap in the trace, so that a thread may only seem to have had no work */
    search->work.count = 0;
    ARRAY_EACH (each, &barrier->attendees) {
        uint32_t location = each->member->location;
        uint64_t since = time_at(search, location, each->since);
        uint64_t work =
            ana_work_between(search->plan->survey->evidence->graph, location, each->since, each->barrier->idle);
        array_push(&search->work, work);
        sum += work;
        const struct pearl_location *own = pearl_location(search->plan->survey->trace, location);
        is_cut |= pearl_is_set_apart(own, pearl_path_at(&own->timeline, each->barrier->enter));
        recorded += excess_u64(
            excess_u64(time_at(search, location, each->barrier->idle), since),
            ana_waiting_between(search->plan->survey->evidence->graph, location, each->since, each->barrier->idle));
        second = max_u64(second, min_u64(most, work));
        most = max_u64(most, work);
        begin = min_u64(begin, since);
    }
    uint64_t mean = sum / barrier->attendees.count;
    size_t task = FIRST_WHERE(i, 0, search->tasks.count, release_key(&search->tasks.items[i], search) >= begin);
    if (task < search->tasks.count && release_key(&search->tasks.items[task], search) <= barrier->ready) {
        even_out_tasks(search, scope, barrier, task, begin, recorded / barrier->attendees.count);
        return;
    }
    for (size_t i = 0; i < barrier->attendees.count; i++) {
        const struct pearl_attendee *each = &barrier->attendees.items[i];
        ana_adjust_scaled(search->plan, scope->even, each->member->location, each->barrier->idle,
                          (double)mean - (double)search->work.items[i]);
    }
    scope->figures[IN_STRETCHES] += most - mean;
    scope->figures[UNCUT] += is_cut ? 0 : most - mean;
    scope->figures[WHILE_ALONE] += !is_cut && (double)second < ALONE_SHARE * (double)most ? most - mean : 0;
}

static void search_process(struct team_search *search, const struct pearl_process *process)
{
    const struct pearl_trace *trace = search->plan->survey->trace;
    search->process = process;
    search->tasks.count = 0;
    for (uint32_t i = 0; i < process->tasks.count; i++)
        if (process->tasks.items[i].begin.location != PEARL_NONE && process->tasks.items[i].end.location != PEARL_NONE)
            array_push(&search->tasks, i);
    stable_sort_array(&search->tasks, release_key, search);
    pearl_match_barriers(trace, process, on_barrier, search);
    for (struct team_scope *scope = search->scopes; scope < search->scopes + search->count; scope++) {
        double most = 0;
        for (uint32_t thread = 0; thread < process->location_count; thread++) {
            double shed = 0;
            ARRAY_EACH (each,
                        &scope->even->locations[process->first_location + thread - trace->first_location].adjustments)
                shed -= each->ticks;
            most = fmax(most, shed);
        }
        scope->figures[IN_TOTALS] += (uint64_t)most;
    }
}

static bool is_idling(const struct ana_survey *survey, uint32_t path)
{
    enum region_kind kind = ana_region_at(survey, path)->properties.kind;
    return kind == REGION_OMP_BARRIER || kind == REGION_OMP_IMPLICIT_BARRIER || kind == REGION_OMP_TASKWAIT;
}

static bool is_in_task(const struct ana_survey *survey, uint32_t path)
{
    for (; path != PEARL_NO_PATH && survey->scopes[path] != PEARL_NONE;
         path = survey->trace->tree.paths.items[path].parent) {
        OTF2_RegionRole role = ana_region_at(survey, path)->properties.role;
        if (role == OTF2_REGION_ROLE_TASK || role == OTF2_REGION_ROLE_TASK_UNTIED)
            return true;
    }
    return false;
}

/* Whether the run is held up more by the code that creates the tasks than by the tasks. */
static bool is_held_up_by_creator(const struct ana_survey *survey, uint32_t scope)
{
    uint64_t critical[2] = {0};
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (survey->scopes[path] == scope && survey->sums[path].critical)
            critical[is_in_task(survey, path)] += survey->sums[path].critical;
    return critical[false] > critical[true];
}

static void propose(struct ana_plan *plan, struct team_scope *scope)
{
    const struct ana_survey *survey = plan->survey;
    const uint64_t *figures = scope->figures;
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, scope->figures, SCOPE_FIGURES);
    ana_share_largest(survey->trace->world, scope->worst_key, &scope->worst, sizeof scope->worst);
    ana_sort_adjustments(plan, scope->even);
    ana_sort_adjustments(plan, scope->longest_first);
    uint8_t *waits_at = ana_allocate(plan, survey->path_count, sizeof *waits_at);
    for (uint32_t path = 0; path < survey->path_count; path++)
        waits_at[path] = survey->scopes[path] == scope->path && is_idling(survey, path);
    size_t first = plan->proposals.count;
    if (figures[WITH_TASKS] <= figures[IN_STRETCHES]) {
        ana_propose(plan, REMEDY_BALANCE_THREADS,
                    figures[WHILE_ALONE] > figures[UNCUT] / 2        ? FINDING_ONE_THREAD
                    : figures[IN_TOTALS] > figures[IN_STRETCHES] / 2 ? FINDING_THREADS
                                                                     : FINDING_OUT_OF_STEP,
                    scope->even)
            ->path = scope->path;
    } else if (is_held_up_by_creator(survey, scope->path)) {
        ana_propose(plan, REMEDY_RELIEVE_MASTER, FINDING_ONE_THREAD, scope->even)->is_bound = true;
    } else {
        ana_propose(plan, REMEDY_SMALLER_TASKS, FINDING_THREADS, scope->even)->is_bound = scope->worst.have_dependences;
        if (figures[BY_ORDER] >= survey->least_ticks)
            ana_propose(plan, REMEDY_LONGEST_TASK_FIRST, FINDING_THREADS, scope->longest_first);
    }
    for (size_t i = first; i < plan->proposals.count; i++) {
        struct ana_proposal *proposal = plan->proposals.items[i];
        proposal->family = pearl_pair(ANA_FIRST_OTHER_FAMILY, scope->path);
        proposal->waits_at = waits_at;
        if (proposal->remedy != REMEDY_BALANCE_THREADS)
            proposal->pieces = scope->worst;
    }
}

void ana_propose_for_teams(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const uint64_t *unexplained = survey->evidence->unexplained; /* the barriers of long teams are mostly cut */
    double *waiting = xcalloc(survey->path_count, sizeof *waiting);
    for (uint32_t path = 0; path < survey->path_count; path++)
        if (survey->scopes[path] != PEARL_NONE && is_idling(survey, path))
            waiting[survey->scopes[path]] +=
                (double)(survey->sums[path].waiting + (unexplained ? unexplained[path] : 0));
    ana_cause_array worst = ana_largest_causes(waiting, survey->path_count);
    struct team_search search = {.plan = plan};
    ARRAY_EACH (scope, &worst)
        if (search.count < MOST_SCOPES && waiting[scope->path] >= (double)survey->least_ticks)
            search.scopes[search.count++] =
                (struct team_scope){scope->path, ana_new_change(plan, PEARL_SCALE, true),
                                    .longest_first = ana_new_change(plan, PEARL_SCALE, true)};
    ARRAY_EACH (process, &survey->trace->processes)
        if (search.count && ana_is_surveyed(survey, process))
            search_process(&search, process);
    for (size_t i = 0; i < search.count; i++)
        propose(plan, &search.scopes[i]);
    array_free(&search.tasks);
    array_free(&search.work);
    array_free(&search.pieces);
    array_free(&worst);
    free(waiting);
}
