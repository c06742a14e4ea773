/* Turns the locations and hubs of this rank into programs. Whatever a scenario changes is settled here, so that the
 * evaluator knows only sums and maxima. */
#include "common/sort.h"
#include "pearl/devices.h"
#include "pearl/replay/program.h"
#include "pearl/replay/work.h"
#include "pearl/scale.h"

/* A need that some scenarios have at another gate than its own. */
struct moved_need {
    const struct pearl_edge *edge;
    size_t gate; /* by its first edge */
    uint64_t scenarios;
};

struct location_cursor {
    struct replay_work_cursor work;
    size_t edge, outlet;
    ARRAY(struct moved_need) postponed; /* to the next gate, or beyond */
    ARRAY(struct moved_need) reordered; /* by gate */
    size_t next_reordered;
    size_t reordered_until;              /* the first edge after the calls whose needs have been reordered */
    ARRAY(struct pearl_stretch) watched; /* the events that are yet to be reported, the earliest last */
    bool has_begun, has_ended;
};

struct replay_compiler {
    const struct pearl_graph *graph;
    struct replay_effects effects;
    struct replay_work work;
    struct location_cursor *cursors;
    struct replay_local_cursor *local_cursors;
    index_array hubs; /* by time */
    size_t next_hub;
    uint64_t has_whole_process;
    uint32_t block_size;
    uint32_t block_start, block_evaluator; /* of the block that was asked for last */
    replay_word_array words;
    struct map last_run; /* from a sender to the last run of reordered calls that received from it */
    uint64_t runs;
};

static union replay_word *emit(struct replay_compiler *compiler, struct replay_instruction instruction, size_t operands)
{
    replay_word_array *words = &compiler->words;
    array_reserve(words, words->count + 1 + operands);
    union replay_word *word = &words->items[words->count];
    words->count += 1 + operands;
    word->instruction = instruction;
    return word + 1;
}

static uint64_t name_of(struct pearl_event_id source)
{
    return pearl_pair(source.location, source.event);
}

static void emit_need(struct replay_compiler *compiler, const struct pearl_edge *edge, uint64_t scenarios, int32_t uses)
{
    union replay_word *operands = emit(compiler, (struct replay_instruction){REPLAY_NEED, .count = uses}, 3);
    operands[0].value = name_of(edge->source);
    operands[1].value = edge->time;
    operands[2].value = scenarios;
}

static void emit_gate(struct replay_compiler *compiler, uint64_t ready, uint64_t waiting)
{
    union replay_word *operands = emit(compiler, (struct replay_instruction){.operation = REPLAY_GATE}, 2);
    operands[0].value = ready;
    operands[1].value = waiting;
}

static uint32_t evaluator_of(struct replay_compiler *compiler, uint32_t location)
{
    if (location - compiler->block_start >= compiler->block_size) {
        compiler->block_start = location - location % compiler->block_size;
        compiler->block_evaluator = (uint32_t)pearl_location_owner(compiler->graph->trace, compiler->block_start);
    }
    return compiler->block_evaluator;
}

/* Publishes the source of the outlet at *next, once to each rank that needs it. */
static void emit_source(struct replay_compiler *compiler, uint32_t location, const pearl_outlet_array *outlets,
                        size_t *next)
{
    uint32_t event = outlets->items[*next].event;
    union replay_word *last = NULL;
    for (; *next < outlets->count && outlets->items[*next].event == event; ++*next) {
        uint32_t rank = evaluator_of(compiler, outlets->items[*next].target);
        if (!last || last[-1].instruction.rank != rank) {
            last = emit(compiler, (struct replay_instruction){REPLAY_PUBLISH, rank, 0}, 1);
            last->value = pearl_pair(location, event);
        }
        last[-1].instruction.count++;
    }
}

static void emit_work(struct replay_compiler *compiler, size_t index, uint32_t end)
{
    size_t before = compiler->words.count;
    union replay_word *operands =
        emit(compiler, (struct replay_instruction){.operation = REPLAY_ADD}, compiler->work.width / 2);
    if (!replay_measure(&compiler->work, &compiler->graph->trace->locations.items[index], index,
                        &compiler->cursors[index].work, end, operands->pair))
        compiler->words.count = before;
}

static const struct replay_effect *effect_of(const struct replay_compiler *compiler, size_t index, uint32_t event)
{
    const struct pearl_location *location = &compiler->graph->trace->locations.items[index];
    uint32_t path = pearl_path_at(&location->timeline, event);
    return replay_effect_at(&compiler->effects, path == PEARL_NO_PATH
                                                    ? 0
                                                    : compiler->effects.of_path[location->process->global_path[path]]);
}

static uint64_t time_key(const void *moved, const void *unused)
{
    (void)unused;
    return ((const struct moved_need *)moved)->edge->time;
}

/* Gives the k-th of the calls that follow each other the k-th earliest of their messages. Such a run ends before a
 * sender's second message. */
static void reorder(struct replay_compiler *compiler, size_t index, uint64_t scenarios)
{
    const pearl_edge_array *edges = &compiler->graph->locations.items[index].edges;
    struct location_cursor *cursor = &compiler->cursors[index];
    size_t before = cursor->reordered.count, end = cursor->edge;
    uint64_t run = ++compiler->runs;
    for (; end < edges->count && effect_of(compiler, index, edges->items[end].since)->reordering == scenarios; end++) {
        const struct pearl_edge *edge = &edges->items[end];
        if (edge->kind != PEARL_NEED_SEND)
            continue;
        uint64_t *last = map_at(&compiler->last_run, edge->source.location);
        if (*last == run) {
            while (edges->items[end - 1].since == edge->since)
                cursor->reordered.count -= edges->items[--end].kind == PEARL_NEED_SEND;
            break;
        }
        *last = run;
        array_push(&cursor->reordered, (struct moved_need){edge, end, scenarios});
    }
    cursor->reordered_until = end;
    if (cursor->reordered.count == before)
        return;
    struct moved_need *moved = cursor->reordered.items + before;
    stable_sort(moved, cursor->reordered.count - before, sizeof *moved, time_key, NULL);
    for (size_t i = cursor->edge, gate = i; i < end; i++) {
        gate = edges->items[i].since == edges->items[gate].since ? gate : i;
        if (edges->items[i].kind == PEARL_NEED_SEND)
            moved++->gate = gate;
    }
}

/* Needs pass through other call paths that postpone theirs, until their own comes round again. */
static void meet_postponed(struct replay_compiler *compiler, size_t index, const struct pearl_gate *gate,
                           uint64_t postponing, uint64_t all)
{
    enum { MOST_PASSED = 64 }; /* edges; it bounds the needs that are under way */
    const struct pearl_timeline *timeline = &compiler->graph->trace->locations.items[index].timeline;
    struct location_cursor *cursor = &compiler->cursors[index];
    size_t kept = 0;
    ARRAY_EACH (moved, &cursor->postponed) {
        bool passes = pearl_path_at(timeline, moved->edge->since) != pearl_path_at(timeline, gate->since) &&
                      cursor->edge - moved->gate < MOST_PASSED;
        uint64_t later = passes ? moved->scenarios & postponing : 0;
        emit_need(compiler, moved->edge, moved->scenarios & all & ~later, later ? 0 : -1);
        if (later)
            cursor->postponed.items[kept++] = (struct moved_need){moved->edge, moved->gate, later};
    }
    cursor->postponed.count = kept;
}

/* Those that were postponed go no further. */
static void meet_devices(struct replay_compiler *compiler, size_t index, uint32_t event, uint64_t all)
{
    const struct pearl_location *location = &compiler->graph->trace->locations.items[index];
    struct location_cursor *cursor = &compiler->cursors[index];
    size_t kept = 0;
    ARRAY_EACH (moved, &cursor->postponed) {
        if (moved->edge->kind != PEARL_NEED_DEVICE) {
            cursor->postponed.items[kept++] = *moved;
            continue;
        }
        emit_gate(compiler, pearl_time(&location->timeline, event), 0);
        emit_need(compiler, moved->edge, moved->scenarios & all, -1);
    }
    cursor->postponed.count = kept;
}

/* A source's shift is freed at its last use, so a need that moves to another gate must keep it. */
static void emit_needs(struct replay_compiler *compiler, size_t index, const struct pearl_gate *gate, uint64_t all)
{
    struct location_cursor *cursor = &compiler->cursors[index];
    const pearl_edge_array *edges = &compiler->graph->locations.items[index].edges;
    const struct replay_effect *effect = effect_of(compiler, index, gate->since);
    size_t next_gate = cursor->edge + gate->count, held = cursor->reordered.count;
    if (effect->reordering && cursor->edge >= cursor->reordered_until) {
        reorder(compiler, index, effect->reordering);
        for (size_t i = held; i < cursor->reordered.count; i++)
            emit(compiler, (struct replay_instruction){.operation = REPLAY_HOLD}, 1)->value =
                name_of(cursor->reordered.items[i].edge->source);
    }
    for (; cursor->next_reordered < cursor->reordered.count &&
           cursor->reordered.items[cursor->next_reordered].gate == cursor->edge;
         cursor->next_reordered++) {
        const struct moved_need *moved = &cursor->reordered.items[cursor->next_reordered];
        emit_need(compiler, moved->edge, moved->scenarios & all, -1);
    }
    if (cursor->next_reordered == cursor->reordered.count)
        cursor->next_reordered = cursor->reordered.count = 0;
    meet_postponed(compiler, index, gate, next_gate < edges->count ? effect->postponing : 0, all);
    ARRAY_EACH (edge, gate) {
        uint64_t have = all & ~effect->dropping[edge->kind] &
                        ~(edge->time <= gate->begin ? effect->dropping_unwaited[edge->kind] : 0) &
                        ~(edge->kind == PEARL_NEED_SEND ? effect->reordering : 0);
        uint64_t later = next_gate < edges->count ? have & effect->postponing : 0;
        if (later)
            array_push(&cursor->postponed, (struct moved_need){edge, next_gate, later});
        if (pearl_need_starts_thread(edge->kind))
            emit(compiler, (struct replay_instruction){REPLAY_ADOPT, .count = -1}, 1)->value = name_of(edge->source);
        else
            emit_need(compiler, edge, have & ~later, later ? 0 : -1);
    }
}

static uint64_t last_time(const struct pearl_location *location)
{
    uint32_t count = pearl_event_count(&location->timeline);
    return count ? pearl_time(&location->timeline, count - 1) : 0;
}

/* If a failed run ended while the master waited for threads that still ran, the end is theirs. Returns the event at
 * which it began to wait, or else PEARL_NONE. */
static uint32_t left_waiting(const struct pearl_trace *trace, const struct pearl_process *process)
{
    const struct pearl_location *master = pearl_location(trace, process->first_location);
    uint32_t event = last_time(master) ? pearl_event_at(&master->timeline, last_time(master) - 1) : PEARL_NONE;
    if (event == PEARL_NONE || region_model(pearl_kind_at(trace, master, event)) != MODEL_PTHREAD)
        return PEARL_NONE;
    for (uint32_t thread = 1; thread < process->location_count; thread++)
        if (last_time(master + thread) + 1 >= last_time(master))
            return event;
    return PEARL_NONE;
}

static void emit_report(struct replay_compiler *compiler, const struct pearl_location *location, uint32_t event,
                        uint64_t time, bool waits)
{
    uint32_t path = pearl_path_at(&location->timeline, event);
    path = pearl_is_set_apart(location, path) ? PEARL_NO_PATH : path;
    union replay_word *operands = emit(compiler, (struct replay_instruction){REPLAY_REPORT, .count = waits}, 2);
    operands[0].value = time;
    operands[1].value = pearl_pair(pearl_location_number(compiler->graph->trace, location),
                                   path == PEARL_NO_PATH ? PEARL_NONE : location->process->global_path[path]);
}

/* Watches may overlap. */
static void pass_watched(struct location_cursor *cursor, uint32_t event)
{
    while (cursor->watched.count && array_last(&cursor->watched)->leave <= event)
        cursor->watched.count--;
    if (cursor->watched.count && array_last(&cursor->watched)->enter <= event)
        array_last(&cursor->watched)->enter = event + 1;
}

static void compile_location(struct replay_compiler *compiler, size_t index, uint64_t until)
{
    const struct pearl_trace *trace = compiler->graph->trace;
    const struct pearl_location *location = &trace->locations.items[index];
    const struct pearl_location_graph *own = &compiler->graph->locations.items[index];
    struct location_cursor *cursor = &compiler->cursors[index];
    uint32_t number = trace->first_location + (uint32_t)index;
    bool takes_part = !location->process->is_incomplete || !compiler->has_whole_process;
    /* A thread that began between two stretches has no place in the replay until it needs something. */
    bool is_adrift = location->scales && number != location->process->first_location;
    if (!cursor->has_begun && (!takes_part || is_adrift))
        emit(compiler, (struct replay_instruction){.operation = REPLAY_VANISH}, 0);
    cursor->has_begun = true;
    while (cursor->edge < own->edges.count || cursor->outlet < own->outlets.count || cursor->watched.count) {
        uint32_t source = cursor->outlet < own->outlets.count ? own->outlets.items[cursor->outlet].event : PEARL_NONE;
        uint32_t since = cursor->edge < own->edges.count ? own->edges.items[cursor->edge].since : PEARL_NONE;
        uint32_t watched = cursor->watched.count ? array_last(&cursor->watched)->enter : PEARL_NONE;
        uint32_t event = (uint32_t)min_u64(min_u64(source, since), watched);
        uint64_t time = pearl_time(&location->timeline, event);
        if (time >= until)
            return;
        emit_work(compiler, index, event);
        /* A message may carry a device's results. */
        if (event == source && cursor->postponed.count && region_communicates(pearl_kind_at(trace, location, event)))
            meet_devices(compiler, index, event, takes_part ? UINT64_MAX : 0);
        if (event == watched) {
            emit_report(compiler, location, event, max_u64(time, cursor->work.waiting_until), event == since);
            pass_watched(cursor, event);
        }
        if (event == source)
            emit_source(compiler, number, &own->outlets, &cursor->outlet);
        if (event != since)
            continue;
        /* What a call gives before it can have waited, such as a condition's mutex, does not depend on its needs. */
        struct pearl_gate gate = pearl_gate_at(&location->timeline, &own->edges, cursor->edge);
        while (cursor->outlet < own->outlets.count && own->outlets.items[cursor->outlet].event < gate.at)
            emit_source(compiler, number, &own->outlets, &cursor->outlet);
        emit_gate(compiler, gate.ready, gate.ready - gate.begin);
        emit_needs(compiler, index, &gate, takes_part ? UINT64_MAX : 0);
        if (event == watched)
            emit_report(compiler, location, event, max_u64(gate.ready, cursor->work.waiting_until), false);
        cursor->work.waiting_until = gate.ready;
        cursor->edge += gate.count;
    }
    if (location->process->gaps.count && until != UINT64_MAX)
        return; /* it has yet to arrive at some of them */
    cursor->has_ended = true;
    bool is_master = number == location->process->first_location;
    uint32_t waiting = left_waiting(trace, location->process);
    if (!takes_part || !location->timeline.events.count || (!is_master && waiting == PEARL_NONE))
        return;
    uint32_t last = is_master && waiting != PEARL_NONE ? waiting : pearl_event_count(&location->timeline) - 1;
    emit_work(compiler, index, last);
    emit(compiler, (struct replay_instruction){.operation = REPLAY_END}, 1)->value =
        pearl_time(&location->timeline, last);
}

static void compile_hub(struct replay_compiler *compiler, uint32_t number)
{
    const struct pearl_graph *graph = compiler->graph;
    const struct pearl_hub *hub = &graph->hubs.items[number];
    const struct pearl_location_graph *all = &graph->of_hubs;
    uint32_t name = PEARL_HUB | number;
    emit(compiler, (struct replay_instruction){.operation = REPLAY_VANISH}, 0);
    emit_gate(compiler, hub->time, 0);
    for (size_t i = hub->first_edge; i < all->edges.count && all->edges.items[i].at == name; i++)
        emit_need(compiler, &all->edges.items[i], UINT64_MAX, -1);
    size_t outlet = FIRST_WHERE(i, 0, all->outlets.count, all->outlets.items[i].event >= name);
    if (outlet < all->outlets.count && all->outlets.items[outlet].event == name)
        emit_source(compiler, hub->host, &all->outlets, &outlet);
}

static void send_words(struct replay_compiler *compiler, struct exchange *exchange, uint32_t handler, uint32_t host,
                       uint32_t location)
{
    size_t length = compiler->words.count;
    if (!length)
        return;
    struct replay_segment *segment = exchange_reserve(exchange, (int)evaluator_of(compiler, host), handler,
                                                      sizeof *segment + length * sizeof(union replay_word));
    *segment = (struct replay_segment){location, (uint32_t)length};
    memcpy(segment + 1, compiler->words.items, length * sizeof(union replay_word));
    compiler->words.count = 0;
    exchange_progress(exchange);
}

/* With many locations, a tile has only a few cache lines of each. */
static void prefetch(const struct replay_compiler *compiler, size_t index)
{
    enum { LINES = 4, LINE = 64 };
    const struct location_cursor *cursor = &compiler->cursors[index];
    const struct pearl_location_graph *own = &compiler->graph->locations.items[index];
    uintptr_t events = (uintptr_t)compiler->graph->trace->locations.items[index].timeline.events.items;
    for (size_t offset = 0; offset < (size_t)LINES * LINE; offset += LINE) {
        __builtin_prefetch((const void *)(events + cursor->work.event * sizeof(uint64_t) + offset));
        __builtin_prefetch(
            (const void *)((uintptr_t)own->edges.items + cursor->edge * sizeof *own->edges.items + offset));
    }
    __builtin_prefetch((const void *)((uintptr_t)own->outlets.items + cursor->outlet * sizeof *own->outlets.items));
}

void replay_compile(struct replay_compiler *compiler, uint64_t until, struct exchange *exchange,
                    uint32_t segment_handler)
{
    const struct pearl_graph *graph = compiler->graph;
    for (uint32_t i = 0; i < graph->locations.count; i++) {
        if (compiler->cursors[i].has_ended)
            continue;
        if (i + 1 < graph->locations.count)
            prefetch(compiler, i + 1);
        compile_location(compiler, i, until);
        uint32_t number = graph->trace->first_location + i;
        send_words(compiler, exchange, segment_handler, number, number);
    }
    for (; compiler->next_hub < compiler->hubs.count; compiler->next_hub++) {
        uint32_t number = compiler->hubs.items[compiler->next_hub];
        if (graph->hubs.items[number].time >= until)
            break;
        compile_hub(compiler, number);
        send_words(compiler, exchange, segment_handler, graph->hubs.items[number].host, PEARL_NONE);
    }
}

/* Masters arrive, and those that wait catch up. So does every other thread, as what started it may lie in the gap; it
 * arrives only where its master waits for threads. `event` is the master's. */
static bool takes_part_in_gap(const struct pearl_process *process, uint32_t thread, uint32_t event,
                              enum replay_operation operation)
{
    const struct pearl_gap *gap =
        &process->gaps.items[FIRST_WHERE(i, 0, process->gaps.count - 1, process->gaps.items[i].event >= event)];
    if (thread)
        return operation == REPLAY_CATCH_UP || (gap->event == event && gap->cuts_wait_for_threads);
    return gap->event == event && (operation == REPLAY_ARRIVE || gap->cuts_mpi_call || gap->cuts_wait_for_threads);
}

void replay_compile_gap(struct replay_compiler *compiler, uint64_t time, enum replay_operation operation,
                        struct exchange *exchange, uint32_t segment_handler)
{
    const struct pearl_trace *trace = compiler->graph->trace;
    for (uint32_t index = 0; index < trace->locations.count; index++) {
        const struct pearl_process *process = trace->locations.items[index].process;
        const struct pearl_timeline *timeline = &trace->locations.items[index].timeline;
        if (!process->gaps.count || !timeline->events.count || compiler->cursors[index].has_ended ||
            (process->is_incomplete && compiler->has_whole_process))
            continue;
        uint32_t event = pearl_event_at(timeline, time), number = trace->first_location + index;
        /* A stream that idles across the gap goes on when its next launch lets it. */
        if (pearl_is_stream(trace->defs, number) && compiler->cursors[index].work.waiting_until > time)
            continue;
        if (!takes_part_in_gap(process, number - process->first_location,
                               pearl_event_at(&pearl_location(trace, process->first_location)->timeline, time),
                               operation))
            continue;
        emit_work(compiler, index, event);
        meet_devices(compiler, index, event, UINT64_MAX);
        emit(compiler, (struct replay_instruction){.operation = operation}, 1)->value = pearl_time(timeline, event);
        send_words(compiler, exchange, segment_handler, number, number);
    }
}

static uint64_t hub_key(const void *number, const void *graph)
{
    return ((const struct pearl_graph *)graph)->hubs.items[*(const uint32_t *)number].time;
}

struct replay_compiler *replay_compiler_open(const struct pearl_graph *graph, const struct pearl_scenario *scenarios,
                                             size_t count, size_t width, uint32_t block)
{
    struct replay_compiler *compiler = xmalloc(sizeof *compiler);
    *compiler = (struct replay_compiler){.graph = graph,
                                         .effects = replay_find_effects(graph->trace, scenarios, count),
                                         .cursors = xcalloc(graph->locations.count, sizeof *compiler->cursors),
                                         .block_size = block,
                                         .block_evaluator = (uint32_t)pearl_location_owner(graph->trace, 0)};
    compiler->work = replay_work_open(graph->trace, &compiler->effects, width);
    size_t locals = compiler->effects.locals.count;
    compiler->local_cursors = xcalloc(graph->locations.count * locals, sizeof *compiler->local_cursors);
    for (size_t i = 0; i < graph->locations.count; i++)
        compiler->cursors[i].work.locals = compiler->local_cursors + i * locals;
    for (uint32_t i = 0; i < graph->hubs.count; i++)
        array_push(&compiler->hubs, i);
    stable_sort_array(&compiler->hubs, hub_key, graph);
    ARRAY_EACH (process, &graph->trace->processes)
        compiler->has_whole_process |= !process->is_incomplete;
    communicator_reduce_u64(graph->trace->world, REDUCE_MAX, &compiler->has_whole_process, 1);
    return compiler;
}

static uint64_t latest_first(const void *stretch, const void *unused)
{
    (void)unused;
    return UINT32_MAX - ((const struct pearl_stretch *)stretch)->enter;
}

uint64_t replay_compiler_watch(struct replay_compiler *compiler, const pearl_watch_array *watches)
{
    const struct pearl_trace *trace = compiler->graph->trace;
    uint64_t last = 0;
    ARRAY_EACH (watch, watches) {
        size_t index = watch->location - trace->first_location;
        if (index >= trace->locations.count || !trace->locations.items[index].timeline.events.count)
            continue;
        const struct pearl_timeline *timeline = &trace->locations.items[index].timeline;
        const pearl_edge_array *edges = &compiler->graph->locations.items[index].edges;
        struct pearl_stretch events = {
            pearl_event_at(timeline, watch->begin),
            (uint32_t)min_u64(pearl_event_at(timeline, watch->end) + 1, pearl_event_count(timeline) - 1)};
        /* A gate may be waiting across several events. */
        size_t after = FIRST_WHERE(i, 0, edges->count, edges->items[i].since > events.enter);
        if (after && edges->items[after - 1].at > events.enter)
            events.enter = edges->items[after - 1].since;
        array_push(&compiler->cursors[index].watched, events);
        stable_sort_array(&compiler->cursors[index].watched, latest_first, NULL);
        last = max_u64(last, pearl_time(timeline, events.leave));
    }
    return last;
}

void replay_compiler_close(struct replay_compiler *compiler)
{
    for (size_t i = 0; i < compiler->graph->locations.count; i++) {
        array_free(&compiler->cursors[i].postponed);
        array_free(&compiler->cursors[i].reordered);
        array_free(&compiler->cursors[i].watched);
    }
    free(compiler->cursors);
    free(compiler->local_cursors);
    replay_work_close(&compiler->work);
    replay_effects_free(&compiler->effects);
    array_free(&compiler->hubs);
    array_free(&compiler->words);
    map_free(&compiler->last_run);
    free(compiler);
}
