/* Proposes remedies for work that a master hands out to ranks.
 *
 * A master takes requests from any source, and answers each with the next piece. A piece lasts from that answer to the
 * worker's next request, so the master's side of the graph tells all. An *episode* ends at the master's next collective
 * operation, and a *batch* where all pieces so far have come back. Each batch is scheduled anew for each remedy, and
 * the replay lets all leave the episode that much earlier. */
#include "analyzer/findings/plan.h"
#include "analyzer/findings/schedule.h"
#include "common/sort.h"

enum { SMALLER, LONGEST_FIRST, RELIEVED, POOL_REMEDIES };

struct pool_worker {
    uint32_t location;
    uint32_t request; /* its last one's event */
    uint64_t answer;  /* when the master last sent to it, if no request has followed; else UINT64_MAX */
    bool was_asked;   /* that send answered its request */
    bool has_asked;
};

struct pool_piece {
    uint64_t begin, ticks;
    uint32_t received; /* the master's event */
    bool was_asked;
};

struct pool_episode {
    ARRAY(struct pool_worker) workers;
    struct map numbers;
    ARRAY(struct pool_piece) pieces;
    uint32_t last_asker; /* whose request is the latest, until the master sends to another */
    uint32_t last_event; /* at which the master has the latest request */
    bool is_cut;         /* by the end of a long run's stretch */
};

/* Tells a worker when it would have left the episode. */
struct pool_exit {
    uint64_t begin, end, gains[POOL_REMEDIES];
    uint32_t location, request, master, last_event;
};

struct pool_search {
    struct ana_plan *plan;
    struct exchange exchange;
    uint32_t handler;
    struct pearl_change *changes[POOL_REMEDIES];
    uint64_t *of_workers, *of_masters; /* by call path: the time in episodes */
    struct ana_pieces worst;
    uint64_t worst_key;
};

/* Lets the event happen at `time`, less the gain; or as it did, if that is earlier and it `may_stay`. */
static void move_to(struct pool_search *search, uint32_t location, uint32_t event, uint64_t now, uint64_t time,
                    const uint64_t *gains, bool may_stay)
{
    for (size_t i = 0; i < POOL_REMEDIES; i++) {
        double shift = (double)excess_u64(time, gains[i]) - (double)now;
        ana_adjust(search->plan, search->changes[i], location, event, may_stay && shift > 0 ? 0 : shift);
    }
}

/* A worker stays until it is told that there is no more. The master is earlier from its last request on, so a worker
 * that it tells after that need only be there in time. */
static void on_exit_time(void *context, const void *payload)
{
    struct pool_search *search = context;
    const struct pool_exit *exit = payload;
    const struct pearl_location *location = pearl_location(search->plan->survey->trace, exit->location);
    const struct pearl_timeline *timeline = &location->timeline;
    const pearl_edge_array *edges = &pearl_graph_at(search->plan->survey->evidence->graph, exit->location)->edges;
    uint32_t event = (uint32_t)min_u64(exit->request + 1, pearl_event_count(timeline) - 1);
    const struct pearl_edge *told = NULL;
    for (size_t i = FIRST_WHERE(k, 0, edges->count, edges->items[k].since >= exit->request); i < edges->count; i++) {
        const struct pearl_edge *edge = &edges->items[i];
        if (edge->source.location != exit->master || edge->kind > PEARL_NEED_PROGRESS ||
            (told && edge->source.event != told->source.event)) /* a probe and a receive both need the message */
            break;
        event = edge->at > event ? edge->at : event;
        told = !told && edge->kind == PEARL_NEED_SEND ? edge : told;
    }
    if (told && told->source.event >= exit->last_event)
        move_to(search, exit->location, told->since > exit->request ? told->since : told->at,
                pearl_time(timeline, told->since), told->time, exit->gains, true);
    else
        move_to(search, exit->location, event, pearl_time(timeline, event), exit->end, exit->gains, false);
    ana_add_global_profile(search->plan->survey->trace, location, exit->begin, pearl_time(timeline, event),
                           search->of_workers);
}

static uint64_t begin_key(const void *piece, const void *unused)
{
    (void)unused;
    return ((const struct pool_piece *)piece)->begin;
}

/* Returns where the batch that begins with the piece `first` ends, and the master's last event in it. */
static size_t find_batch(const struct pearl_timeline *timeline, const struct pool_episode *episode, size_t first,
                         uint32_t *last_event)
{
    const struct pool_piece *pieces = episode->pieces.items;
    size_t end = first;
    for (*last_event = pieces[first].received;
         end == first || (end < episode->pieces.count && pieces[end].begin < pearl_time(timeline, *last_event)); end++)
        *last_event = (uint32_t)max_u64(*last_event, pieces[end].received);
    return end;
}

/* Only the first piece of each worker may come unasked; otherwise the work is dealt out in fixed rounds. */
static bool is_on_demand(const struct pearl_timeline *timeline, const struct pool_episode *episode, uint32_t workers)
{
    bool has_answers = false;
    for (size_t first = 0, end; first < episode->pieces.count; first = end) {
        end = find_batch(timeline, episode, first, &(uint32_t){0});
        size_t unasked = 1;
        for (size_t i = first + 1; i < end; i++)
            unasked += !episode->pieces.items[i].was_asked;
        if (unasked > workers)
            return false;
        has_answers |= end - first > unasked;
    }
    return has_answers;
}

/* Adds to the gains, and returns where the batch ends. */
static size_t judge_batch(const struct ana_survey *survey, uint32_t master, const struct pool_episode *episode,
                          size_t first, uint32_t workers, uint64_t *gains)
{
    const struct pearl_timeline *timeline = &pearl_location(survey->trace, master)->timeline;
    uint32_t last_event;
    size_t end = find_batch(timeline, episode, first, &last_event);
    uint64_t sum = 0, begin = episode->pieces.items[first].begin;
    tick_array pieces = {0};
    for (size_t i = first; i < end; i++) {
        array_push(&pieces, episode->pieces.items[i].ticks);
        sum += episode->pieces.items[i].ticks;
    }
    uint64_t idle = ana_waiting_between(survey->evidence->graph, master, pearl_event_at(timeline, begin), last_event);
    uint64_t busy = excess_u64(pearl_time(timeline, last_event), begin + idle),
             service = busy / max_u64(1, pieces.count);
    uint64_t now = ana_makespan(&pieces, workers, service);
    gains[SMALLER] += excess_u64(now, max_u64((sum + busy) / workers, busy));
    ARRAY_EACH (piece, &pieces) /* the workers do it instead */
        *piece += service;
    gains[RELIEVED] += excess_u64(now, ana_makespan(&pieces, workers, 0));
    ARRAY_EACH (piece, &pieces)
        *piece -= service;
    gains[LONGEST_FIRST] += ana_gain_longest_first(&pieces, workers, service);
    array_free(&pieces);
    return end;
}

static void judge(struct pool_search *search, uint32_t master, const struct pool_episode *episode, uint32_t workers)
{
    const struct ana_survey *survey = search->plan->survey;
    const struct pearl_location *location = pearl_location(survey->trace, master);
    uint64_t begin = episode->pieces.items[0].begin, end = pearl_time(&location->timeline, episode->last_event);
    struct pool_exit exit = {.begin = begin, .end = end, .master = master, .last_event = episode->last_event};
    uint64_t *gains = exit.gains, longest = 0;
    for (size_t first = 0; first < episode->pieces.count;)
        first = judge_batch(survey, master, episode, first, workers, gains);
    if (episode->is_cut) /* its last pieces only seem to leave workers idle */
        gains[SMALLER] = gains[LONGEST_FIRST] = 0;
    ARRAY_EACH (piece, &episode->pieces)
        longest = max_u64(longest, piece->ticks);
    ARRAY_EACH (worker, &episode->workers) {
        exit.location = worker->location;
        exit.request = worker->request;
        if (worker->has_asked)
            PEARL_SEND_TO_LOCATION(&search->exchange, survey->trace, exit.location, search->handler, struct pool_exit) =
                exit;
    }
    move_to(search, master, episode->last_event, end, end, gains, false);
    ana_add_global_profile(search->plan->survey->trace, location, begin, end, search->of_masters);
    if (1 + gains[SMALLER] + gains[RELIEVED] > search->worst_key) {
        search->worst_key = 1 + gains[SMALLER] + gains[RELIEVED];
        search->worst = (struct ana_pieces){episode->pieces.count, longest, workers, location->process->rank,
                                            .have_dependences = false};
    }
}

static void close_episode(struct pool_search *search, uint32_t master, struct pool_episode *episode)
{
    uint32_t workers = 0;
    ARRAY_EACH (worker, &episode->workers)
        workers += worker->has_asked;
    stable_sort_array(&episode->pieces, begin_key, NULL);
    if (workers > 1 && is_on_demand(&pearl_location(search->plan->survey->trace, master)->timeline, episode, workers))
        judge(search, master, episode, workers);
    array_free(&episode->workers);
    array_free(&episode->pieces);
    map_free(&episode->numbers);
    *episode = (struct pool_episode){.last_asker = PEARL_NONE};
}

static struct pool_worker *worker_at(struct pool_episode *episode, uint32_t location)
{
    uint64_t *number = map_at(&episode->numbers, location);
    if (!*number) {
        array_push(&episode->workers, (struct pool_worker){location, .answer = UINT64_MAX});
        *number = episode->workers.count;
    }
    return &episode->workers.items[*number - 1];
}

static void note_answer(struct pool_episode *episode, const struct pearl_timeline *timeline,
                        const struct pearl_outlet *outlet)
{
    struct pool_worker *worker = worker_at(episode, outlet->target);
    worker->answer = pearl_time(timeline, outlet->event);
    worker->was_asked = episode->last_asker == worker->location;
    episode->last_asker = worker->was_asked ? episode->last_asker : PEARL_NONE;
}

static void note_request(struct pool_episode *episode, const struct pearl_edge *edge)
{
    struct pool_worker *worker = worker_at(episode, edge->source.location);
    if (worker->answer != UINT64_MAX)
        array_push(&episode->pieces, (struct pool_piece){worker->answer, excess_u64(edge->time, worker->answer),
                                                         edge->at, worker->was_asked});
    *worker = (struct pool_worker){worker->location, edge->source.event, UINT64_MAX, .has_asked = true};
    episode->last_asker = worker->location;
    episode->last_event = edge->at;
}

static void follow_master(struct pool_search *search, uint32_t master, const bool *takes_any)
{
    const struct pearl_timeline *timeline = &pearl_location(search->plan->survey->trace, master)->timeline;
    const struct pearl_location_graph *own = pearl_graph_at(search->plan->survey->evidence->graph, master);
    struct pool_episode episode = {.last_asker = PEARL_NONE};
    size_t outlet = 0;
    const struct pearl_trace *trace = search->plan->survey->trace;
    const struct pearl_period *period = trace->periods.items;
    for (size_t i = 0; i <= own->edges.count; i++) {
        const struct pearl_edge *edge = i < own->edges.count ? &own->edges.items[i] : NULL;
        for (; outlet < own->outlets.count && (!edge || own->outlets.items[outlet].event <= edge->since); outlet++)
            if (own->outlets.items[outlet].kind == PEARL_NEED_SEND)
                note_answer(&episode, timeline, &own->outlets.items[outlet]);
        if (edge && period && pearl_time(timeline, edge->at) > period->end && period != array_last(&trace->periods)) {
            period = pearl_period_at(trace, pearl_time(timeline, edge->at));
            episode.is_cut = true;
            close_episode(search, master, &episode);
        }
        if (!edge || edge->kind == PEARL_NEED_COLLECTIVE)
            close_episode(search, master, &episode);
        else if (edge->kind == PEARL_NEED_SEND && takes_any[(pearl_path_at(timeline, edge->at) + 1) & PEARL_NO_PATH])
            note_request(&episode, edge);
        else if (edge->kind <= PEARL_NEED_PROGRESS && edge->source.location == episode.last_asker &&
                 worker_at(&episode, episode.last_asker)->answer == UINT64_MAX)
            episode.last_event =
                (uint32_t)max_u64(episode.last_event, edge->at); /* it was probed, or has a second part */
    }
    exchange_progress(&search->exchange);
}

static void propose(struct pool_search *search)
{
    static const enum remedy names[] = {REMEDY_SMALLER_TASKS, REMEDY_LONGEST_TASK_FIRST, REMEDY_RELIEVE_MASTER};
    struct ana_plan *plan = search->plan;
    const struct ana_survey *survey = plan->survey;
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, search->of_workers, survey->path_count);
    communicator_reduce_u64(survey->trace->world, REDUCE_SUM, search->of_masters, survey->path_count);
    for (uint32_t path = 0; path < survey->path_count; path++)
        plan->is_handed_out[path] = search->of_workers[path] + search->of_masters[path] >
                                    (survey->sums[path].own + survey->sums[path].waiting) / 2;
    double *amounts = xcalloc(survey->path_count, sizeof *amounts);
    for (size_t i = 0; i < POOL_REMEDIES; i++) {
        const uint64_t *ticks = i == RELIEVED ? search->of_masters : search->of_workers;
        for (uint32_t path = 0; path < survey->path_count; path++)
            amounts[path] = ana_is_work(survey, path) ? (double)ticks[path] : 0;
        ana_sort_adjustments(plan, search->changes[i]);
        struct ana_proposal *proposal =
            ana_propose(plan, names[i], i == RELIEVED ? FINDING_MASTER : FINDING_RANKS, search->changes[i]);
        proposal->family = ANA_HANDING_OUT;
        proposal->causes = ana_largest_causes(amounts, survey->path_count);
        proposal->pieces = plan->pool;
        proposal->is_bound = i == RELIEVED;
    }
    free(amounts);
}

void ana_propose_for_pools(struct ana_plan *plan)
{
    const struct ana_survey *survey = plan->survey;
    const struct pearl_trace *trace = survey->trace;
    struct pool_search search = {.plan = plan,
                                 .of_workers = xcalloc(survey->path_count, sizeof(uint64_t)),
                                 .of_masters = xcalloc(survey->path_count, sizeof(uint64_t))};
    plan->is_handed_out = ana_allocate(plan, survey->path_count, sizeof *plan->is_handed_out);
    for (size_t i = 0; i < POOL_REMEDIES; i++)
        search.changes[i] = ana_new_change(plan, PEARL_SCALE, true);
    exchange_open(&search.exchange, trace->world);
    search.handler = exchange_add_handler(&search.exchange, on_exit_time, &search);
    ARRAY_EACH (process, &trace->processes) {
        if (!process->any_source_paths.count || !ana_is_surveyed(survey, process))
            continue;
        bool *takes_any = xcalloc(process->tree.paths.count + 1, sizeof *takes_any); /* after one for no call path */
        ARRAY_EACH (path, &process->any_source_paths)
            takes_any[*path + 1] = true;
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            follow_master(&search, process->first_location + thread, takes_any);
        free(takes_any);
    }
    exchange_finish(&search.exchange);
    exchange_close(&search.exchange);
    plan->pool = search.worst;
    if (ana_share_largest(trace->world, search.worst_key, &plan->pool, sizeof plan->pool))
        propose(&search);
    free(search.of_workers);
    free(search.of_masters);
}
